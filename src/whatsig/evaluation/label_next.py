"""Choose the unlabelled recordings whose labels would teach a model most."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.evaluation.report import Section
from whatsig.identify.unknown import squared_distances

LEAST_DOUBT, CHUNK = 0.02, 512
SURE = 0.8


@dataclass(frozen=True)
class Suggestion:
    recording: str
    reason: str
    likeliest: str
    confidence: float

    @classmethod
    def of(cls, recording: str, likeliest: str, confidence: float, unlike: float) -> "Suggestion":
        """`unlike` is the confidence that it is none of the classes."""
        reason = "uncertain" if confidence < SURE else "least like the labelled ones"
        reason = "unlike anything labelled" if unlike > 0.5 else reason
        return cls(recording, reason, likeliest, round(float(confidence), 3))


def label_next_section(suggestions: Sequence[Suggestion]) -> Section:
    table = [
        {
            "Recording": each.recording,
            "Why": each.reason,
            "Likeliest class": each.likeliest,
            "Confidence": f"{each.confidence:.2f}",
        }
        for each in suggestions
    ]
    text = "The unlabelled recordings most worth labelling next, each unlike those above it."
    return Section("Label next", text, table)


def worth_labelling(
    embeddings: NDArray[Any], doubts: NDArray[Any], labelled_embeddings: NDArray[Any], most: int
) -> list[int]:
    """Return indices, the best first. `doubts`, from 0 to 1, say how unsure the model is.

    Each choice is the doubtful recording that is furthest from all labelled and chosen ones.
    """
    nearest = np.full(len(embeddings), np.inf)
    for first in range(0, len(labelled_embeddings), CHUNK):
        known = labelled_embeddings[first : first + CHUNK]
        nearest = np.minimum(nearest, squared_distances(embeddings, known).min(axis=1))
    chosen: list[int] = []
    for _ in range(min(most, len(embeddings))):
        worth = (doubts + LEAST_DOUBT) * np.sqrt(nearest)
        worth[chosen] = -1
        chosen.append(int(worth.argmax()))
        nearest = np.minimum(nearest, squared_distances(embeddings, embeddings[chosen[-1:]])[:, 0])
    return chosen
