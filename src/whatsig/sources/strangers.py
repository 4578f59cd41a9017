"""Made-up signals outside the catalogue, from which the identifier learns to say "unknown"."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from whatsig.catalog import MODES
from whatsig.channel.impairments import phasor
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.sources.waveform import root_raised_cosine

CENTER_HZ = 1600
RSID_BAUD = 11025 / 1024
CATALOGUE_BAUDS = np.array([mode.baud for mode in MODES.values() if mode.baud])
BURST_SHARE = 0.2
"""The share of strangers that take turns with another station."""
PREAMBLE_SHARE = 0.35
RESPEEDS = (1.05, 1.17)
"""More than any clock is out, and less than separates two speeds of a family."""

Baseband = tuple[NDArray[Any], float]
"""Complex samples around 0 Hz, and their width in Hz."""


def stranger(
    length: int, rng: np.random.Generator
) -> tuple[NDArray[np.float32], tuple[float, float]]:
    """Return the audio of a random signal, and the band that it occupies."""
    z, width = KINDS[rng.integers(len(KINDS))](length, rng)
    if rng.random() < BURST_SHARE:
        cycles = np.arange(length) / (AUDIO_RATE_HZ * _log_uniform(rng, 0.4, 4)) + rng.random()
        z = z * uniform_filter1d(np.float32(cycles % 1 < rng.uniform(0.4, 0.9)), 20)
    audio = (z * phasor(np.arange(length) * CENTER_HZ / AUDIO_RATE_HZ)).real
    return audio.astype(np.float32), (CENTER_HZ - width / 2, CENTER_HZ + width / 2)


def wrong_speed(rng: np.random.Generator) -> float:
    """Return a factor by which to speed a known mode up, so that it is no longer that mode."""
    return _log_uniform(rng, *RESPEEDS) ** float(rng.choice([-1, 1]))


def announcement(center_hz: float, rng: np.random.Generator) -> NDArray[np.float32]:
    """Return what may come before a transmission: a pause, and half the time a burst like RSID.

    The burst's tones are random, so that the identifier learns to draw no conclusion from it.
    """
    pause = np.zeros(int(AUDIO_RATE_HZ * rng.uniform(0.1, 1)), np.float32)
    if rng.random() < 0.5:
        return pause
    steps = _hold(rng.integers(-7, 9, 15), RSID_BAUD, int(15 * AUDIO_RATE_HZ / RSID_BAUD))
    return np.concatenate(
        [pause, 0.7 * _modulate(center_hz + RSID_BAUD * steps).real, pause[:4000]]
    )


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _odd_baud(rng: np.random.Generator, low: float, high: float) -> float:
    """Draw a symbol rate that no mode in the catalogue has."""
    while np.abs((baud := _log_uniform(rng, low, high)) / CATALOGUE_BAUDS - 1).min() < 0.03:
        pass
    return baud


def _hold(symbols: NDArray[Any], baud: float, length: int) -> NDArray[Any]:
    return symbols[..., (np.arange(length) * (baud / AUDIO_RATE_HZ)).astype(int)]


def _count(baud: float, length: int) -> int:
    return int(length * baud / AUDIO_RATE_HZ) + 1


def _symbols(order: int, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Random data, at times with a stretch of a short pattern, as in a preamble or idling."""
    symbols = rng.integers(order, size=count)
    if rng.random() < PREAMBLE_SHARE:
        length = int(count * rng.uniform(0.03, 0.4))
        pattern = np.arange(length) % rng.choice([2, 2, 2, 4, 8]) * rng.integers(1, order) % order
        symbols[rng.integers(count - length) :][:length] = pattern
    return symbols


def _modulate(hz: NDArray[Any]) -> NDArray[np.complex64]:
    return phasor(np.cumsum(hz / AUDIO_RATE_HZ, axis=-1))


def _fsk(length: int, rng: np.random.Generator) -> Baseband:
    """Few tones at any speed, or many slower ones. Two slow tones would be RTTY."""
    tones = int(rng.choice([2, 2, 3, 4, 4, 4, 6, 8, 8, 9, 12, 16, 18, 24, 32, 44, 65]))
    slowest, fastest = (140, 2000) if tones == 2 else (1.4, 1800 / tones)
    baud = _odd_baud(rng, slowest, fastest)
    step = min(
        baud * rng.choice([0.5 if tones == 2 else 1, 1, 2, rng.uniform(0.6, 4)]), 2000 / tones
    )
    hz = _hold(_symbols(tones, _count(baud, length), rng) - (tones - 1) / 2, baud, length) * step
    smoothing = 1 + int(rng.uniform(0, 0.4) * AUDIO_RATE_HZ / baud)
    return _modulate(uniform_filter1d(hz, smoothing)), (tones - 1) * step + baud


