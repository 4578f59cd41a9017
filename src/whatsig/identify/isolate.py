"""Find the strongest signal in a window of audio, and tune to it.

This is the whole of the identifier's front end outside its ONNX graph. Stored bundles depend on
what it computes, so a change here needs a new `FRONTEND_VERSION` and the old path kept.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from whatsig.recordings import AUDIO_RATE_HZ

FRONTEND_VERSION = 1
WINDOW = 32768
"""The most audio samples that one decision sees: 4.1 s."""
VIEW_SIZES = (2048, 8192, 4096, 2048, 1024, 512, 256)
"""Samples in each view of the signal, which is 4000, 2000 ... 62.5 Hz wide.

Each covers the window, but for the widest, which is only blocks picked evenly from it.
"""
BLOCK = 256

FRAME = 2048
BIN_HZ = AUDIO_RATE_HZ / FRAME
LOWEST_HZ = 80
"""Below this there is only a DC offset, hum and rumble."""
RAYLEIGH_VARIANCE = 1 - np.pi / 4
"""The variance of the magnitude of noise of unit power."""
STEADY_WEIGHT = 0.01
"""How much the power of a steady tone counts, beside that of a modulated signal."""
BOX_WIDTHS = np.rint(12 * 2 ** np.arange(0, 6.1, 0.5)).astype(int)
BOX_EXPONENT = 0.65
"""A band scores its power over its width to this power: above 0.5, neighbours stay apart."""

_TAPER = np.hanning(FRAME).astype(np.float32)
_TAPER /= np.sqrt(np.mean(_TAPER**2))


@dataclass(frozen=True)
class Isolated:
    """A window, tuned to its strongest signal."""

    anchor_hz: float
    """The frequency that is now 0 Hz: the signal's middle, or its strongest part."""
    power: NDArray[np.float32]
    """The spectrogram (frame, bin), in bins of `BIN_HZ`. White noise has its variance in each."""
    modulated: NDArray[np.float32]
    """Its mean over time, with steady tones all but removed."""
    tuned: NDArray[np.complex64]
    """The Fourier transform of the window, padded to `WINDOW`, from the anchor up and round."""
    length: int
    """Samples of audio in the window."""

    def baseband(self, size: int, offset_hz: float = 0) -> NDArray[np.complex64]:
        """Return the band around the anchor, or an offset from it, as `size` samples a `WINDOW`."""
        middle = round(offset_hz * WINDOW / AUDIO_RATE_HZ)
        tuned = np.roll(self.tuned, -middle) if middle else self.tuned
        band = np.concatenate([tuned[: size // 2], tuned[-size // 2 :]])
        return np.fft.ifft(band, norm="ortho") * (size / len(tuned)) ** 0.5

    def views(self) -> NDArray[np.float32]:
        """Return the graph's input: the views end to end, as (time, 2)."""
        blocks = self.baseband(len(self.tuned)).reshape(-1, BLOCK)
        count, filled = VIEW_SIZES[0] // BLOCK, self.length * len(blocks) // WINDOW
        widest = blocks[np.arange(count) * filled // count].ravel()
        views = np.concatenate([widest, *map(self.baseband, VIEW_SIZES[1:])])
        return views.view(np.float32).reshape(-1, 2)


def box_sums(values: NDArray[np.floating], width: int) -> NDArray[np.float64]:
    """Return the sum of every run of `width` values."""
    total = np.concatenate([[0], np.cumsum(values, dtype=np.float64)])
    return total[width:] - total[:-width]


def isolate(audio: NDArray[np.float32]) -> Isolated:
    """Isolate the strongest signal in `FRAME` to `WINDOW` samples at `AUDIO_RATE_HZ`."""
    # NumPy only keeps to single precision, which is several times faster, with a `norm`.
    audio = audio - audio.mean()
    frames = sliding_window_view(audio, FRAME)[:: FRAME // 2] * _TAPER
    magnitude = np.abs(np.fft.rfft(frames, norm="ortho")[:, :-1])
    power = magnitude**2
    spectrum = power.mean(axis=0) + np.float32(1e-30)
    varying = np.minimum(spectrum, magnitude.var(axis=0) / np.float32(RAYLEIGH_VARIANCE))
    modulated = varying + np.float32(STEADY_WEIGHT) * spectrum
    anchor_hz = _anchor(modulated)

    # Steady tones away from the signal are turned down.
    hz = np.arange(len(spectrum)) * BIN_HZ
    gain = np.where(
        np.abs(hz - anchor_hz) < 60, 1, np.sqrt(np.minimum(1, 3 * modulated / spectrum))
    )
    gain = np.repeat(np.float32(gain * (hz >= LOWEST_HZ)), WINDOW // FRAME)
    fine = np.fft.rfft(audio, WINDOW, norm="ortho")[:-1] * np.roll(gain, -(WINDOW // FRAME // 2))
    fine /= np.sqrt(np.mean(np.abs(fine) ** 2)) + np.float32(1e-30)
    fine = np.roll(fine, -round(anchor_hz * WINDOW / AUDIO_RATE_HZ))
    return Isolated(anchor_hz, power, modulated, fine.astype(np.complex64, copy=False), len(audio))


def _anchor(modulated: NDArray[np.float32]) -> float:
    """Return the centroid of the band whose power stands out most from the floor."""
    passband = modulated[round(300 / BIN_HZ) : round(2700 / BIN_HZ)]
    floor = np.sort(box_sums(passband, 16))[len(passband) // 10] / 16
    excess = (modulated - floor) * (np.arange(len(modulated)) * BIN_HZ >= LOWEST_HZ)
    scores = [box_sums(excess, width) / width**BOX_EXPONENT for width in BOX_WIDTHS]
    best = int(np.argmax([score.max() for score in scores]))
    start, width = int(scores[best].argmax()), BOX_WIDTHS[best]
    bins = np.arange(max(start - width // 8, 0), min(start + width + width // 8, len(excess)))
    weights = np.maximum(excess[bins], 0) + 1e-36
    return float(weights @ bins / weights.sum() * BIN_HZ)
