"""Cut a recording into the frames that a model takes. `learn` and `predict` both use this."""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from whatsig.errors import WhatsigError
from whatsig.identify.activity import Band, Spectrum, bursts, is_noise
from whatsig.recordings.examples import NOMINAL_RATE_HZ, Item
from whatsig.recordings.excerpts import Complex, Excerpts

BLOCK_SAMPLES, PROBED_BLOCKS, PROBED_FRAMES = 2**15, 8, 64
LONGEST_SPAN = 2**21
"""The most samples of a recording that one frame may stand for."""
MOST_UPSAMPLING, MARGIN = 64, 32
LONGER_SEARCHES = (4, 16)
"""Where a scan finds only noise, it is made so many times denser."""


@dataclass(frozen=True)
class Framing:
    """How a model's frames are made. These are keys of its bundle's `frontend`."""

    frame_length: int
    sample_rate_hz: float | None = None
    audio: bool = False
    """Whether frames are analytic audio, shifted down by half of its band."""
    band_hz: float | None = None
    """If set, the signal is moved to 0 Hz; one without stated edges is taken to be this wide."""

    @classmethod
    def of(cls, frontend: dict[str, Any]) -> "Framing":
        given = {key.name: frontend.get(key.name, key.default) for key in fields(cls)}
        length, rate_hz, _, band_hz = given.values()
        numbers = (each for each in (length, rate_hz, band_hz) if each is not None)
        if not isinstance(length, int) or not 0 < length <= LONGEST_SPAN:
            raise WhatsigError("not a model bundle: it states no frame length")
        if not all(isinstance(each, int | float) and 0 < each < math.inf for each in numbers):
            raise WhatsigError("not a model bundle: its sample rate or its band is not a number")
        return cls(**given)


def evenly(count: int, most: int) -> NDArray[np.int64]:
    """Choose at most so many of `count` places, evenly spread."""
    taken = min(count, most)
    return (2 * np.arange(taken) + 1) * count // max(2 * taken, 1)


