"""What is noise in an epoch's spectrum, and what stands out of it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from whatsig.wideband.runs import Run, around, occupied, opening, smoothed
from whatsig.wideband.spectra import CELL, TAPER_POWER, Epoch

WIDEST_AUDIO_HZ = 3700
"""A wider signal does not fit an audio channel."""
PASSBAND_SHARE = 0.6
"""What covers more of the capture than this is the receiver's passband, not a signal."""
RAISED = 3.0
"""A wide signal is this much above the noise. Less might be the ripple of the receiver's filter."""
ON_TOP = 10.0
"""A narrow signal inside a wide one's band must be this much stronger there."""
STOPBAND = 1e3
SIGMAS = 5.5
BOX_WIDTHS = (1, 4, 16, 32)
DYNAMIC_RANGE = 1e8
SPLATTER, SPLATTER_HZ = 10**-4.5, 5000
"""This far below a signal, and this near, are its own key clicks and distortion."""
BIN_OVERLAP = 1.1
"""Neighbouring bins that are worth one independent bin, under the taper."""

Kind = Literal["narrow", "fm", "am", "wide"]


@dataclass(frozen=True)
class Emission:
    """What one epoch shows of a signal, or of a few narrow ones side by side."""

    kind: Kind
    center_hz: float
    bandwidth_hz: float
    snr: float
    """Power while it is on, over that of the noise in 3 kHz."""
    start_s: float
    end_s: float
    whole: bool = False
    """Whether all the power in its band is known to be of this one signal."""
    steady: bool = False
    """Whether it is a bare carrier."""
    cut: bool = False
    """Whether it is a burst at the epoch's edge, which may be the end of something longer."""
    shallow: bool = False
    """Whether it is FM only by its sidebands' phase, as is any keying of a carrier's phase."""

    @property
    def low_hz(self) -> float:
        return self.center_hz - self.bandwidth_hz / 2

    @property
    def high_hz(self) -> float:
        return self.center_hz + self.bandwidth_hz / 2


