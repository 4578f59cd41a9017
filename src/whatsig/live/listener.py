"""Answer on a stream while it lasts, with the code that `identify` runs on a file."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from whatsig.errors import WhatsigError
from whatsig.identify.classify import Classifier
from whatsig.identify.signal import Signal
from whatsig.identify.stream import Stream
from whatsig.live.follow import Follower, Update
from whatsig.live.levels import Levels, State
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.recordings.audio import HIGHEST_RATE_HZ, LOWEST_RATE_HZ

AUDIO_TICK_S = 1.0
IQ_TICK_S = 0.25
"""A scanner only has news every 2 s, and says it at the next tick."""


@dataclass(frozen=True)
class Tick:
    """The answers at one moment of a stream."""

    now_s: float
    updates: list[Update]
    """What has changed since the last tick."""
    current: list[Update]
    """Every transmission that has not ended."""
    peak_db: float
    level: State
    notice: str | None
    """A line for the user, when the level's state has changed."""


class Listener:
    """Feed it mono audio, or with `iq` complex samples. The size of the chunks does not matter.

    The final updates that are not withdrawn are the signals that `identify` finds in a file of
    the same samples. `center_hz` and `tune_hz` are as for a `Scanner`.
    """

    def __init__(
        self,
        classifier: Classifier,
        rate_hz: float = AUDIO_RATE_HZ,
        iq: bool = False,
        center_hz: float | None = None,
        tune_hz: float | None = None,
    ) -> None:
        self._stream: Any
        if iq:
            from whatsig.wideband.scanner import Scanner

            self._stream = Scanner(classifier, rate_hz, center_hz, tune_hz)
        else:
            self._stream = _Resampled(Stream(classifier), rate_hz)
        self._rate_hz, self._dtype = rate_hz, np.complex64 if iq else np.float32
        self._tick = round(rate_hz * (IQ_TICK_S if iq else AUDIO_TICK_S))
        self._follower, self._levels = Follower(), Levels()
        self._ended: list[Signal] = []
        self._done = 0

    def feed(self, chunk: NDArray[Any]) -> list[Tick]:
        """Take more samples, whose full scale is 1, and return the ticks that fall among them."""
        ticks, rest = [], np.asarray(chunk, self._dtype)
        while len(rest):
            piece, rest = np.split(rest, [self._tick - self._done % self._tick])
            self._levels.feed(piece)
            self._ended += self._stream.feed(piece)
            self._done += len(piece)
            if self._done % self._tick == 0:
                ticks.append(self._answer())
        return ticks

    def flush(self) -> list[Update]:
        """End the stream, and return the last update of each id that has not had it."""
        with suppress(WhatsigError):  # It was too short to hold anything.
            self._ended += self._stream.flush()
        return self._follower.follow(self._ended, [], math.inf)

    def _answer(self) -> Tick:
        now_s, ended, self._ended = self._done / self._rate_hz, self._ended, []
        updates = self._follower.follow(ended, self._stream.peek(), now_s)
        peak_db, notice = self._levels.read(now_s)
        current = self._follower.current(now_s)
        return Tick(now_s, updates, current, peak_db, self._levels.state, notice)


class _Resampled:
    """A stream behind the resampler that files go through, so that both hear the same samples."""

    def __init__(self, stream: Stream, rate_hz: float) -> None:
        if not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_RATE_HZ:
            limits = f"{LOWEST_RATE_HZ} to {HIGHEST_RATE_HZ} Hz"
            raise WhatsigError(f"the audio's sample rate, {rate_hz:.10g} Hz, is not {limits}")
        self._stream, self.peek = stream, stream.peek
        self._resampler = soxr.ResampleStream(rate_hz, AUDIO_RATE_HZ, 1)

    def feed(self, chunk: NDArray[np.float32], last: bool = False) -> list[Signal]:
        return self._stream.feed(self._resampler.resample_chunk(chunk, last))

    def flush(self) -> list[Signal]:
        return self.feed(np.zeros(0, np.float32), last=True) + self._stream.flush()
