"""The identifier that is being taught: its own graph and card, less any earlier head."""

import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from whatsig.bundle import GRAPH_FILE, Bundle, Card
from whatsig.catalog import UNKNOWN
from whatsig.errors import WhatsigError
from whatsig.identify.classify import Classifier
from whatsig.identify.taught import Taught
from whatsig.stages.teach.graph import graft, prune
from whatsig.stages.teach.head import Head, Rows
from whatsig.training.export import write_bundle


@dataclass(frozen=True)
class Pupil:
    graph: onnx.ModelProto
    card: Card
    untaught: Classifier
    taught: list[Taught]
    """What it was taught before."""
    kept: Rows
    """The examples of that."""

    @classmethod
    def open(cls, base: Path, scratch: Path) -> "Pupil":
        card = Bundle(base).card
        if card.kind != "identifier" or UNKNOWN not in card.labels:
            raise WhatsigError(f"{base}: only an identifier can be taught; this is not one")
        taught, graph = (
            Classifier(base).taught,
            onnx.load(base / GRAPH_FILE, load_external_data=False),
        )
        width = next(o for o in graph.graph.output if o.name == "embedding").type.tensor_type.shape
        empty = np.zeros((0, width.dim[-1].dim_value), np.float32)
        kept = Rows(empty, np.zeros(0, np.int64), empty[:, :2])
        if taught:
            frontend = dict(card.frontend)
            count, _ = frontend.pop("untaught_labels"), frontend.pop("taught")
            frontend["prior"], kept = frontend["prior"][:count], prune(graph, count)
            card = replace(card, labels=card.labels[:count], frontend=frontend)
        write_bundle(graph, card, scratch)
        return cls(graph, card, Classifier(scratch), taught, kept)

    def write(
        self, head: Head, taught: Sequence[Taught], kept: Rows, facts: dict[str, Any], folder: Path
    ) -> Classifier:
        """Write the bundle with a head, and return it as `identify` would load it."""
        before = self.card.labels
        labels = list(dict.fromkeys([*before, *(each.label for each in taught)]))
        prior = self.card.frontend.get("prior", [1 / len(before)] * len(before))
        frontend = self.card.frontend | {
            "prior": prior + [statistics.median(prior)] * (len(labels) - len(before)),
            "untaught_labels": len(before),
            "taught": [asdict(each) for each in taught],
        }
        places = [labels.index(each.label) for each in taught]
        card = Card("identifier", labels, frontend, facts)
        write_bundle(graft(self.graph, head, places, len(labels), kept), card, folder)
        return Classifier(folder)
