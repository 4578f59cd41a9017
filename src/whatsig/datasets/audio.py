"""Audio in the stored format: one row a second, a recording being a run of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from whatsig.datasets.store import Dataset, Split

FULL_SCALE = 32767


class Style(IntEnum):
    """The `style` column: what was being sent."""

    RANDOM = 0
    PROSE = 1
    CONTACTS = 2
    TYPING = 3
    """The start of a transmission, slow typing and idling; in CW, uneven keying."""


@dataclass(frozen=True)
class Recording:
    """Rows `start` to `stop` of a data set, and the band that the clean signal occupies."""

    start: int
    stop: int
    label: int
    style: Style
    low_hz: float
    high_hz: float


def recordings(dataset: Dataset, split: Split, styles: Sequence[Style] = ()) -> list[Recording]:
    """List a split's recordings: those of the given styles, or all."""
    _, starts, counts = np.unique(dataset["group"], return_index=True, return_counts=True)
    found = [
        Recording(
            int(row),
            int(row + count),
            int(dataset["y"][row]),
            Style(dataset["style"][row]),
            *map(float, dataset["band_hz"][row]),
        )
        for row, count in zip(starts, counts, strict=True)
        if dataset["split"][row] == split
    ]
    return [recording for recording in found if not styles or recording.style in styles]


def samples(dataset: Dataset, recording: Recording) -> NDArray[np.int16]:
    """Return a recording as one array, without reading it."""
    return np.asarray(dataset["x"])[recording.start : recording.stop].reshape(-1)


def window(dataset: Dataset, recording: Recording, offset: int, length: int) -> NDArray[np.float32]:
    """Return `length` samples from `offset`, scaled to +-1. Past the end there is silence."""
    piece = samples(dataset, recording)[offset : offset + length]
    scaled = np.zeros(length, np.float32)
    np.multiply(piece, np.float32(1 / FULL_SCALE), out=scaled[: len(piece)])
    return scaled


def random_window(
    dataset: Dataset, recording: Recording, length: int, rng: np.random.Generator
) -> NDArray[np.float32]:
    spare = max(len(samples(dataset, recording)) - length, 0)
    return window(dataset, recording, int(rng.integers(spare + 1)), length)
