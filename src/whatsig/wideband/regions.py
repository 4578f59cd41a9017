"""Cut regions of time and frequency out of any recording, to hear, decode or identify them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import soxr
from numpy.typing import NDArray

from whatsig.errors import WhatsigError
from whatsig.identify.signal import Signal
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.recordings.recording import Recording

PASSED = 0.9
"""The share of its lower rate that the resampler passes, and it is the only filter here."""
NARROWEST_HZ = 40.0
AUDIBLE_HZ = 3400.0
MIDDLE_HZ = 1500.0
STEP = 2**16
EMPTY = "the region is empty, or outside the recording"

Complex = NDArray[np.complex64]


@dataclass(frozen=True)
class Region:
    """Frequencies are as in a signal's `center_hz`: in I/Q, offsets from the capture's centre."""

    start_s: float = 0.0
    end_s: float = math.inf
    low_hz: float = -math.inf
    high_hz: float = math.inf
    channel: int | None = None
    """Of audio, as in a signal; by default the loudest."""

    @classmethod
    def around(cls, signal: Signal, margin_s: float = 0.0) -> "Region":
        """Return a signal's region, with room for its keying sidebands."""
        half = 0.6 * signal.bandwidth_hz + 30
        times = signal.start_s - margin_s, signal.end_s + margin_s
        return cls(*times, signal.center_hz - half, signal.center_hz + half, signal.channel)

    @property
    def center_hz(self) -> float:
        return (self.low_hz + self.high_hz) / 2

    @property
    def width_hz(self) -> float:
        return self.high_hz - self.low_hz

    def within(self, recording: Recording) -> "Region":
        """Return the part that a recording can hold, though it may end sooner."""
        top_hz, iq = rate_of(recording) / 2, recording.iq
        low_hz = max(self.low_hz, -top_hz if iq and not iq.real else 0)
        high_hz = min(self.high_hz, top_hz)
        part = replace(self, start_s=max(self.start_s, 0), low_hz=low_hz, high_hz=high_hz)
        if not (part.width_hz > 0 and part.end_s > part.start_s):
            raise WhatsigError(EMPTY)
        return part

    def narrowed(self, widest_hz: float) -> "Region":
        half = min(self.width_hz, widest_hz) / 2
        return replace(self, low_hz=self.center_hz - half, high_hz=self.center_hz + half)

    def of(self, chunk: NDArray[Any], first: int, rate_hz: float) -> NDArray[Any]:
        """Return what lies in its time, of a chunk that begins at a stream's sample `first`."""
        start, stop = self.start_s * rate_hz - first, self.end_s * rate_hz - first
        return chunk[int(min(max(start, 0), len(chunk))) : int(min(max(stop, 0), len(chunk)))]


def rate_of(recording: Recording) -> float:
    return recording.iq.rate_hz if recording.iq else AUDIO_RATE_HZ


def samples_in(recording: Recording, region: Region) -> Iterator[NDArray[Any]]:
    """Yield a recording's audio or I/Q during a region, at all frequencies."""
    found = False
    for first, chunk in _numbered(recording, region.end_s, region.channel):
        if len(part := region.of(chunk, first, rate_of(recording))):
            found = True
            yield part
    if not found:
        raise WhatsigError(EMPTY)


def _numbered(
    recording: Recording, end_s: float, channel: int | None
) -> Iterator[tuple[int, NDArray[Any]]]:
    first = 0
    for chunk in recording.iq.chunks() if recording.iq else recording.audio(channel):
        if first > end_s * rate_of(recording):
            return
        yield first, chunk
        first += len(chunk)


@dataclass(frozen=True)
class Baseband:
    """A band, moved down so that what was at `center_hz` is at 0 Hz."""

    samples: Complex
    rate_hz: float
    center_hz: float

    def resampled(self, rate_hz: float) -> "Baseband":
        pairs = soxr.resample(_pairs(self.samples), self.rate_hz, rate_hz)
        return replace(self, samples=_joined(pairs), rate_hz=rate_hz)

    def tuned(self, center_hz: float) -> "Baseband":
        turns = (self.center_hz - center_hz) / self.rate_hz
        moved = np.concatenate([*map(_Mixer(turns), _steps(self.samples)), self.samples[:0]])
        return replace(self, samples=moved, center_hz=center_hz)

    def audio(self, at_hz: float, rate_hz: float = AUDIO_RATE_HZ) -> NDArray[np.float32]:
        """Return it as sound with its centre at some pitch, and peaks at half of full scale."""
        resampler, mix = soxr.ResampleStream(self.rate_hz, rate_hz, 2), _Mixer(at_hz / rate_hz)
        steps = _steps(self.samples, max(round(STEP * self.rate_hz / rate_hz), 1))
        pairs = (resampler.resample_chunk(_pairs(step), step is steps[-1]) for step in steps)
        return _levelled(np.concatenate([mix(_joined(each)).real.copy() for each in pairs]))

    def demodulated(self, kind: Literal["fm", "am"]) -> NDArray[np.float32]:
        z = self.samples
        audio = np.angle(z[1:] * z[:-1].conj()) if kind == "fm" else np.abs(z)
        centred = audio - audio.sum() / max(len(audio), 1)
        return _levelled(soxr.resample(centred, self.rate_hz, AUDIO_RATE_HZ))


