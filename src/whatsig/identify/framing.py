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

BLOCK_SAMPLES, PROBED_BLOCKS, PROBED_FRAMES = 2**15, (16, 256), 64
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
    decimation: int = 1
    """A recording that states no sample rate is taken to be so many times faster."""
    width: float | None = None
    """If set, signals are tuned to 0 Hz, and are at most so wide, in cycles a frame's sample."""
    tuning: float | None = None
    """If set, in the same unit, one offset is tuned to, unless the signal is not near it."""
    filtered: bool = False
    """Whether signals are also filtered, as they have neighbours."""

    @classmethod
    def of(cls, frontend: dict[str, Any]) -> "Framing":
        given = {key.name: frontend.get(key.name, key.default) for key in fields(cls)}
        length, rate_hz, _, decimation, width, tuning, _ = given.values()
        if not isinstance(length, int) or not 0 < length <= LONGEST_SPAN:
            raise WhatsigError("not a model bundle: it states no frame length")
        sizes = [decimation, *(each for each in (rate_hz, width) if each is not None)]
        numbers = all(isinstance(n, int | float) and abs(n) < 1e12 for n in (*sizes, tuning or 0))
        if not numbers or min(sizes) <= 0:
            raise WhatsigError("not a model bundle: its sample rate or its tuning is not a number")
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
        rate_hz, wanted_hz = self.samples.rate_hz, framing.sample_rate_hz
        ratio = rate_hz / wanted_hz if rate_hz and wanted_hz else framing.decimation
        if not 1 / MOST_UPSAMPLING <= ratio <= LONGEST_SPAN / framing.frame_length:
            raise WhatsigError(
                f"its sample rate, {self.rate_hz:.10g} Hz, is too far from the model's, "
                f"{self.rate_hz / ratio:.10g} Hz"
            )
        return ratio

    def frames(self, framing: Framing) -> int:
        """Return the number of whole frames in it."""
        first, last = self.span
        return max(0, int((last - first) / (self.ratio(framing) * framing.frame_length) + 1e-9))

    @cached_property
    def spectrum(self) -> Spectrum:
        """Of blocks from all along it, and of more if those hold no signal."""
        first, last = self.span
        blocks = math.ceil((last - first) / BLOCK_SAMPLES)
        for most in PROBED_BLOCKS:
            starts = (first + BLOCK_SAMPLES * evenly(blocks, most)).tolist()
            found = Spectrum.of(self.samples.read(s, min(s + BLOCK_SAMPLES, last)) for s in starts)
            if found.excess.any() or most >= blocks:
                break
        return found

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
        self.center, width = _tuning(stretch, framing) if self.count else (0.0, math.inf)
        self.width = min(1.0, self.ratio * width)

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


def _tuning(stretch: Stretch, framing: Framing) -> tuple[float, float]:
    """Return the frequency to tune to and the width to pass, in cycles a sample."""
    if stretch.samples.audio:
        return 0.25, math.inf
    ratio, band = stretch.ratio(framing), stretch.band
    if band and (framing.filtered or stretch.crowded):
        return sum(band) / 2, band[1] - band[0]
    if not framing.width:
        return 0.0, math.inf
    spectrum, width = stretch.spectrum, framing.width / ratio
    if framing.tuning is not None:
        held = (framing.tuning - 0.4) / ratio, (framing.tuning + 0.4) / ratio
        inside, outside = spectrum.inside_and_outside(held)
        if inside >= 0.1 * outside:
            return framing.tuning / ratio, math.inf
    if not (band := spectrum.strongest(width)):
        return 0.0, math.inf
    return sum(band) / 2, width if framing.filtered else math.inf
