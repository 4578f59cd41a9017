"""Measure a classified signal: where it is, when it is on, and how strong."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whatsig.catalog import MODES
from whatsig.identify.isolate import BIN_HZ, FRAME, LOWEST_HZ, Isolated, box_sums
from whatsig.recordings import AUDIO_RATE_HZ

RTTY_SHIFTS_HZ = (60, 1050)
RTTY_KEYING_HZ = 60
"""What keying adds to RTTY's shift."""
FLANK_HZ = 400
"""How far to each side of a signal its noise is measured."""
WIDE_HZ = 1500
PASSBAND_HZ = (330, 2670)
"""What every transceiver passes. Beside a wide signal, only this is trusted to hold noise."""


@dataclass(frozen=True)
class Measurement:
    """Times are from the start of the window. Powers are shares of full scale, squared."""

    center_hz: float
    bandwidth_hz: float
    signal_power: float
    noise_power: float
    """In 3 kHz."""
    start_s: float
    end_s: float


def measure(window: Isolated, mode: str) -> Measurement:
    """Measure the signal at a window's anchor, given what it most likely is."""
    center_hz, bandwidth_hz = _band(window, mode)
    # Keying sidebands and a small error in the centre stay inside this band.
    margin = bandwidth_hz / 2 + min(bandwidth_hz / 10 + 10, 70)
    low, high = max(_bin(center_hz - margin), _bin(LOWEST_HZ)), _bin(center_hz + margin) + 1
    inside = window.power[:, low:high]
    density = _noise_density(window.power.mean(axis=0), low, high)
    noise, levels = density * inside.shape[1], inside.sum(axis=1, dtype=np.float64)

    first, last = 0, len(levels) - 1
    if (peak := np.sort(levels)[-3:].mean()) > 3 * noise:
        first, last = np.flatnonzero(levels > 1.4 * noise + 0.03 * peak)[[0, -1]]
    signal = max(levels[first : last + 1].mean() - noise, 0.01 * noise)
    hop_s, bins = FRAME / 2 / AUDIO_RATE_HZ, window.power.shape[1]
    return Measurement(
        center_hz,
        bandwidth_hz,
        signal_power=float(signal / bins),
        noise_power=float(density * 3000 / BIN_HZ / bins),
        start_s=float((first + 1.5) * hop_s if first else 0),
        end_s=float(
            (last + 0.5) * hop_s if last < len(levels) - 1 else window.length / AUDIO_RATE_HZ
        ),
    )


def _bin(hz: float) -> int:
    return max(round(hz / BIN_HZ), 0)


def _band(window: Isolated, mode: str) -> tuple[float, float]:
    if mode == "rtty":
        return _two_tones(window)
    if mode not in MODES or not MODES[mode].bandwidth_hz:
        return _plateau(window)
    width = MODES[mode].bandwidth_hz
    return (window.anchor_hz if mode == "cw" else fit_band(window, width)), width


def fit_band(window: Isolated, width_hz: float) -> float:
    """Return the centre of the band of a known width, around the anchor, that holds the signal."""
    width, anchor = min(_bin(width_hz), len(window.modulated) - 1), _bin(window.anchor_hz)
    first = min(max(anchor - width, 0), len(window.modulated) - width)
    # Magnitudes, not powers, so that a part that has faded still counts.
    sums = box_sums(np.sqrt(window.modulated[first : anchor + width + 1]), width)
    level = np.flatnonzero(sums >= sums.max() - 0.02 * np.ptp(sums))
    return float(first + (level[0] + level[-1] + width - 1) / 2) * BIN_HZ


def _two_tones(window: Isolated) -> tuple[float, float]:
    """Find mark and space: the strongest tone near the anchor, and the one that answers it."""
    smooth = np.convolve(window.modulated, np.hanning(13), "same")
    bins = np.arange(len(smooth))
    near = np.abs(bins * BIN_HZ - window.anchor_hz) < RTTY_SHIFTS_HZ[1] / 2
    first = int(np.argmax(smooth * near))
    shift = np.abs(bins - first) * BIN_HZ
    peaks = (smooth >= np.roll(smooth, 1)) & (smooth >= np.roll(smooth, -1))
    second = int(
        np.argmax(smooth * (peaks & (shift > RTTY_SHIFTS_HZ[0]) & (shift < RTTY_SHIFTS_HZ[1])))
    )
    return (first + second) / 2 * BIN_HZ, float(shift[second]) + RTTY_KEYING_HZ


def _plateau(window: Isolated) -> tuple[float, float]:
    """Find the stretch around the anchor that stays well above the floor, on the whole."""
    spectrum, anchor = window.modulated, min(_bin(window.anchor_hz), len(window.modulated) - 1)
    floor = np.percentile(spectrum[_bin(300) : _bin(2700)], 15)
    top = spectrum[max(anchor - 8, 0) : anchor + 9].mean()
    above = np.where(spectrum > max(np.sqrt(top * floor), 0.05 * top), 1, -1)
    low = anchor - int(np.argmax(np.cumsum(above[anchor::-1])))
    high = anchor + int(np.argmax(np.cumsum(above[anchor:])))
    return (low + high) / 2 * BIN_HZ, (high - low + 1) * BIN_HZ


def _noise_density(spectrum: NDArray[np.float32], low: int, high: int) -> float:
    """Estimate the noise in a bin from beside the band, but not from beyond a filter's edge.

    A signal that fills the passband leaves only its weakest part, which overstates the noise.
    """
    wide = (high - low) * BIN_HZ > WIDE_HZ
    first, last = map(_bin, PASSBAND_HZ if wide else (LOWEST_HZ, AUDIO_RATE_HZ / 2))
    below = spectrum[max(low - _bin(FLANK_HZ), first) : low][::-1]
    above = spectrum[high : min(high + _bin(FLANK_HZ), last)]
    beside = np.concatenate([below, above])
    if len(beside) < 16:
        return float(box_sums(spectrum[first:last], 16).min() / 16) + 1e-20
    nearest = min(np.median(side[:16]) for side in (below, above) if len(side))
    return float(np.median(beside[beside >= 0.05 * nearest])) + 1e-20
