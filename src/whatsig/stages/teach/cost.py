"""What a head costs the other modes, and so how far it may lean towards the taught classes."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whatsig.channel.conditions import TEST_CONDITIONS
from whatsig.sources.specimens import Specimen
from whatsig.stages.teach.examples import Ear
from whatsig.stages.teach.head import OTHER, Head

WINDOWS, RIVAL_WINDOWS, MOST_RIVALS = 2, 24, 12
"""Of every mode, and then of each of the few that come near a class."""
RIVAL_NATS = -4.0
BENEFITS = np.linspace(0, 1.5, 7, dtype=np.float32)
"""Three clips show less of a mode than there is, so a class has the benefit of the doubt."""
AFFORDABLE = 0.006
"""It has the most nats with which it takes no more than this share of the other modes."""


@dataclass(frozen=True)
class Cost:
    """Windows of the other modes under `hf`, and what the head takes them for."""

    benefits: NDArray[np.float32]
    """The nats that each class is given."""
    heard: Counter[str]
    taken: Counter[tuple[str, str]]
    """By the mode, and the class that it is taken for."""

    @classmethod
    def of(cls, head: Head, labels: Sequence[str], ear: Ear, deadline: float) -> "Cost":
        odds = _odds(head, ear, deadline)
        # The share of each mode that is lost, as (mode, benefit, class).
        lost = [(each[:, None] + BENEFITS[:, None] > 0).mean(axis=0) for each in odds.values()]
        affordable = (np.mean(lost, axis=0) <= AFFORDABLE).sum(axis=0)
        benefits = BENEFITS[np.maximum(affordable - 1, 0)]
        taken = Counter(
            (mode, labels[int(row.argmax())])
            for mode, rows in odds.items()
            for row in rows + benefits
            if row.max() > 0
        )
        return cls(benefits, Counter({mode: len(rows) for mode, rows in odds.items()}), taken)

    @property
    def share(self) -> float:
        """Every mode counts the same."""
        lost = sum(count / self.heard[mode] for (mode, _), count in self.taken.items())
        return lost / len(self.heard)


def _odds(head: Head, ear: Ear, deadline: float) -> dict[str, NDArray[np.float32]]:
    """Return, for each mode that there is time for, the log odds as (window, class)."""
    specimens: dict[str, list[Specimen]] = defaultdict(list)
    for number in ear.rng.permutation(len(ear.company)):
        specimens[ear.company[number].label].append(ear.company[number])
    odds: dict[str, list[NDArray[np.float32]]] = defaultdict(list)

    def hear(mode: str, count: int) -> None:
        for example in ear.hear((specimens[mode] * count)[:count], TEST_CONDITIONS["hf"]):
            if example.source:
                logits = head.logits(example.embedding[None])[0]
                odds[mode].append(logits[1:] - logits[OTHER])

    for mode in specimens:
        if len(odds) < MOST_RIVALS or time.monotonic() < deadline:
            hear(mode, WINDOWS)
    for mode in sorted(odds, key=lambda mode: -np.max(odds[mode]))[:MOST_RIVALS]:
        if np.max(odds[mode]) > RIVAL_NATS and time.monotonic() < deadline:
            hear(mode, RIVAL_WINDOWS)
    return {mode: np.array(rows) for mode, rows in odds.items()}
