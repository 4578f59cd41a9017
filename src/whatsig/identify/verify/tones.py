"""Demodulate one tone at a time, on a grid whose step is the symbol rate."""

import math
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from whatsig.identify.isolate import WINDOW, Isolated, from_spectrum
from whatsig.identify.measure import fit_band
from whatsig.identify.verify.evidence import TINY, Nats, Soft
from whatsig.recordings import AUDIO_RATE_HZ

STEPS = 4
"""Timing is tried in quarters of a symbol, and tuning in quarters of a step."""
DRIFT_HZ_PER_S = 2.5
STEADY = 1.25
"""How much better a drifting signal must fit than a steady one."""
LINE = 8.0
"""A bin this far above the root mean square holds a carrier."""
STRAY = np.float32(5e-4)
"""The likelihood that any tone keeps, beside the strongest."""

_TURN = np.exp(2j * np.pi * np.arange(STEPS) / STEPS)


class Grid:
    """The band of a signal that spans some steps, with spare ones to each side."""

    def __init__(self, window: Isolated, baud: float, span: int, shaped: bool = False) -> None:
        """A `shaped` tone is a raised cosine two symbols long; otherwise it is keyed abruptly."""
        symbols = baud * window.length / AUDIO_RATE_HZ
        wanted = span + 2 * (2 + span // 17 + min(int(3 * span / symbols), span // 3))
        # Multiples of 20 make quick transforms of the rates that come from 11025 Hz, too.
        self._symbol = min(math.ceil(wanted / 20) * 20, int(AUDIO_RATE_HZ / 2 / baud) // 4 * 4)
        self._steps = min(wanted, self._symbol)
        size = 2 * round(self._symbol * baud * WINDOW / AUDIO_RATE_HZ / 2)
        bins = window.bins(size, fit_band(window, span * baud) - window.anchor_hz)
        z = from_spectrum(_without_carriers(bins) if shaped else bins)
        z = z[: size * window.length // WINDOW]
        self._drifts = int(STEPS * min(DRIFT_HZ_PER_S * symbols / baud**2, symbols / 4))
        self._pulse, self._transform = _filters(self._symbol, self._steps, shaped)
        # Silence on both sides lets a symbol that the window cuts short count too.
        silence = np.zeros(self._symbol * 2 // 3, np.complex64)
        self._frames = sliding_window_view(np.concatenate([silence, z, silence]), len(self._pulse))

    def likelihoods(self, probes: int) -> Soft:
        """Return (step, symbol), the likeliest being about 1. So many symbols set the timing."""
        start, tuning = self._synchronise(probes)
        turns = np.arange(len(self._pulse)) * (-2j * np.pi * tuning / self._symbol)
        frames = self._frames[start :: self._symbol] * np.exp(turns).astype(np.complex64)
        power = np.abs(self._transform @ frames.T) ** 2
        strongest = power.max(axis=0)
        others = (power.sum(axis=0) - strongest) / np.float32(self._steps - 1)
        noise = others.mean() + 1e-4 * strongest.mean() + TINY
        by_chance = math.log(self._steps) + 0.6
        by_chance *= (self._steps - 1) / (self._steps - by_chance)
        snr = math.sqrt(max(float(strongest.mean() / noise) ** 2 - by_chance**2, 0.25))
        power -= strongest
        power *= np.float32(snr / (1 + snr)) / np.maximum(noise, 0.7 * others)
        return np.exp(np.maximum(power, -20)) + STRAY

    def _synchronise(self, probes: int) -> tuple[int, NDArray[np.float64]]:
        """Return the first sample, and the offset in steps, at which single tones stand out.

        The offset is a column with a row for each symbol if the signal drifts, or else one row.
        """
        symbol, reach = self._symbol, self._steps // 2 * STEPS
        count = max(len(self._frames) // symbol, 1)
        chosen = np.arange(min(probes, count)) * count // min(probes, count)
        starts = np.arange(STEPS)[:, None] * (symbol // STEPS) + chosen * symbol
        frames = self._frames[np.minimum(starts, len(self._frames) - 1)] * self._pulse
        power = np.abs(np.fft.fft(frames, STEPS * symbol, norm="ortho")) ** 2
        peaks = ((power * power) @ _comb(STEPS * symbol, reach)).astype(np.float64)
        turns = peaks.sum(axis=0) @ _TURN
        slopes = np.arange(-self._drifts, self._drifts + 1) / (STEPS * count)
        offsets = np.exp(-2j * np.pi * np.outer(slopes, chosen)) @ turns
        best = np.argmax(np.abs(offsets) * np.where(slopes, 1, STEADY))
        tunings = np.angle(offsets[best]) / (2 * np.pi) + slopes[best] * np.arange(count + 2)
        near = 1 + np.cos(2 * np.pi * (tunings[chosen, None] - np.arange(STEPS) / STEPS))
        timing = np.angle(np.tensordot(peaks, near) @ _TURN)
        start = min(round(timing / (2 * np.pi) * symbol) % symbol, len(self._frames) - 1)
        return start, tunings[: len(self._frames[start::symbol]) if slopes[best] else 1, None]


def _without_carriers(bins: NDArray[np.complex64]) -> NDArray[np.complex64]:
    """Turn down spectral lines, of which tones that each start at a new phase have none."""
    size = np.abs(bins)
    return bins * (size <= LINE * math.sqrt(size @ size / len(size)))


@cache
def _comb(bins: int, reach: int) -> Soft:
    """Return (bin, tuning), which sums the bins of each tuning that lie within reach of 0 Hz."""
    index = (np.arange(bins)[:, None] + bins // 2) % bins - bins // 2
    return ((index % STEPS == np.arange(STEPS)) & (np.abs(index) <= reach)).astype(np.float32)


@cache
def _filters(symbol: int, steps: int, shaped: bool) -> tuple[Soft, NDArray[np.complex64]]:
    """Return the pulse, and (step, sample): the matched filter of each step."""
    pulse = np.hanning(2 * symbol + 2)[1:-1] if shaped else np.ones(symbol)
    cycles = np.outer(np.arange(steps) - steps // 2, np.arange(len(pulse))) / symbol
    return pulse.astype(np.float32), (pulse * np.exp(-2j * np.pi * cycles)).astype(np.complex64)


def placings(likelihoods: Soft, tones: int, spacing: int = 1) -> Nats:
    """Return the log-likelihood of a set of tones, for each step at which it might begin."""
    return np.log(_combs(len(likelihoods), tones, spacing) @ likelihoods).sum(axis=1, dtype=float)


@cache
def _combs(steps: int, tones: int, spacing: int) -> Soft:
    firsts = np.arange(steps - (tones - 1) * spacing)[:, None]
    combs = np.zeros((len(firsts), steps), np.float32)
    combs[firsts, firsts + spacing * np.arange(tones)] = 1 / tones
    return combs


def likeliest(scores: Nats, most: int) -> list[int]:
    """Return the placings that are worth a look, the best first."""
    order = np.argsort(-scores)[:most]
    return order[scores[order] > scores.max() - 12].tolist()


def chances(likelihoods: Soft, first: int, tones: int, spacing: int = 1) -> Soft:
    """Return (sideband, tone, symbol), which sums to one over the tones."""
    band = likelihoods[first : first + tones * spacing : spacing]
    band = band / band.sum(axis=0)
    return np.stack([band, band[::-1]])
