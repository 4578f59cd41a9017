"""Making, joining and shrinking ONNX graphs."""

import logging
import warnings
from collections.abc import Sequence

import numpy as np
import onnx
import torch
from onnx import compose, helper, numpy_helper
from torch import Tensor, nn

SMALLEST_WEIGHT = 2000
"""Smaller tensors, such as biases and scales, stay in single precision."""


def to_onnx(
    network: nn.Module, example: Tensor, outputs: Sequence[str] = ("scores", "embedding")
) -> onnx.ModelProto:
    """Trace a network for any batch size. `example` is a batch of at least two inputs."""
    for exporter in ("torch.onnx", "onnxscript"):
        logging.getLogger(exporter).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            (example,),
            input_names=["input"],
            output_names=outputs,
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    # The exporter's notes hold stack traces, and so the paths of the machine that trained.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        del part.metadata_props[:]
    return model


def halve_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Store large weights in half precision. ONNX Runtime widens them again as it loads."""
    casts = []
    for tensor in model.graph.initializer:
        weights, name = numpy_helper.to_array(tensor), tensor.name
        if weights.dtype == np.float32 and weights.size >= SMALLEST_WEIGHT:
            tensor.CopyFrom(numpy_helper.from_array(weights.astype(np.float16), f"{name}.half"))
            casts.append(helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
    nodes = [*casts, *model.graph.node]
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return model


def chain(first: onnx.ModelProto, second: onnx.ModelProto) -> onnx.ModelProto:
    """Feed the one output of `first` to the one input of `second`, which keeps its outputs."""
    first = compose.add_prefix(first, "f.")
    link = (first.graph.output[0].name, second.graph.input[0].name)
    model = compose.merge_models(first, second, [link])
    del model.graph.value_info[:]
    return model
