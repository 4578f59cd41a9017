"""Draw the identifier's examples: a window of the corpus, a channel, and the front end."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from whatsig.bundle import open_session
from whatsig.catalog import NOISE, UNKNOWN
from whatsig.channel.receiver import receive
from whatsig.datasets.audio import Recording, Style, random_window, recordings, window
from whatsig.datasets.store import Dataset, Split
from whatsig.identify.isolate import WINDOW, isolate
from whatsig.params.channel import Channel
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.sources.strangers import announcement, stranger

BATCH = 8
"""Windows that cross the channel together: few enough to stay in the processor's cache."""
OPENING_SHARE = 0.07
"""The share of windows that hold the start of a transmission."""
SHORT_SHARE = 0.3
"""The share of windows that last from 1 to 4 s."""


def extractor(graph: Path) -> Callable[[NDArray[np.float32]], NDArray[np.float16]]:
    """Return the function from a window to its features, computed just as a bundle will."""
    session = open_session(graph.read_bytes())

    def extract(audio: NDArray[np.float32]) -> NDArray[np.float16]:
        return session.run(None, {"input": isolate(audio).views()[None]})[0][0].astype(np.float16)

    return extract


@dataclass(frozen=True)
class Scenes:
    """An endless, seeded supply of labelled features."""

    corpus: Dataset
    policy: Sequence[Channel]
    prior: Mapping[str, float]
    """The share of each label: the corpus's classes, in its order, and then `unknown`."""
    features_graph: Path

    @cached_property
    def _recordings(self) -> dict[str, list[Recording]]:
        found: dict[str, list[Recording]] = {name: [] for name in self.corpus.metadata.classes}
        for recording in recordings(self.corpus, Split.TRAIN):
            found[self.corpus.metadata.classes[recording.label]].append(recording)
        return found

    def draw(
        self, count: int, rng: np.random.Generator
    ) -> tuple[NDArray[np.float16], NDArray[np.int64]]:
        """Return features (count, view, feature) and the indices of their labels."""
        names, extract = list(self.prior), extractor(self.features_graph)
        weights = np.array([channel.weight for channel in self.policy])
        labels = rng.choice(len(names), count, p=list(self.prior.values()))
        features = []
        for start in range(0, count, BATCH):
            batch = labels[start : start + BATCH]
            clean, bands = zip(*(self._clean(names[label], rng) for label in batch), strict=True)
            if NOISE in names:  # A long pause in keying is no signal.
                batch[[not row.any() for row in clean]] = names.index(NOISE)
            channel = self.policy[rng.choice(len(weights), p=weights / weights.sum())]
            received = receive(np.stack(clean), np.array(bands), channel, rng).audio
            features += [extract(audio[: _length(rng)]) for audio in received]
        return np.stack(features), labels

    def save(self, file: Path, count: int, seed: Sequence[int]) -> None:
        """Draw windows into a file of records with the fields `features` and `y`, atomically."""
        features, labels = self.draw(count, np.random.default_rng(seed))
        records = np.empty(count, [("features", np.float16, features.shape[1:]), ("y", np.int64)])
        records["features"], records["y"] = features, labels
        np.save(file.with_suffix(".partial.npy"), records)
        file.with_suffix(".partial.npy").rename(file)

    def _clean(
        self, name: str, rng: np.random.Generator
    ) -> tuple[NDArray[np.float32], tuple[float, float]]:
        if name == UNKNOWN:
            return stranger(WINDOW, rng)
        choices = self._recordings[name]
        seconds = np.array([recording.stop - recording.start for recording in choices])
        typed = np.array([recording.style is Style.TYPING for recording in choices])
        opening = name != NOISE and typed.any() and rng.random() < OPENING_SHARE
        shares = seconds * typed if opening else seconds
        recording = choices[rng.choice(len(choices), p=shares / shares.sum())]
        band = (recording.low_hz, recording.high_hz)
        if not opening:
            return random_window(self.corpus, recording, WINDOW, rng), band
        lead = announcement(sum(band) / 2, rng)
        start = np.append(lead, window(self.corpus, recording, 0, 2 * WINDOW))
        return start[rng.integers(len(lead) + WINDOW) :][:WINDOW], band


def _length(rng: np.random.Generator) -> int:
    if rng.random() < SHORT_SHARE:
        return int(AUDIO_RATE_HZ * rng.uniform(1, 4))
    return WINDOW if rng.random() < 0.5 else 4 * AUDIO_RATE_HZ
