"""From a trained network to a model bundle."""

from pathlib import Path

import onnx
from torch import Tensor, nn

from whatsig.bundle import CARD_FILE, GRAPH_FILE, Card
from whatsig.durable import sync
from whatsig.training import ranks
from whatsig.training.graphs import to_onnx


def export(network: nn.Module, example: Tensor, card: Card, folder: Path) -> None:
    """Write a network that returns (logits, embedding) as a bundle, for any batch size.

    `example` is a batch of at least two inputs.
    """
    if ranks.leads():
        write_bundle(to_onnx(network, example), card, folder)


def write_bundle(graph: onnx.ModelProto, card: Card, folder: Path) -> None:
    """The card comes last, and all at once: a folder that has one is whole."""
    if ranks.leads():
        (unfinished := folder / ".partial").mkdir(parents=True, exist_ok=True)
        onnx.save(graph, unfinished / GRAPH_FILE)
        card.write(unfinished)
        for name in (GRAPH_FILE, CARD_FILE):
            sync(unfinished / name)
            (unfinished / name).replace(folder / name)
        unfinished.rmdir()