def cut(recording: Recording, regions: Sequence[Region]) -> list[Baseband]:
    """Return what is in each region. A recording is read once for each channel that they name."""
    bands = {
        channel: iter(_cut(recording, [each for each in regions if each.channel == channel]))
        for channel in {each.channel for each in regions}
    }
    return [next(bands[each.channel]) for each in regions]


def _cut(recording: Recording, regions: Sequence[Region]) -> list[Baseband]:
    source_hz, regions = rate_of(recording), [each.within(recording) for each in regions]
    rates = [min(max(each.width_hz, NARROWEST_HZ) / PASSED, source_hz) for each in regions]
    mixers = [_Mixer(-each.center_hz / source_hz) for each in regions]
    resamplers: dict[int, Any] = {}
    parts: list[list[NDArray[np.float32]]] = [[] for _ in regions]

    def close(index: int) -> None:
        parts[index].append(resamplers.pop(index).resample_chunk(np.zeros((0, 2), "f4"), True))

    end_s = max(each.end_s for each in regions)
    for first, chunk in _numbered(recording, end_s, regions[0].channel):
        for index, region in enumerate(regions):
            if len(part := region.of(chunk, first, source_hz)):
                if not parts[index]:
                    resamplers[index] = soxr.ResampleStream(source_hz, rates[index], 2)
                parts[index].append(resamplers[index].resample_chunk(_pairs(mixers[index](part))))
            elif index in resamplers and len(chunk):
                close(index)
    for index in list(resamplers):
        close(index)
    if not all(parts):
        raise WhatsigError(EMPTY)
    return [
        Baseband(_joined(np.concatenate(pairs)), rate_hz, region.center_hz)
        for pairs, rate_hz, region in zip(parts, rates, regions, strict=True)
    ]


def sound_of(
    recording: Recording, region: Region, inside: Literal["fm", "am"] | None = None
) -> NDArray[np.float32]:
    """Return a region alone, at `AUDIO_RATE_HZ`. Audio keeps its pitch, and I/Q is tuned in."""
    region = region.within(recording)
    if recording.iq and inside:
        return cut(recording, [region])[0].demodulated(inside)
    region = region.narrowed(AUDIBLE_HZ) if recording.iq else region
    return cut(recording, [region])[0].audio(pitch_hz(region) if recording.iq else region.center_hz)


def pitch_hz(region: Region) -> float:
    """Return where a sideband receiver would have the middle of a region."""
    return max(MIDDLE_HZ, region.width_hz / 2 + 200)


class _Mixer:
    """Moves successive chunks up by some turns a sample."""

    def __init__(self, turns: float) -> None:
        self._turns, self._phase, self._rotor = turns, 0.0, np.zeros(0, np.complex64)

    def __call__(self, chunk: NDArray[Any]) -> Complex:
        if len(chunk) > len(self._rotor):
            self._rotor = np.exp(2j * np.pi * self._turns * np.arange(len(chunk))).astype("c8")
        mixed = chunk * self._rotor[: len(chunk)] * np.complex64(np.exp(2j * np.pi * self._phase))
        self._phase = (self._phase + self._turns * len(chunk)) % 1
        return mixed


def _steps(samples: Complex, size: int = STEP) -> list[Complex]:
    return np.split(samples, range(size, len(samples), size))


def _pairs(samples: Complex) -> NDArray[np.float32]:
    return np.ascontiguousarray(samples).view(np.float32).reshape(-1, 2)


def _joined(pairs: NDArray[np.float32]) -> Complex:
    return np.ascontiguousarray(pairs).reshape(-1).view(np.complex64)


def _levelled(audio: NDArray[np.float32]) -> NDArray[np.float32]:
    return audio * np.float32(0.5 / (np.abs(audio).max(initial=0) + 1e-20))
