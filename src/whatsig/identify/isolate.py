"""Find the strongest signal in a window of audio, and tune to it.

With `views`, this is the whole of the identifier's front end outside its ONNX graph. Stored
bundles depend on what it computes.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from whatsig.recordings import AUDIO_RATE_HZ

WINDOW = 32768
"""The most audio samples that one decision sees: 4.1 s."""
FRAME = 2048
BIN_HZ = AUDIO_RATE_HZ / FRAME
BINS = FRAME // 2
FINE = WINDOW // FRAME
"""Bins of the whole window's Fourier transform in one bin of its spectrogram."""
LOWEST_HZ = 80
"""Below this there is only a DC offset, hum and rumble."""
RAYLEIGH_VARIANCE = 1 - np.pi / 4
"""The variance of the magnitude of noise of unit power."""
STEADY_WEIGHT = 0.01
"""How much the power of a steady tone counts, beside that of a modulated signal."""
BOX_WIDTHS = np.rint(12 * 2 ** np.arange(0, 6.1, 0.5)).astype(int)
BOX_EXPONENT = 0.65
"""A band scores its power over its width to this power: above 0.5, neighbours stay apart."""

HZ = np.arange(BINS) * BIN_HZ
_AUDIBLE = (HZ >= LOWEST_HZ).astype(np.float32)
_TAPER = np.hanning(FRAME).astype(np.float32)
_TAPER /= np.sqrt(np.mean(_TAPER**2))


def bin_of(hz: float) -> int:
    """Return the nearest of the spectrogram's bins."""
    return min(max(round(hz / BIN_HZ), 0), BINS - 1)


def box_sums(values: NDArray[np.floating], width: int) -> NDArray[np.float64]:
    """Return the sum of every run of `width` values."""
    total = _running_total(values)
    return total[width:] - total[:-width]


def from_spectrum(bins: NDArray[np.complex64]) -> NDArray[np.complex64]:
    """Return the samples that have these Fourier transforms, along the last axis."""
    return np.fft.ifft(bins, norm="ortho").astype(np.complex64, copy=False)


def _running_total(values: NDArray[np.floating]) -> NDArray[np.float64]:
    total = np.zeros(len(values) + 1)
    np.cumsum(values, dtype=np.float64, out=total[1:])
    return total


@dataclass(frozen=True)
class Candidate:
    """A band that stands out from the floor, and may hold a signal."""

    anchor_hz: float
    """Its centroid: a signal's middle, or its strongest part."""
    width_hz: float
    floor: float
    contrast: float
    """Its power above the floor, over the floor's."""

    @property
    def score(self) -> float:
        """What ranks candidates. In white noise the best of a whole window has about 1."""
        return float(self.contrast * (self.width_hz / BIN_HZ) ** (1 - BOX_EXPONENT))


@dataclass(frozen=True)
class Spectra:
    """What is known of a window of audio."""

    power: NDArray[np.float32]
    """The spectrogram (frame, bin), in bins of `BIN_HZ`. White noise has its variance in each."""
    spectrum: NDArray[np.float32]
    """Its mean over time."""
    modulated: NDArray[np.float32]
    """The same, with steady tones all but removed."""
    transform: NDArray[np.complex64]
    """The Fourier transform of the window, padded to `WINDOW`."""
    length: int
    """Samples of audio in the window."""