class Floor:
    """The levels under an epoch's spectrum, and which of its bins are still to be explained."""

    def __init__(self, epoch: Epoch, step: float = 0) -> None:
        self.epoch = epoch
        power = np.maximum(epoch.power, epoch.power.max() / DYNAMIC_RANGE + np.float32(1e-30))
        fine = 2 ** max(1, round(np.log2(100 / epoch.frames)))
        # Fine smoothing sees between crowded signals, and coarse smoothing is the more exact.
        pedestals = []
        for width, sigmas in ((fine, 4.0), (4 * fine, 1.5)):
            lowest = opening(smoothed(power, width), epoch.bins(WIDEST_AUDIO_HZ) + width)
            lowest = around(np.maximum, lowest, width + 1)  # Smoothing wore a filter's edge away.
            pedestals.append(lowest * np.float32(1 + sigmas * self._deviation(width)))
        self.pedestal = np.minimum(*pedestals)
        """The spectrum without its narrow signals."""
        coarse = self.pedestal.reshape(-1, CELL).mean(axis=1)
        ground = np.repeat(opening(coarse, int(PASSBAND_SHARE * len(coarse)) + 1), CELL)
        self.raised = (self.pedestal > RAISED * ground) & (len(coarse) > 4)
        splatter = around(np.maximum, power, 2 * epoch.bins(SPLATTER_HZ)) * np.float32(SPLATTER)
        rounding = step**2 / 6 * TAPER_POWER
        if ground[len(ground) // 2] < 1.3 * rounding:  # With no noise, rounding errors make spurs.
            splatter = np.maximum(splatter, np.float32(rounding * len(power)))
        self.ratio = power / np.maximum(self.pedestal, splatter)
        self.raised &= not self._is_passband(ground)
        self.noise = np.where(self.raised, ground, self.pedestal)
        self.peaks = self._peaks(1 + 3 * self._deviation(4 * fine))
        """The bins of narrow signals."""
        self.excess = np.where(self.peaks | self.raised, np.maximum(power - self.noise, 0), 0)
        """The power of signals that nothing has claimed yet."""
        self.shadow = np.zeros_like(power)
        """The most that the skirts of claimed signals might amount to."""
        self.taken = np.zeros(len(power), bool)
        """The bins of claimed signals."""

    def _deviation(self, width: int) -> float:
        """Of the mean power of noise over some bins, as a share of it."""
        return (BIN_OVERLAP / (self.epoch.frames * width)) ** 0.5

    def _is_passband(self, ground: NDArray[np.float32]) -> bool:
        """A filter that is narrow for its rate leaves flat noise around 0 Hz, under signals."""
        size = self.epoch.size
        if self.pedestal[size // 2] < STOPBAND * ground[size // 2]:
            return False
        bins = np.flatnonzero(self.pedestal > self.pedestal[size // 2] / 100)
        low, high = np.percentile(self.pedestal[bins], [20, 80])
        centred = abs(bins[0] + bins[-1] - size) < 0.1 * len(bins)
        on_top = self.ratio[bins[np.abs(bins - size // 2) > 4]].max(initial=0) > ON_TOP
        return bool(centred and high < RAISED * low and on_top)

    def _peaks(self, doubt: float) -> NDArray[np.bool_]:
        peaks = np.zeros(len(self.ratio), bool)
        for width in BOX_WIDTHS:
            third = self._deviation(width) / 3  # The cube root of a mean power is near normal.
            limit = doubt * (1 - third**2 + SIGMAS * third) ** 3
            peaks |= smoothed(np.where(peaks, np.float32(1), self.ratio), width) > limit
        return peaks

    def occupied(self, run: Run, share: float = 0.98) -> Run:
        low, high = occupied(self.excess[slice(*run)], share)
        return run[0] + low, run[0] + high

    def levels(self, run: Run) -> tuple[NDArray[np.float32], float]:
        """Return each frame's power above the noise in the cells of a band, and that noise."""
        low, high = run[0] // CELL, -(-run[1] // CELL)
        noise = float(self.noise[low * CELL : high * CELL].sum())
        return self.epoch.cells[:, low:high].sum(axis=1) - noise, noise

    def measure(self, kind: Kind, run: Run, whole: bool = False) -> Emission:
        epoch, (levels, noise) = self.epoch, self.levels(run)
        clear = kind != "narrow" and levels.max() > noise  # Narrow signals share their cells.
        on = np.flatnonzero(levels > 0.2 * levels.max()) if clear else np.arange(epoch.frames)
        power = self.excess[slice(*run)].sum() * epoch.frames / len(on)
        return Emission(
            kind,
            center_hz=epoch.hz((run[0] + run[1] - 1) / 2),
            bandwidth_hz=(run[1] - run[0]) * epoch.bin_hz,
            snr=float(power / self.noise[slice(*run)].min() / epoch.bins(3000)),
            start_s=epoch.time_s(int(on[0])),
            end_s=epoch.time_s(int(on[-1]) + 1),
            whole=whole,
        )

    def claim(self, run: Run, margin: int, skirt: float, order: int) -> None:
        """Count a band as explained. Its skirts start at a share of its level, and fall off."""
        middle, half = (run[0] + run[1] - 1) / 2, (run[1] - run[0]) / 2
        near = np.arange(max(int(middle - 40 * half), 0), min(middle + 40 * half, self.epoch.size))
        near = near.astype(int)
        fall = (half / np.maximum(np.abs(near - middle), half)) ** order
        self.shadow[near] += skirt * self.excess[slice(*run)].mean() * fall
        own = slice(max(run[0] - margin, 0), run[1] + margin)
        self.excess[own], self.taken[own] = 0, True
        self.taken[near] |= self.shadow[near] > self.noise[near]