def _shaped(
    length: int, baud: float, order: int, rolloff: float, rng: np.random.Generator
) -> NDArray[np.complex64]:
    """Return the spectrum of PSK with root-raised-cosine pulses."""
    count = _count(baud, length)
    symbols = scipy.fft.fft(phasor(_symbols(order, count, rng) / order))
    bins, spectrum = np.arange(-count, count), np.zeros(length, np.complex64)
    spectrum[bins] = symbols[bins] * root_raised_cosine(bins / count, rolloff)
    return spectrum


def _psk(length: int, rng: np.random.Generator) -> Baseband:
    """One carrier."""
    baud = rng.choice([_odd_baud(rng, 18, 2400), 1200, 2400], p=[0.7, 0.15, 0.15])
    order = rng.choice([2, 4] if baud == 1200 else [2, 4, 8])
    rolloff = rng.uniform(0.2, min(1, 3000 / baud - 1))
    return scipy.fft.ifft(_shaped(length, baud, order, rolloff, rng)), baud * (1 + rolloff)


def _ofdm(length: int, rng: np.random.Generator) -> Baseband:
    """Many QPSK carriers with a cyclic prefix."""
    size = int(AUDIO_RATE_HZ / _log_uniform(rng, 30, 120))
    carriers = int(rng.uniform(0.06, 0.32) * size)
    symbols = phasor(rng.integers(4, size=(length // size + 1, carriers)) / 4)
    frames = scipy.fft.ifft(
        np.roll(np.pad(symbols, ((0, 0), (0, size - carriers))), -(carriers // 2), 1)
    )
    prefixed = np.hstack([frames[:, -int(size * rng.uniform(0.05, 0.3)) :], frames])
    return prefixed.ravel()[:length], carriers * AUDIO_RATE_HZ / size


def _carriers(length: int, rng: np.random.Generator) -> Baseband:
    """A few PSK carriers side by side, as in PACTOR and the military modems."""
    count = int(_log_uniform(rng, 2, 24))
    baud = _odd_baud(rng, 30, 1600 / count)
    spacing = min(baud * rng.uniform(1.1, 2), 2500 / count)
    order, rolloff = rng.choice([2, 4, 8]), rng.uniform(0.2, 1)
    shifts = (np.arange(count) - (count - 1) / 2) * spacing * length / AUDIO_RATE_HZ
    spectrum = sum(np.roll(_shaped(length, baud, order, rolloff, rng), int(by)) for by in shifts)
    return scipy.fft.ifft(spectrum), (count - 1) * spacing + baud * (1 + rolloff)


def _sweeps(length: int, rng: np.random.Generator) -> Baseband:
    """Chirps, as from radars and LoRa: all alike, or each starting where its data says."""
    width, rate = _log_uniform(rng, 150, 2600), _log_uniform(rng, 1, 60)
    starts = _hold(rng.random(_count(rate, length)), rate, length) * rng.integers(2)
    phase = (np.arange(length) * rate / AUDIO_RATE_HZ + starts) % 1
    return _modulate(rng.choice([-1, 1]) * width * (phase - 0.5)), width


def _notes(length: int, rng: np.random.Generator) -> Baseband:
    """One to three tones at a time, from an uneven scale: selective calls, DTMF and tunes."""
    width, rate = _log_uniform(rng, 300, 2200), _log_uniform(rng, 2, 30)
    scale = width * (np.append([0, 1], rng.random(rng.integers(3, 14))) - 0.5)
    notes = rng.choice(scale, (rng.integers(1, 4), _count(rate, length)))
    sounding = np.arange(length) * rate / AUDIO_RATE_HZ % 1 < rng.choice([0.5, 0.8, 1])
    return _modulate(_hold(notes, rate, length)).sum(axis=0) * sounding, width + rate


def _pulses(length: int, rng: np.random.Generator) -> Baseband:
    """A carrier that is keyed unlike Morse: in a steady rhythm, as by time signals and buzzers."""
    rate = _log_uniform(rng, 0.7, 100)
    duty = _hold(rng.choice(rng.uniform(0.1, 0.9, 2), _count(rate, length)), rate, length)
    keyed = np.arange(length) * rate / AUDIO_RATE_HZ % 1 < duty
    edge = int(AUDIO_RATE_HZ * min(0.005, 0.1 / rate))
    return uniform_filter1d(np.where(keyed, 1.0, rng.choice([0, 0.15])), edge), 20 + 6 * rate


KINDS: list[Callable[[int, np.random.Generator], Baseband]] = [
    *[_fsk] * 7,
    *[_psk] * 3,
    *[_ofdm] * 2,
    *[_carriers] * 2,
    _sweeps,
    _notes,
    _pulses,
]
