"""Identify a stream of audio: feed it chunks, flush it, get signals."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from whatsig import catalog
from whatsig.errors import WhatsigError
from whatsig.identify.classify import PRESENT, Classifier
from whatsig.identify.isolate import WINDOW
from whatsig.identify.naming import RSID_LEAD_S, name_among, name_freely
from whatsig.identify.products import without_products
from whatsig.identify.rsid import Announcement, RsidReader
from whatsig.identify.sighting import Sighting, sight, without_distortion
from whatsig.identify.signal import Signal, ranked
from whatsig.identify.threads import one_thread
from whatsig.identify.track import Track, Tracker, is_certain
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.recordings.audio import read_channels

SHORTEST = round(0.94 * AUDIO_RATE_HZ)
"""Samples that a decision needs: a second, less what a codec may lose of a clip."""
MUTED = 1e-3
"""A receiver is muted while its power is below this share of the window's loud stretches."""


class Stream:
    """Names the signals in mono audio at `AUDIO_RATE_HZ`. The size of the chunks does not matter.

    With `among`, it makes one forced choice between those modes, for the whole stream.
    """

    def __init__(self, classifier: Classifier, among: Sequence[str] = ()) -> None:
        self._classifier, self._among = classifier, check_among(classifier, among)
        self._choices = np.array([label in self._among for label in classifier.labels])
        self._tracker, self._rsid = Tracker(), RsidReader()
        self._announcements: list[Announcement] = []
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
            if not self._among:
                signals += self._ended(self._done / AUDIO_RATE_HZ)
        return signals

    def peek(self) -> list[Signal]:
        """Return the transmissions that have not ended, as they stand with all the audio so far.

        It changes nothing that `feed` and `flush` return. A forced choice has none.
        """
        tracker, audio, fresh = self._tracker.copy(), self._latest(), len(self._pending)
        if fresh and len(audio) >= SHORTEST and not self._among:
            start_s = (self._done + fresh - len(audio)) / AUDIO_RATE_HZ
            tracker.add(self._sightings(audio, start_s, fresh))
        return self._named(tracker.close(math.inf))

    def flush(self) -> list[Signal]:
        """End the stream, and return the transmissions that `feed` has not."""
        if (length := self._done + len(self._pending)) < SHORTEST:
            raise WhatsigError(f"too short: {length / AUDIO_RATE_HZ:.2f} s, and 1 s is needed")
        if len(self._pending):
            self._look(self._latest(), len(self._pending))
            self._pending = self._pending[:0]
        self._announcements += self._rsid.flush()
        return self._choose() if self._among else self._ended(math.inf)

    @one_thread()
    def _look(self, audio: NDArray[np.float32], fresh: int) -> None:
        """Decide on the window that ends `fresh` samples after the last one did."""
        self._done += fresh
        self._announcements += self._rsid.feed(audio[-fresh:])
        start_s = (self._done - len(audio)) / AUDIO_RATE_HZ
        if not self._among:
            self._tracker.add(self._sightings(audio, start_s, fresh))
            return
        if not np.ptp(audio):  # A choice is owed even on silence, which is heard as noise.
            audio = np.random.default_rng(0).normal(0, 1e-3, len(audio)).astype(np.float32)
        decision = self._classifier.decide(audio)
        # However unlikely all the choices are, they keep their order.
        chances = decision.probabilities / (decision.probabilities[self._choices].sum() + 1e-300)
        decision = replace(decision, probabilities=chances)
        label = self._classifier.labels[int(np.argmax(chances * self._choices))]
        self._all.append(sight(decision, label, start_s, fresh))

    @one_thread()
    def _sightings(self, audio: NDArray[np.float32], start_s: float, fresh: int) -> list[Sighting]:
        start, stop = _unmuted(audio)
        if stop - start < SHORTEST:
            return []
        heard = audio[start:stop]
        sightings = [
            sight(decision, decision.label, start_s + start / AUDIO_RATE_HZ, fresh)
            for decision in self._classifier.decisions(heard)
            if decision.noise < PRESENT
        ]
        return without_distortion(without_products(sightings, heard))

    def _latest(self) -> NDArray[np.float32]:
        return np.append(self._previous, self._pending)[-WINDOW:]

    def _named(self, tracks: Iterable[Track]) -> list[Signal]:
        signals = (name_freely(track, self._classifier, self._announcements) for track in tracks)
        return [signal for signal in signals if signal]

    def _ended(self, now_s: float) -> list[Signal]:
        signals = self._named(self._tracker.close(now_s))
        stale_s = min(self._tracker.earliest_s, now_s) - 2 * RSID_LEAD_S
        self._announcements = [each for each in self._announcements if each.end_s > stale_s]
        return signals

    def _choose(self) -> list[Signal]:
        """The silence around a clear transmission says nothing of its mode, so it is left out."""
        sightings = self._all
        if any(is_certain([each]) for each in sightings):
            sightings = [each for each in sightings if each.noise < 0.5]
        signal = name_among(sightings, self._classifier, self._among, self._announcements)
        return [signal] if signal else []


def _unmuted(audio: NDArray[np.float32]) -> tuple[int, int]:
    """Return the span without the silence at either end: noise that starts is not a signal."""
    block = 128
    power = audio[: len(audio) // block * block].reshape(-1, block).var(axis=1)
    loud = np.flatnonzero(power > MUTED * np.sort(power)[-16])
    if not len(loud):
        return 0, 0
    return block * int(loud[0]), len(audio) - block * (len(power) - 1 - int(loud[-1]))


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
    return ranked([signal for chunk in chunks for signal in stream.feed(chunk)] + stream.flush())


def identify_file(
    path: str | PathLike[str], classifier: Classifier | None = None, among: Sequence[str] = ()
) -> list[Signal]:
    """Return the signals in an audio file, strongest first; by default with the bundled model."""
    from whatsig.identify.channels import identify_channels  # It imports this module.

    read, once = partial(read_channels, path), not Path(path).is_file()
    return identify_channels(read, classifier or Classifier(), among, once)
