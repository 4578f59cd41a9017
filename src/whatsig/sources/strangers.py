"""Made-up signals outside the catalogue, from which the identifier learns to say "unknown"."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from whatsig.channel.impairments import phasor, white_noise
from whatsig.recordings import AUDIO_RATE_HZ

CENTER_HZ = 1600
RSID_BAUD = 11025 / 1024
CATALOGUE_BAUDS = np.array([31.25, 62.5, 125, 250, 500, 800, 1000, 1200])

Baseband = tuple[NDArray[Any], float]
"""Complex samples around 0 Hz, and their width in Hz."""


def stranger(
    length: int, rng: np.random.Generator
) -> tuple[NDArray[np.float32], tuple[float, float]]:
    """Return the audio of a random signal, and the band that it occupies."""
    z, width = KINDS[rng.integers(len(KINDS))](length, rng)
    audio = (z * phasor(np.arange(length) * CENTER_HZ / AUDIO_RATE_HZ)).real
    return audio.astype(np.float32), (CENTER_HZ - width / 2, CENTER_HZ + width / 2)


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
    """Draw a symbol rate that no PSK mode, and no Olivia, has."""
    while np.abs((baud := _log_uniform(rng, low, high)) / CATALOGUE_BAUDS - 1).min() < 0.1:
        pass
    return baud


def _hold(symbols: NDArray[Any], baud: float, length: int) -> NDArray[Any]:
    return symbols[..., (np.arange(length) * (baud / AUDIO_RATE_HZ)).astype(int)]


def _count(baud: float, length: int) -> int:
    return int(length * baud / AUDIO_RATE_HZ) + 1


def _modulate(hz: NDArray[Any]) -> NDArray[np.complex64]:
    return phasor(np.cumsum(hz / AUDIO_RATE_HZ))


def _fsk(length: int, rng: np.random.Generator) -> Baseband:
    """Few tones at any speed, or many slow ones. Two slow tones would be RTTY."""
    tones = int(rng.choice([2, 3, 4, 4, 6, 8, 8, 9, 65]))
    slowest, fastest = {2: (180, 1300), 65: (1.5, 12)}.get(tones, (1.4, 1200 / tones))
    baud = _odd_baud(rng, slowest, fastest)
    step = min(baud * rng.choice([1, 1, rng.uniform(0.6, 3)]), 2000 / tones)
    hz = (
        _hold(rng.integers(tones, size=_count(baud, length)) - (tones - 1) / 2, baud, length) * step
    )
    smoothing = 1 + int(rng.uniform(0, 0.4) * AUDIO_RATE_HZ / baud)
    return _modulate(uniform_filter1d(hz, smoothing)), (tones - 1) * step + baud


def _psk(length: int, rng: np.random.Generator) -> Baseband:
    """One carrier, with root-raised-cosine pulses."""
    baud = rng.choice([_odd_baud(rng, 18, 2400), 1200, 2400], p=[0.7, 0.15, 0.15])
    order = rng.choice([2, 4] if baud == 1200 else [2, 4, 8])
    count, rolloff = _count(baud, length), rng.uniform(0.2, min(1, 3000 / baud - 1))
    symbols = scipy.fft.fft(phasor(rng.integers(order, size=count) / order))
    bins = np.rint(scipy.fft.fftfreq(length) * length).astype(int)
    edge = np.clip((np.abs(bins) / count - (1 - rolloff) / 2) / rolloff, 0, 1)
    return scipy.fft.ifft(symbols[bins % count] * np.cos(np.pi / 2 * edge)), baud * (1 + rolloff)


def _ofdm(length: int, rng: np.random.Generator) -> Baseband:
    """Many QPSK carriers with a cyclic prefix."""
    size = int(AUDIO_RATE_HZ / _log_uniform(rng, 36, 120))
    carriers = int(rng.uniform(0.06, 0.32) * size)
    symbols = phasor(rng.integers(4, size=(length // size + 1, carriers)) / 4)
    frames = scipy.fft.ifft(
        np.roll(np.pad(symbols, ((0, 0), (0, size - carriers))), -(carriers // 2), 1)
    )
    prefixed = np.hstack([frames[:, -int(size * rng.uniform(0.05, 0.3)) :], frames])
    return prefixed.ravel()[:length], carriers * AUDIO_RATE_HZ / size


def _picture(length: int, rng: np.random.Generator) -> Baseband:
    """Brightness as frequency, line by line, as in slow-scan television and fax."""
    line = int(AUDIO_RATE_HZ * rng.uniform(0.06, 0.6))
    patches = rng.integers(3, 80)
    levels = rng.uniform(-0.3, 1.3, patches) + rng.normal(
        0, 0.1, (length // line + 1, patches)
    ).cumsum(0)
    rows = np.clip(levels, 0, 1)[:, np.arange(line) * patches // line]
    hz = 800 * uniform_filter1d(rows, rng.integers(2, 40), axis=1) - 300
    hz[:, : int(line * rng.uniform(0.01, 0.06))] = rng.choice([-600, -300])
    return _modulate(hz.ravel()[:length]), 1200


def _voice(length: int, rng: np.random.Generator) -> Baseband:
    """Syllables: harmonics of a wandering pitch, or hiss, through moving formants."""
    frames, size = length // 256 + 1, 256
    wander = uniform_filter1d(rng.normal(0, 1, (4, frames)), 7, axis=1)
    pitch = _log_uniform(rng, 85, 260) * np.exp(
        0.3 * np.interp(np.arange(length) / size, range(frames), wander[0])
    )
    pulses = np.diff(np.floor(np.cumsum(pitch / AUDIO_RATE_HZ)), prepend=0)
    source = pulses + rng.uniform(0.005, 0.06) * white_noise((1, length), rng)[0]
    speech = np.zeros(length, np.complex64)
    spectrum, hz = scipy.fft.fft(source), scipy.fft.fftfreq(length, 1 / AUDIO_RATE_HZ)
    for low, high, loudness in ((300, 500, 1), (500, 900, 1), (900, 1600, 0.5), (1600, 2800, 0.25)):
        swell = np.exp(2 * wander[1] + 2 * uniform_filter1d(rng.normal(0, 1, frames), 5))
        gain = np.interp(np.arange(length) / size, range(frames), swell * (wander[2] > -0.25))
        speech += loudness * gain * scipy.fft.ifft(spectrum * ((low < hz) & (hz <= high)))
    return speech * phasor(-np.arange(length) * CENTER_HZ / AUDIO_RATE_HZ), 2500


KINDS: list[Callable[[int, np.random.Generator], Baseband]] = [
    *[_fsk] * 4,
    *[_psk] * 2,
    _ofdm,
    _picture,
    _voice,
]
