"""Examples for a lesson: clips, specimens, strangers and noise, as a receiver would hear them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import soxr
from numpy.typing import NDArray

from whatsig.catalog import NOISE, UNKNOWN
from whatsig.channel.conditions import TRAINING_POLICY
from whatsig.channel.receiver import receive
from whatsig.identify.classify import EDGE_SCALE_HZ, Classifier
from whatsig.identify.isolate import WINDOW, Isolated
from whatsig.identify.measure import Band
from whatsig.params.channel import Channel
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.sources.specimens import Specimen
from whatsig.sources.strangers import stranger
from whatsig.stages.modes.examples import looks
from whatsig.stages.modes.scenes import SHORT_LENGTHS, Truth
from whatsig.stages.teach.clips import Clip

BATCH = 4
"""Scenes that cross the same channel."""
SHORT_SHARE = 0.15
FAINTEST_SCORE = 1.6
"""Below this a clip, which came with noise of its own, is lost in the channel's."""
OTHER_SPEEDS = (0.12, 0.45)
"""A clip that is played faster or slower by e to such a power is another mode."""


@dataclass(frozen=True)
class Example:
    """One look of the untaught model."""

    embedding: NDArray[np.float32]
    source: Specimen | None
    """What it was at, if anything."""
    edges: tuple[float, float]
    """The signal's, as a graph gives them."""
    guess: str
    """The model's likeliest label."""


@dataclass(frozen=True, eq=False)
class Respeeded(Specimen):
    """A clip at a wrong speed."""

    clip: Clip


@dataclass(frozen=True)
class Ear:
    """Turns signals into examples."""

    model: Classifier
    company: Sequence[Specimen]
    rng: np.random.Generator

    def hear(self, leads: Sequence[Specimen], channel: Channel | None = None) -> Iterator[Example]:
        """Send each lead through a channel; by default one of the identifier's training."""
        rng, channels = self.rng, list(TRAINING_POLICY.values())
        weights = np.array([each.weight for each in channels])
        for first in range(0, len(leads), BATCH):
            path = channel or channels[rng.choice(len(channels), p=weights / weights.sum())]
            short = not channel and rng.random() < SHORT_SHARE
            length = int(rng.choice(SHORT_LENGTHS)) if short else WINDOW
            sent, scene = [], []
            for number, lead in enumerate(leads[first : first + BATCH]):
                others = 2 * (rng.random() < path.neighbours and lead.label != NOISE)
                sent += [lead, *(self.company[n] for n in rng.choice(len(self.company), others))]
                scene += [number] * (1 + others)
            clean = np.stack([each.stretch(length, rng) for each in sent])
            got = receive(clean, np.array([each.band for each in sent]), path, rng, np.array(scene))
            for number, audio in enumerate(got.audio):
                rows = np.flatnonzero(np.equal(scene, number) & got.audible)
                yield from self._sweep(audio, [(sent[r], tuple(got.band_hz[r])) for r in rows])

    def hear_as_recorded(self, clip: Clip) -> Iterator[Example]:
        """Yield a look at a clip's own signal, through no channel."""
        start = clip.start(WINDOW, self.rng)
        if not np.ptp(audio := clip.recorded[start : start + WINDOW]):
            return
        if clip.label != NOISE:
            yield from (each for each in self._sweep(audio, [(clip, clip.band)]) if each.source)
            return
        for decision in self.model.decisions(audio, wary=False):
            if decision.noise < 0.9:  # The rest is known for noise already.
                yield self._example(decision.window, clip, None)

    def _sweep(
        self, audio: NDArray[np.float32], sent: Sequence[tuple[Specimen, Band]]
    ) -> Iterator[Example]:
        sources = {Truth(source.label, band, source.label): source for source, band in sent}
        for window, truth in looks(audio, list(sources), self.rng):
            source = sources[truth] if truth else None
            if not isinstance(source, Clip) or window.candidate.score > FAINTEST_SCORE:
                yield self._example(window, source, truth.band if truth else None)

    def _example(self, window: Isolated, source: Specimen | None, band: Band | None) -> Example:
        outputs = self.model.outputs(window)
        low, high = np.arcsinh((np.array(band or (np.nan,) * 2) - window.anchor_hz) / EDGE_SCALE_HZ)
        guess = self.model.labels[outputs["scores"].argmax()]
        return Example(outputs["embedding"][0], source, (low, high), guess)


def nobody(rng: np.random.Generator) -> Specimen:
    """Return a stranger or, one time in four, an empty band."""
    if rng.random() < 0.25:
        return Specimen(NOISE, np.zeros(WINDOW, np.float32), (1500, 1500))
    return Specimen(UNKNOWN, *stranger(WINDOW, rng))


def respeeded(clip: Clip, rng: np.random.Generator) -> Respeeded:
    speed = float(np.exp(rng.uniform(*OTHER_SPEEDS)))
    if rng.random() < 0.5 or speed * clip.band[1] > AUDIO_RATE_HZ / 2:
        speed = 1 / speed
    audio = soxr.resample(clip.stretch(int(speed * WINDOW) + 8, rng), speed, 1)
    return Respeeded(UNKNOWN, audio, (speed * clip.band[0], speed * clip.band[1]), clip)