@dataclass(frozen=True)
class Isolated(Spectra):
    """A window, tuned to one signal. Its transform has unit mean power."""

    candidate: Candidate
    band_hz: tuple[float, float] | None = None
    """Where a model has said that the signal lies."""

    @property
    def anchor_hz(self) -> float:
        """The frequency that `baseband` moves to 0 Hz."""
        return self.candidate.anchor_hz

    def baseband(self, size: int, offset_hz: float = 0) -> NDArray[np.complex64]:
        """Return the band around the anchor, or an offset from it, as `size` samples a `WINDOW`."""
        return from_spectrum(self.bins(size, offset_hz))

    def bins(self, size: int, offset_hz: float = 0) -> NDArray[np.complex64]:
        """Return the Fourier transform of `baseband`."""
        whole = self.transform
        middle = sum(round(hz * WINDOW / AUDIO_RATE_HZ) for hz in (self.anchor_hz, offset_hz))
        parts = []
        for first, count in ((middle, size // 2), (middle + -size // 2, -(-size // 2))):
            first %= len(whole)
            parts += [whole[first : first + count], whole[: max(first + count - len(whole), 0)]]
        band = np.concatenate(parts)
        band *= (size / len(whole)) ** 0.5
        return band


@dataclass(frozen=True)
class Passband(Spectra):
    """A window, and the floor from which its signals must stand out.

    In each bin of its transform, white noise has its variance times `length / WINDOW`.
    """

    floor: NDArray[np.float64]

    @classmethod
    def of(cls, audio: NDArray[np.float32]) -> "Passband":
        """Analyse `FRAME` to `WINDOW` samples at `AUDIO_RATE_HZ`."""
        padded = np.zeros(WINDOW, np.float32)
        np.subtract(audio, audio.mean(), out=padded[: len(audio)])
        frames = as_strided(padded, (len(audio) // BINS - 1, FRAME), (4 * BINS, 4)) * _TAPER
        # NumPy only keeps to single precision, which is several times faster, with a `norm`.
        magnitude = np.abs(np.fft.rfft(frames, norm="ortho"))[:, :-1]
        power, mean = magnitude * magnitude, np.full(len(frames), 1 / len(frames), np.float32)
        spectrum = mean @ power + np.float32(1e-30)
        variance = np.maximum(spectrum - (mean @ magnitude) ** 2, 0)
        varying = np.minimum(spectrum, variance / np.float32(RAYLEIGH_VARIANCE))
        modulated = varying + np.float32(STEADY_WEIGHT) * spectrum
        usual = modulated[bin_of(300) : bin_of(2700)]
        floor = np.partition(box_sums(usual, 16), len(usual) // 10)[len(usual) // 10] / 16
        transform = np.fft.rfft(padded, norm="ortho")[:-1].astype(np.complex64, copy=False)
        floors = np.full(BINS, max(floor, 1e-32))
        return cls(power, spectrum, modulated, transform, len(audio), floors)

    def strongest(self) -> Candidate:
        """Return the band whose power stands out most from the floor."""
        excess = (self.modulated - self.floor) * _AUDIBLE
        total, best = _running_total(excess), (-np.inf, 0, 0)
        for width in BOX_WIDTHS.tolist():
            sums = total[width:] - total[:-width]
            start = int(sums.argmax())
            best = max(best, (sums.item(start) / width**BOX_EXPONENT, start, width))
        _, start, width = best
        near = slice(max(start - width // 8, 0), start + width + width // 8)
        weights = np.maximum(excess[near], 0) + 1e-36
        floor = float(self.floor[start : start + width].mean())
        contrast = float(total[start + width] - total[start]) / width / floor
        return Candidate(float(weights @ HZ[near] / weights.sum()), width * BIN_HZ, floor, contrast)

    def around(self, low_hz: float, high_hz: float) -> Candidate:
        """Return the candidate that is a given band."""
        band = slice(bin_of(low_hz), bin_of(high_hz) + 1)
        floor = float(self.floor[band].mean())
        width_hz = max(high_hz - low_hz, BOX_WIDTHS[0] * BIN_HZ)
        contrast = float(self.modulated[band].mean()) / floor - 1
        return Candidate(float(HZ[band].mean()), float(width_hz), floor, contrast)

    def tune(self, candidate: Candidate) -> Isolated:
        """Isolate a candidate. Steady tones away from it are turned down."""
        gain = np.sqrt(np.minimum(1, 3 * self.modulated / self.spectrum))
        gain[np.abs(HZ - candidate.anchor_hz) < 60] = 1
        gain *= _AUDIBLE
        gains = np.append(gain, gain[0]).repeat(2 * FINE)[FINE:-FINE]
        parts = self.transform.view(np.float32) * gains
        parts *= 1 / (np.sqrt(2 * (parts @ parts) / len(parts)) + np.float32(1e-30))
        spectra = (self.power, self.spectrum, self.modulated)
        return Isolated(*spectra, parts.view(np.complex64), self.length, candidate)


def isolate(audio: NDArray[np.float32]) -> Isolated:
    """Isolate the strongest signal in `FRAME` to `WINDOW` samples at `AUDIO_RATE_HZ`."""
    passband = Passband.of(audio)
    return passband.tune(passband.strongest())
