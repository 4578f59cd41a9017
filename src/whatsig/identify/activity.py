"""When and where in a capture its signal is, as far as cutting frames needs to know."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.recordings.excerpts import Complex

MOST_BINS = 4096
CLICKS = 3
"""So few loud frames in a long recording are no burst."""
ABOVE_SILENCE_DB = 6.0

Band = tuple[float, float]
"""Edges, in cycles a sample."""


def bursts(power: NDArray[Any], independent: float) -> NDArray[np.bool_] | None:
    """Mark the frames that stand out from the silence between them; None if none does.

    `power` is each frame's, in the order of time, and a mean of so many independent samples.
    """
    if not (sounding := _trimmed(power > 0)).any():
        return sounding
    level = 10 * np.log10(power, where=sounding, out=np.full(len(power), -np.inf))
    heard = np.sort(level[sounding])
    scatter = 4.34 / np.sqrt(max(independent, 1))  # Of noise's level, in decibels.
    floor, top = heard[len(heard) // 50], heard[-1 - min(CLICKS, len(heard) // 64)]
    threshold = floor + min((top - floor) / 2, max(ABOVE_SILENCE_DB, 5 * scatter))
    below, above = heard[heard <= threshold], heard[heard > threshold]
    if top - floor > 8 * scatter and np.median(above) - np.median(below) > 6 * scatter:
        return _trimmed(level > threshold)
    return None if sounding.all() else sounding


def _trimmed(loud: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Drop each burst's first and last frame, which are partly silence, if that leaves enough."""
    inner = loud & np.r_[True, loud[:-1]] & np.r_[loud[1:], True]
    return inner if 2 * inner.sum() >= loud.sum() else loud


def is_noise(frames: Complex) -> bool:
    """Whether frames (N, L) are Gaussian and wide, as a receiver's noise is. DC does not count."""
    centred = (frames - frames.mean(axis=1, keepdims=True)).astype(np.complex128)
    level = np.linalg.norm(centred, axis=1, keepdims=True)
    if not len(centred := (centred / (level + 1e-30))[level[:, 0] > 0]):
        return True
    spectrum = np.mean(np.abs(np.fft.fft(centred)) ** 2, axis=0)
    kurtosis = np.mean(np.abs(centred) ** 4) * frames.shape[1] ** 2
    return bool(kurtosis > 1.75 and spectrum.mean() < 1.5 * np.quantile(spectrum, 0.75))


@dataclass(frozen=True)
class Spectrum:
    cycles: NDArray[np.float64]
    excess: NDArray[np.float64]
    """The power in each bin that stands clear of the noise."""
    noise: float
    """The noise's power over the whole sampled band."""

    @classmethod
    def of(cls, stretches: Iterable[Complex]) -> "Spectrum":
        """The first stretch sets the resolution."""
        total, count, bins = np.zeros(1), 0, 0
        for each in stretches:
            fine = 2 ** int(np.log2(max(len(each) // 8, 1)))
            bins = bins or int(np.clip(fine, min(16, len(each)), MOST_BINS))
            window = np.hanning(bins + 2)[1:-1].astype(np.float32)
            segments = (each - each.mean())[: len(each) // bins * bins].reshape(-1, bins)
            spectra = np.abs(np.fft.fft(segments * window)).astype(np.float64)
            total, count = (
                total + (spectra**2).sum(axis=0) / (window @ window),
                count + len(segments),
            )
        power = np.fft.fftshift(total / count)
        # The mean of few segments scatters, and its low quantile lies under the true level.
        noise = float(np.quantile(power, 0.3)) / (1 - 0.6 / np.sqrt(count))
        excess = np.where(power > noise * (2.5 + 6 / np.sqrt(count)), power - noise, 0)
        return cls(np.fft.fftshift(np.fft.fftfreq(bins)), excess, noise)

    def inside_and_outside(self, band: Band, margin: float = 0) -> tuple[float, float]:
        """Return the signals' power within a band, and that more than a margin beyond it."""
        beyond = np.maximum(band[0] - self.cycles, self.cycles - band[1]) - 2 / len(self.cycles)
        return float(self.excess[beyond <= 0].sum()), float(self.excess[beyond > margin].sum())

    def has_neighbours(self, band: Band) -> bool:
        inside, outside = self.inside_and_outside(band, (band[1] - band[0]) / 2)
        return outside > 0.1 * inside

    def occupied(self) -> Band | None:
        """Return the band that holds nearly all the signals' power, if there is a signal."""
        if not self.excess.any():
            return None
        low, high = np.quantile(
            self.cycles, [0.02, 0.98], weights=self.excess, method="inverted_cdf"
        )
        return float(low), float(high)

    def strongest(self, width: float) -> Band | None:
        """Return a band of this width around the strongest signal, if there is a signal."""
        if not self.excess.any():
            return None
        reach = min(int(width * len(self.cycles)) + 2, len(self.cycles) // 2)
        near = np.convolve(self.excess, np.bartlett(2 * reach - 1), "same")
        center = self.cycles[near.argmax()]
        for _ in range(4):
            weights = self.excess * (np.abs(self.cycles - center) <= width)
            center = weights @ self.cycles / weights.sum() if weights.any() else center
        return center - width / 2, center + width / 2