@dataclass(frozen=True)
class Stretch:
    """The samples that an item stands for."""

    samples: Excerpts
    item: Item

    @property
    def rate_hz(self) -> float:
        return self.samples.rate_hz or NOMINAL_RATE_HZ

    @cached_property
    def span(self) -> tuple[int, int]:
        times, length = (self.item.start_s or 0, self.item.end_s), self.samples.length
        first, last = (length if t is None else round(min(t * self.rate_hz, length)) for t in times)
        return first, last

    @property
    def band(self) -> Band | None:
        low, high = self.item.low_hz, self.item.high_hz
        return None if low is None or high is None else (low / self.rate_hz, high / self.rate_hz)

    def ratio(self, framing: Framing) -> float:
        """Return the number of its samples that become one of a frame's."""
        rate_hz = self.samples.rate_hz
        ratio = rate_hz / (framing.sample_rate_hz or rate_hz) if rate_hz else 1.0
        if not 1 / MOST_UPSAMPLING <= ratio <= LONGEST_SPAN / framing.frame_length:
            raise WhatsigError(
                f"its sample rate, {rate_hz:.10g} Hz, is too far from the model's, "
                f"{framing.sample_rate_hz:.10g} Hz"
            )
        return ratio

    def frames(self, framing: Framing) -> int:
        """Return the number of whole frames in it."""
        first, last = self.span
        return max(0, int((last - first) / (self.ratio(framing) * framing.frame_length) + 1e-9))

    @cached_property
    def spectrum(self) -> Spectrum:
        first, last = self.span
        starts = first + BLOCK_SAMPLES * evenly(-((first - last) // BLOCK_SAMPLES), PROBED_BLOCKS)
        ends = np.minimum(starts + BLOCK_SAMPLES, last)
        return Spectrum.of([*map(self.samples.read, starts.tolist(), ends.tolist())])

    @property
    def crowded(self) -> bool:
        """Whether its edges select one of several signals."""
        band, (first, last) = self.band, self.span
        if not band or self.samples.audio or first == last:
            return False
        return self.spectrum.has_neighbours(band)


def cut(stretch: Stretch, framing: Framing, most: int, scan: int) -> NDArray[np.float32]:
    """Return at most `most` frames (N, 2, L) from all along the stretch, and none of silence.

    About `scan` samples are searched for them.
    """
    cutter = _Cutter(stretch, framing)
    places = np.zeros(0, np.int64)
    for denser in (1, *LONGER_SEARCHES) if cutter.count else ():
        blocks = evenly(cutter.blocks, math.ceil(denser * scan / cutter.block_samples))
        places, found = _sounding(cutter, blocks)
        if found or len(blocks) == cutter.blocks:
            break
    frames = cutter.frames(places[evenly(len(places), most)])
    return np.stack([frames.real, frames.imag], axis=1)


def _sounding(cutter: "_Cutter", blocks: NDArray[np.int64]) -> tuple[NDArray[np.int64], bool]:
    """Return the numbers of the blocks' frames that are not silence, and if a signal was seen."""
    rows = (cutter.block(block).view(np.float32) for block in blocks.tolist())
    power = np.concatenate([np.einsum("ij,ij->i", each, each) for each in rows])
    places = (cutter.step * blocks[:, None] + np.arange(cutter.step)).ravel()[: len(power)]
    loud = bursts(power, cutter.length * cutter.width)
    if loud is not None and loud.mean() > 0.1:
        return places[loud], True
    quiet = places if loud is None else places[~loud]
    steady = not is_noise(cutter.frames(quiet[len(quiet) // 2 :][:PROBED_FRAMES]))
    # Rare peaks above a steady signal are interference, or just its peaks.
    if loud is None or (steady and (power > 0).mean() > 0.5):
        return places[power > 0], steady
    return places[loud], bool(loud.any())


class _Cutter:
    """Tunes, resamples and filters a stretch, in blocks of whole frames."""

    def __init__(self, stretch: Stretch, framing: Framing) -> None:
        self.stretch, self.length = stretch, framing.frame_length
        self.ratio, self.count = stretch.ratio(framing), stretch.frames(framing)
        self.step = max(1, int(BLOCK_SAMPLES / max(self.ratio, 1) / self.length))
        self.blocks = -(-self.count // self.step)
        self.block_samples = self.step * self.length * self.ratio
        self.band = _band(stretch, framing) if self.count else None
        self.width = min(1.0, self.ratio * (self.band[1] - self.band[0])) if self.band else 1.0
        self.center = 0.25 if stretch.samples.audio else sum(self.band or (0,)) / 2

    @cached_property
    def _oscillator(self) -> Complex:
        first, last = self.stretch.span
        count = min(last - first, math.ceil(self.block_samples + (2 * MARGIN + 1) * self.ratio) + 2)
        return np.exp(-2j * np.pi * self.center * np.arange(count)).astype(np.complex64)

    def block(self, number: int) -> Complex:
        """Return a block's frames, (N, L)."""
        wanted = min(self.step, self.count - number * self.step) * self.length
        first, last = self.stretch.span
        plain = self.ratio == 1 and self.width == 1
        lead = 0 if plain or not number else min(MARGIN, self.length)  # For the filters to settle.
        start = first + round(number * self.block_samples - lead * self.ratio)
        end = start + math.ceil((lead + wanted + (0 if plain else MARGIN)) * self.ratio)
        x = self.stretch.samples.read(start, min(end, last))
        if self.center:
            x = x * self._oscillator[: len(x)]
        if self.ratio != 1:
            x = soxr.resample(x.view(np.float32).reshape(-1, 2), self.ratio, 1).view("c8")[:, 0]
        if self.width < 1:
            size = 1 << (len(x) + MARGIN).bit_length()
            x = np.fft.ifft(np.fft.fft(x, size) * self._passed(size)).astype(np.complex64)
        if len(x := x[lead : lead + wanted]) < wanted:
            x = np.pad(x, (0, wanted - len(x)))
        return np.ascontiguousarray(x, np.complex64).reshape(-1, self.length)

    def frames(self, places: NDArray[np.int64]) -> Complex:
        """Return frames by their numbers, which ascend."""
        blocks, firsts = np.unique(places // self.step, return_index=True)
        rows = np.split(places % self.step, firsts[1:])
        parts = (self.block(block)[row] for block, row in zip(blocks.tolist(), rows, strict=False))
        return self._refilled(np.concatenate([np.zeros((0, self.length), np.complex64), *parts]))

    def _refilled(self, frames: Complex) -> Complex:
        """Put noise where the filter took it away, lest a model learn the annotations' widths."""
        if self.width == 1:
            return frames
        deviation = math.sqrt(self.stretch.spectrum.noise / self.ratio / 2)
        noise = np.random.default_rng(0).normal(0, deviation, (len(frames), 2 * self.length))
        rest = np.fft.fft(noise.view(np.complex128)) * ~self._passed(self.length)
        return (frames + np.fft.ifft(rest)).astype(np.complex64)

    def _passed(self, size: int) -> NDArray[np.bool_]:
        return np.abs(np.fft.fftfreq(size)) <= self.width / 2


def _band(stretch: Stretch, framing: Framing) -> Band | None:
    if stretch.samples.audio:
        return None
    if not framing.band_hz:
        return stretch.band if stretch.crowded else None
    return stretch.band or stretch.spectrum.strongest(framing.band_hz / stretch.rate_hz)
