"""The classes that a user has taught an identifier, and how they stand up to the code checks."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from whatsig.bundle import Bundle
from whatsig.catalog import MODES, UNKNOWN, Mode
from whatsig.errors import WhatsigError
from whatsig.identify.isolate import Isolated
from whatsig.identify.verify import Verified, verify

WORTH_WEIGHING = 0.01
"""Taught classes that together are less likely than this are treated as any other label."""
LIKELIER_WITHOUT_CODE = 10.0
"""What it does to a taught class's odds that the signal lacks the code of its rival."""
MOST_FOR_FIT = 5.0
"""A rival's tones and varicode show where no code does. A class that shares them reaches so many
nats too, however noisy its clips."""


@dataclass(frozen=True)
class Taught:
    """One class, as a bundle's card describes it."""

    name: str
    """What its teacher calls it."""
    label: str
    """What the model calls it: the same, or the catalogue's id for it."""
    clips: int
    bandwidth_hz: float
    also: list[str] = field(default_factory=list)
    """The catalogue's modes that the model cannot always tell from it."""
    proofs: dict[str, float] = field(default_factory=dict)
    """The nats by which its own clips pass other modes' code checks, which so prove nothing."""

    @property
    def mode(self) -> Mode:
        """Its entry in the catalogue, or one like those there: a family of its own."""
        clips = f"{self.clips} clip{'s' * (self.clips != 1)}"
        label, summary = self.label, f"A mode that this model was taught from {clips}"
        return MODES.get(label) or Mode(label, label, label, self.bandwidth_hz, summary=summary)


def taught_in(bundle: Bundle) -> list[Taught]:
    """Return the classes in the order of the graph's `lesson` output, after its first."""
    with suppress(TypeError):
        taught = [Taught(**fields) for fields in bundle.card.frontend.get("taught", [])]
        listed = all(each.label in bundle.card.labels for each in taught)
        if listed and bool(taught) == ("lesson" in bundle.outputs):
            return taught
    raise WhatsigError(f"{bundle.folder}: its list of taught classes does not match its graph")


@dataclass(frozen=True)
class Checked(Verified):
    proof: float = 0.0
    """The nats by which a code, or else a fit, speaks for the likeliest mode against any other."""
    refuted: bool = False


def check(window: Isolated, labels: Sequence[str], chances: NDArray[np.float64]) -> Checked:
    """Verify an untaught model's chances, and see how they fare against an even rival."""
    verified = verify(window, [*labels, ""], np.append(chances, 1) / 2, always=True)
    odds, unknown = verified.probabilities[:-1] / verified.probabilities[-1], labels.index(UNKNOWN)
    added = odds[unknown] - chances[unknown]
    fit = min(verified.fits.get(labels[int(odds.argmax())], -np.inf), MOST_FOR_FIT)
    proof = max(float(np.log(odds.sum() - added)), fit)
    return Checked(odds / odds.sum(), verified.reversed, proof=proof, refuted=bool(added > 0.5))


def weigh(
    checked: Checked, lesson: NDArray[np.float64], taught: Sequence[Taught], labels: Sequence[str]
) -> Verified:
    """Join the untaught model's word with the chances of no taught class, and of each."""
    rival, shares = labels[int(checked.probabilities.argmax())], lesson[1:].copy()
    shares *= np.exp([min(each.proofs.get(rival, 0) - checked.proof, 0) for each in taught])
    shares *= LIKELIER_WITHOUT_CODE if checked.refuted else 1
    chances = lesson[0] * checked.probabilities
    np.add.at(chances, [labels.index(each.label) for each in taught], shares)
    own = labels[int(chances.argmax())] == rival
    return Verified(chances / chances.sum(), checked.reversed if own else 0.0)
