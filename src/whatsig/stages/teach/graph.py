"""Graft a head onto an identifier's ONNX graph, and take it off again to teach more.

The graph's `scores`, `edges` and `novelty` stay whole answers, so the bundle needs no new format.
It gains `untaught`, the scores without the head, and `lesson`, the head's own. The examples of the
taught classes are kept in it too, unused: embeddings, from which no audio can be had.
"""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from whatsig.stages.teach.head import Head, Rows

OWN, BEFORE = "taught.", "untaught."
"""Prefixes of the head's names, and of the outputs that it stands in for."""
REPLACED = ("scores", "edges", "novelty")
NEVER = -1e4
"""The logit of what cannot be."""
NOVELTY_FADES = 4.0
"""A taught mode is novel, so novelty is scaled by this power of the chance that it is none."""
STORED = {"embeddings": np.float16, "y": np.int64, "edges": np.float16}


def graft(
    base: onnx.ModelProto, head: Head, places: Sequence[int], labels: int, kept: Rows
) -> onnx.ModelProto:
    """Return a graph of `labels` scores, of which the head's classes add to those at `places`."""
    model = onnx.ModelProto()
    model.CopyFrom(base)
    graph, outputs = model.graph, {each.name: each for each in model.graph.output}
    _rename(graph, {name: BEFORE + name for name in REPLACED})
    width = outputs["scores"].type.tensor_type.shape.dim[-1]
    spread = np.eye(labels, dtype=np.float32)[list(places)]

    def constant(name: str, value: object, dtype: type = np.float32) -> str:
        graph.initializer.append(numpy_helper.from_array(np.array(value, dtype), OWN + name))
        return OWN + name

    def node(kind: str, *inputs: str, to: str = "", **attributes: int) -> str:
        name = f"{OWN}{len(graph.node)}"
        graph.node.append(helper.make_node(kind, inputs, [to or name], name, **attributes))  # type: ignore[arg-type]
        return to or name

    def linear(name: str, of: str, to: str = "") -> str:
        weights = [
            constant(f"{name}.{part}", head.state_dict()[f"{name}.{part}"].numpy())
            for part in ("weight", "bias")
        ]
        return node("Gemm", of, *weights, to=to, transB=1)

    def parts(of: str) -> tuple[str, str]:
        """Split off the first column."""
        return node("Slice", of, zero, one, one), node("Slice", of, one, end, one)

    zero, one, end = (constant(f"at{n}", [n], np.int64) for n in (0, 1, 2**31))
    hidden = node("Relu", linear("read", "embedding"))
    log_shares = node("LogSoftmax", linear("score", hidden, to="lesson"), axis=1)
    (log_other, log_own), (other, own) = parts(log_shares), parts(node("Exp", log_shares))

    pads = constant("pads", [0, 0, 0, labels - width.dim_value], np.int64)
    node("Pad", BEFORE + "scores", pads, constant("never", NEVER), to="untaught")
    old = node("Add", node("LogSoftmax", "untaught", axis=1), log_other)
    new = node(
        "Gemm", log_own, constant("spread", spread), constant("rest", NEVER * (1 - spread.sum(0)))
    )
    both = node("Concat", node("Unsqueeze", old, zero), node("Unsqueeze", new, zero), axis=0)
    node("ReduceLogSumExp", both, zero, to="scores", keepdims=0)
    width.dim_value = labels

    if "edges" in outputs:
        each = node("Reshape", linear("locate", hidden), constant("pairs", [0, -1, 2], np.int64))
        mixed = node("Squeeze", node("MatMul", node("Unsqueeze", own, one), each), one)
        node("Add", mixed, node("Mul", other, BEFORE + "edges"), to="edges")
    if "novelty" in outputs:
        fade = node("Pow", node("Squeeze", other, one), constant("fades", NOVELTY_FADES))
        node("Mul", BEFORE + "novelty", fade, to="novelty")
    for name, size in (("untaught", labels), ("lesson", 1 + len(places))):
        shape: list[str | int] = ["batch", size]
        graph.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
    for name, dtype in STORED.items():
        constant(f"kept.{name}", getattr(kept, name), dtype)
    return model


def prune(model: onnx.ModelProto, labels: int) -> Rows:
    """Undo `graft`, in place, leaving so many scores. Return the examples that it kept."""
    graph = model.graph
    tensors = {each.name: each for each in graph.initializer}
    embeddings, y, edges = (numpy_helper.to_array(tensors[f"{OWN}kept.{n}"]) for n in STORED)
    for parts in (graph.node, graph.initializer):
        while parts[-1].name.startswith(OWN):
            del parts[-1]
    del graph.output[-2:]
    _rename(graph, {BEFORE + name: name for name in REPLACED})
    graph.output[0].type.tensor_type.shape.dim[-1].dim_value = labels
    return Rows(embeddings.astype(np.float32), y, edges.astype(np.float32))


def _rename(graph: onnx.GraphProto, names: dict[str, str]) -> None:
    for node in graph.node:
        for values in (node.input, node.output):
            values[:] = [names.get(name, name) for name in values]
