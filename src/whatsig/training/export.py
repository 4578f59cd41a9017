"""From a trained network to a model bundle."""

import logging
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from whatsig.bundle import GRAPH_FILE, Card


def export(network: nn.Module, example: Tensor, card: Card, folder: Path) -> None:
    """Write a network that returns (logits, embedding) as a bundle, for any batch size.

    `example` is a batch of at least two inputs. The card is written last: a folder that has
    one is whole.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for exporter in ("torch.onnx", "onnxscript"):
        logging.getLogger(exporter).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            (example,),
            input_names=["input"],
            output_names=["scores", "embedding"],
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter's notes hold stack traces, and so the paths of the machine that trained.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        del part.metadata_props[:]
    onnx.save(model, folder / GRAPH_FILE)
    card.write(folder)
