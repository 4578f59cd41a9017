"""Identify a stream of audio: feed it chunks, flush it, get signals."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike

import numpy as np
from numpy.typing import NDArray

from whatsig import catalog
from whatsig.catalog import NOISE
from whatsig.errors import WhatsigError
from whatsig.identify.classify import Classifier
from whatsig.identify.isolate import WINDOW
from whatsig.identify.measure import measure
from whatsig.identify.signal import Signal, name_among, name_freely
from whatsig.identify.track import Sighting, Tracker
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.recordings.audio import read_audio

SHORTEST_S = 1.0
CODEC_LOSS_S = 0.06
"""How much shorter than its source a compressed clip may be."""
PRESENT = 0.1
"""A window holds a signal if noise alone is less likely than this."""
CERTAIN = 0.01
"""A transmission is reported if, in one of its windows, noise alone is less likely than this."""


class Stream:
    """Names the signals in mono audio at `AUDIO_RATE_HZ`. The size of the chunks does not matter.

    With `among`, it makes one forced choice between those modes, for the whole stream.
    """

    def __init__(self, classifier: Classifier, among: Sequence[str] = ()) -> None:
        self._classifier, self._among = classifier, check_among(classifier, among)
        self._noise = np.array(classifier.labels) == NOISE
        self._tracker = Tracker()
        self._all: list[Sighting] = []
        self._pending = self._previous = np.zeros(0, np.float32)
        self._done = 0

    def feed(self, chunk: NDArray[np.float32]) -> list[Signal]:
        """Take more audio, and return the transmissions that have ended."""
        self._pending = np.concatenate([self._pending, chunk], dtype=np.float32)
        signals = []
        while len(self._pending) >= WINDOW:
            self._previous, self._pending = np.split(self._pending, [WINDOW])
            self._look(self._previous, WINDOW)
            signals += self._ended(self._done / AUDIO_RATE_HZ)
        return signals

    def flush(self) -> list[Signal]:
        """End the stream, and return the transmissions that `feed` has not."""
        seconds = (self._done + len(self._pending)) / AUDIO_RATE_HZ
        if seconds < SHORTEST_S - CODEC_LOSS_S:
            raise WhatsigError(
                f"too short: {seconds:.2f} s of audio, and {SHORTEST_S:g} s is needed"
            )
        if len(self._pending):
            self._look(np.append(self._previous, self._pending)[-WINDOW:], len(self._pending))
            self._pending = self._pending[:0]
        return self._choose() if self._among else self._ended(math.inf)

    def _look(self, audio: NDArray[np.float32], fresh: int) -> None:
        """Decide on the window that ends `fresh` samples after the last one did."""
        self._done += fresh
        offset_s = (self._done - len(audio)) / AUDIO_RATE_HZ
        if audio.min() == audio.max():  # Digital silence is heard as the noise that it stands for.
            audio = np.random.default_rng(0).normal(0, 1e-3, len(audio)).astype(np.float32)
        decision = self._classifier.decide(audio)
        chances, labels = decision.probabilities, self._classifier.labels
        if not self._among and chances[self._noise].sum() > PRESENT:
            return
        likeliest = max(
            self._among or labels, key=lambda mode: (mode != NOISE, chances[labels.index(mode)])
        )
        found = measure(decision.window, likeliest)
        found = replace(found, start_s=offset_s + found.start_s, end_s=offset_s + found.end_s)
        sighting = Sighting(decision.log_probabilities, fresh / WINDOW, found)
        (self._all.append if self._among else self._tracker.add)(sighting)

    def _noise_chance(self, sighting: Sighting) -> float:
        return float(np.exp(sighting.log_probabilities[self._noise]).sum())

    def _ended(self, now_s: float) -> list[Signal]:
        signals = [
            name_freely(track, self._classifier.labels, self._classifier.log_prior)
            for track in self._tracker.close(now_s)
            if min(map(self._noise_chance, track)) < CERTAIN
        ]
        return [signal for signal in signals if signal]

    def _choose(self) -> list[Signal]:
        """The silence around a clear transmission says nothing of its mode, so it is left out."""
        sightings = self._all
        if min(map(self._noise_chance, sightings)) < CERTAIN:
            sightings = [each for each in sightings if self._noise_chance(each) < 0.5]
        signal = name_among(
            sightings, self._classifier.labels, self._classifier.log_prior, self._among
        )
        return [signal] if signal else []


def check_among(classifier: Classifier, among: Sequence[str]) -> list[str]:
    """Return the ids of a forced choice, each once; one that is not on offer is an error."""
    for name in among:
        if name not in classifier.labels or name == catalog.UNKNOWN:
            raise WhatsigError(f"this model was not trained on {catalog.mode(name).id}")
    return list(dict.fromkeys(among))


def identify_audio(
    chunks: Iterable[NDArray[np.float32]], classifier: Classifier, among: Sequence[str] = ()
) -> list[Signal]:
    """Return the signals in chunks of mono audio at `AUDIO_RATE_HZ`, strongest first."""
    stream = Stream(classifier, among)
    signals = [signal for chunk in chunks for signal in stream.feed(chunk)] + stream.flush()
    return sorted(signals, key=lambda signal: -signal.snr_db)


def identify_file(
    path: str | PathLike[str], classifier: Classifier | None = None, among: Sequence[str] = ()
) -> list[Signal]:
    """Return the signals in an audio file, strongest first; by default with the bundled model."""
    return identify_audio(read_audio(path), classifier or Classifier(), among)
