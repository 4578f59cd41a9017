"""A few seconds of every mode in the catalogue, small enough to ship with the package.

Teaching the identifier a mode needs the others to tell it from, and its users have no corpus.
`python -m whatsig.sources.specimens CORPUS` cuts them anew, from the training split.
"""

import sys
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from whatsig.catalog import MODES, NOISE
from whatsig.datasets import audio
from whatsig.datasets.store import Dataset, Split, open_dataset
from whatsig.recordings import AUDIO_RATE_HZ

SPECIMENS_FILE = Path(__file__).with_name("specimens.npz")
LENGTH = 36000
SHARE_HZ = 2400
"""The widths of a mode's specimens add up to about this, since it is width that takes room."""
FEWEST, MOST, VARIANTS = 2, 6, 12
COMPANDING = 0.75
"""The spectrum is stored in whole steps of this power of itself, so that silence costs nothing."""


@dataclass(frozen=True, eq=False)
class Specimen:
    label: str
    audio: NDArray[np.float32]
    band: tuple[float, float]

    def stretch(self, length: int, rng: np.random.Generator) -> NDArray[np.float32]:
        return self.audio[rng.integers(len(self.audio) - length + 1) :][:length]


def load_specimens(file: Path = SPECIMENS_FILE) -> list[Specimen]:
    with np.load(file) as stored:
        labels, steps, bands = stored["labels"], stored["steps"], stored["bands"]
    levels = np.arange(256, dtype=np.uint8).view(np.int8).astype(np.float32)
    levels *= np.abs(levels) ** (1 / COMPANDING - 1)
    return [
        Specimen(label, scipy.fft.irfft(levels[row].view(np.complex64)), (low, high))
        for label, row, (low, high) in zip(labels.tolist(), steps, bands.tolist(), strict=True)
    ]


def write_specimens(corpus: Dataset, file: Path = SPECIMENS_FILE) -> None:
    rng, classes = np.random.default_rng(0), corpus.metadata.classes
    recordings = audio.recordings(corpus, Split.TRAIN)
    chosen: list[audio.Recording] = []
    for index, label in enumerate(classes):
        if label == NOISE:
            continue
        # The first four are of the four styles. Prose comes first, and then idling.
        own = [each for each in recordings if each.label == index]
        usual, variants = sorted(own[:4], key=lambda each: (each.style - 1) % 4), own[4:]
        count = int(np.clip(SHARE_HZ / MODES[label].bandwidth_hz, FEWEST, MOST))
        chosen += islice(cycle([*usual[:1], *usual[2:], *usual[1:2]]), count)
        chosen += [variants[place] for place in rng.permutation(len(variants))[:VARIANTS]]
    np.savez_compressed(
        file,
        labels=[classes[each.label] for each in chosen],
        steps=np.stack([_steps(corpus, each, rng) for each in chosen]),
        bands=np.array([(each.low_hz, each.high_hz) for each in chosen], np.float32),
    )


def _steps(
    corpus: Dataset, recording: audio.Recording, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """Quantise the spectrum of a stretch that is no pause. A narrow mode gets finer steps."""
    tries = [audio.random_window(corpus, recording, LENGTH, rng) for _ in range(5)]
    loud = max(each.std() for each in tries)
    stretch = next(each for each in tries if each.std() >= 0.7 * loud)
    parts = scipy.fft.rfft(stretch).view(np.float32)
    width_hz = max(recording.high_hz - recording.low_hz, 1)
    usual = np.sqrt(np.mean(parts**2) * AUDIO_RATE_HZ / 2 / width_hz)
    step = max(
        usual / (3.5 * np.sqrt(3000 / width_hz)), np.abs(parts).max() / 127 ** (1 / COMPANDING)
    )
    steps = np.rint(np.sign(parts) * np.abs(parts / (step + 1e-30)) ** COMPANDING)
    return steps.astype(np.int8).view(np.uint8)


if __name__ == "__main__":
    write_specimens(open_dataset(Path(sys.argv[1])))
