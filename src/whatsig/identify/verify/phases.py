"""Demodulate differential PSK whose pulse is a raised cosine two symbols long."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from whatsig.identify.isolate import WINDOW, Isolated, from_spectrum
from whatsig.identify.measure import fit_band
from whatsig.identify.verify.evidence import TINY, Soft
from whatsig.recordings import AUDIO_RATE_HZ

SPACING = 1.4
"""Of several carriers, in multiples of the symbol rate."""
CLOCK_ERROR = 2e-3
CLOCK_LINE = 0.09
"""The line at the symbol rate in a clean signal's power, as a share of the mean."""
WEAK = 0.6
STRAY = np.float32(5e-4)
"""The likelihood that any step keeps, beside the likeliest."""


def chances(window: Isolated, baud: float, count: int, carriers: int = 1) -> Soft:
    """Return (sideband, step, symbol): the chance of each step of phase, anticlockwise from none.

    Carriers take turns, from the lowest. Tuning is only known modulo `baud / count`, so all steps
    may be off by the same whole number. One carrier of BPSK reads the same in both sidebands,
    so it has only one.
    """
    symbols, rhythm = _symbols(window, baud, carriers)
    # From one symbol to the next the power changes by noise and echoes, but hardly by fading.
    change = np.diff(np.abs(symbols) ** 2, axis=0).ravel()
    signal = math.sqrt(max(1 - float(change @ change) / len(change) / 2, 0.01))
    if signal < WEAK:  # That is then mostly chance, and the symbol clock's strength says more.
        signal = min(max(rhythm, 0.05), WEAK)
    noise = max(1 - signal, 0.004)
    # The equaliser leaves noise that alternates, which would pass for reversals.
    symbols[1:-1] += np.float32(noise / 12) * (symbols[2:] + symbols[:-2])
    turns = (symbols[1:] * symbols[:-1].conj()).ravel()
    # Where noise hides the constellation, the signal's middle is the better guess of its tuning.
    folded = np.sum(turns**count / (np.abs(turns) ** (count - 1) + TINY))
    offset = np.angle(folded + 2 * math.sqrt(len(turns))) / count
    angles = offset + 2 * np.pi * np.arange(count) / count
    gain = 2 * signal / (noise * (noise + 2 * signal))
    axes = (gain * np.stack([np.cos(angles), np.sin(angles)], axis=1)).astype(np.float32)
    fits = axes @ turns.view(np.float32).reshape(-1, 2).T
    likelihoods = np.exp(np.maximum(fits - fits.max(axis=0), -20)) + STRAY
    normal = likelihoods / likelihoods.sum(axis=0)
    if count == 2 and carriers == 1:
        return normal[None]
    mirrored = normal[-np.arange(count)].reshape(count, -1, carriers)[:, :, ::-1]
    return np.stack([normal, mirrored.reshape(count, -1)])


def _symbols(window: Isolated, baud: float, carriers: int) -> tuple[NDArray[np.complex64], float]:
    """Return (symbol, carrier) at unit power, and the signal's share of that by its clock."""
    whole = baud * WINDOW / AUDIO_RATE_HZ
    size = min(1 << math.ceil(math.log2(4 * whole - 1)), WINDOW // 2)
    offsets = (np.arange(carriers) - (carriers - 1) / 2) * SPACING * baud
    if carriers > 1:
        offsets += fit_band(window, carriers * SPACING * baud) - window.anchor_hz
    spectra = np.stack([window.bins(size, hz) for hz in offsets])
    z = from_spectrum(spectra * _filter(size, whole))[:, : size * window.length // WINDOW]
    # The power dips between symbols, so its spectrum has a line at the symbol rate.
    lines = np.fft.rfft((np.abs(z) ** 2).sum(axis=0), 2 * size, norm="ortho")
    reach, nominal = int(2 * whole * CLOCK_ERROR), round(2 * whole)
    strengths = np.abs(lines[nominal - reach : nominal + reach + 1])
    strengths[reach] *= 1.3
    line = nominal - reach + int(strengths.argmax())
    period = 2 * size / line
    times = np.arange(-np.angle(lines[line]) / (2 * np.pi) % 1 * period, z.shape[1] - 1, period)
    times = times[times < z.shape[1] - 1]  # Rounding can take a range of floats past its end.
    before = times.astype(np.intp)
    early, late = z.take(before, axis=1), z.take(before + 1, axis=1)
    symbols = (early + (times - before).astype(np.float32) * (late - early)).T
    rhythm = float(np.abs(lines[line]) / (lines[0].real + TINY)) / CLOCK_LINE
    return symbols / (np.sqrt(np.mean(np.abs(symbols) ** 2)) + TINY), rhythm


@cache
def _filter(size: int, symbols: float) -> Soft:
    """Return the matched filter's response, equalised so that symbols do not overlap."""
    cycles = np.fft.fftfreq(size, symbols / size)
    matched = np.sinc(2 * cycles) + (np.sinc(2 * cycles - 1) + np.sinc(2 * cycles + 1)) / 2
    return (matched / (1 + np.cos(2 * np.pi * cycles) / 3)).astype(np.float32)
