"""A batched, seeded generator of RadioML2016.10a's eleven modulations."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.fft
from numpy.random import Generator
from numpy.typing import NDArray

from whatsig.channel import iq_frames as channel
from whatsig.channel.impairments import Complex, phasor, power, white_noise
from whatsig.datasets.store import Metadata
from whatsig.params.iq_sources import Modulations
from whatsig.sources.iq.source import CHUNK_SAMPLES, Source
from whatsig.sources.waveform import root_raised_cosine

RATE_HZ, SAMPLES_PER_SYMBOL, ROLL_OFF = 200e3, 8, 0.35
MARGIN = 32
"""Samples made before and after each frame, because filtering by FFT wraps around."""
PATH_DELAYS, PATH_GAINS, RICE_FACTOR = (0.0, 0.9, 1.7), (1.0, 0.8, 0.3), 4.0
CARRIER_ERROR_HZ, FM_DEVIATION_HZ = 500.0, 75e3


def _symbol_train(symbols: NDArray[Any], response: NDArray[Any]) -> Complex:
    """Send one impulse a symbol through a filter, given as its response at the FFT's bins."""
    spectrum = np.tile(scipy.fft.fft(symbols.astype(np.complex64)), SAMPLES_PER_SYMBOL)
    return scipy.fft.ifft(spectrum * response.astype(np.complex64))


def linear(points: NDArray[Any], count: int, length: int, rng: Generator) -> Complex:
    """Random points of a constellation, as root-raised-cosine pulses."""
    symbols = rng.choice(points, (count, length // SAMPLES_PER_SYMBOL))
    bauds = scipy.fft.fftfreq(length, 1 / SAMPLES_PER_SYMBOL)
    response = SAMPLES_PER_SYMBOL * root_raised_cosine(bauds, ROLL_OFF)
    return _symbol_train(symbols, response / np.sqrt(np.mean(np.abs(points) ** 2)))


def fsk(index: float, bt: float, count: int, length: int, rng: Generator) -> Complex:
    """Binary continuous-phase FSK. `bt` is the Gaussian filter's bandwidth-time product."""
    cycles = scipy.fft.fftfreq(length, 1 / SAMPLES_PER_SYMBOL)
    response = scipy.fft.fft(np.ones(SAMPLES_PER_SYMBOL), length) * 0.5 ** ((cycles / bt) ** 2 / 2)
    bits = rng.choice([-1, 1], (count, length // SAMPLES_PER_SYMBOL))
    frequency = _symbol_train(bits, response).real
    return phasor(index / 2 / SAMPLES_PER_SYMBOL * np.cumsum(frequency, axis=1))


def _voice(count: int, length: int, rng: Generator) -> Complex:
    """An analytic stand-in for an instant of speech: three formants, at levels 30 dB apart."""
    time = np.arange(length, dtype=np.float32) / RATE_HZ
    hz = rng.uniform([200, 800, 2200], [800, 2200, 3400], (count, 3))
    level = 10 ** rng.uniform(-1.7, -0.2, (count, 1)) * rng.uniform(0, [1, 0.4, 0.2], (count, 3))
    tones = phasor(hz[..., None].astype(np.float32) * time)
    weights = level * np.exp(2j * np.pi * rng.random((count, 3)))
    return np.einsum("nk,nkt->nt", weights.astype(np.complex64), tones)


def wbfm(count: int, length: int, rng: Generator) -> Complex:
    return phasor(FM_DEVIATION_HZ / RATE_HZ * np.cumsum(_voice(count, length, rng).real, axis=1))


def am_dsb(count: int, length: int, rng: Generator) -> Complex:
    return (1 + _voice(count, length, rng).real).astype(np.complex64)


def am_ssb(count: int, length: int, rng: Generator) -> Complex:
    """The upper sideband with its carrier, as RadioML's generator meant it."""
    return 1 + _voice(count, length, rng)


def _levels(count: int) -> NDArray[np.int64]:
    return np.arange(1 - count, count, 2)


def _square(side: int) -> NDArray[np.complex128]:
    return np.add.outer(_levels(side), 1j * _levels(side)).ravel()


MODULATORS: dict[str, Callable[[int, int, Generator], Complex]] = {
    "8PSK": partial(linear, 1j ** (np.arange(8) / 2)),
    "AM-DSB": am_dsb,
    "AM-SSB": am_ssb,
    "BPSK": partial(linear, _levels(2)),
    "CPFSK": partial(fsk, 0.5, np.inf),
    "GFSK": partial(fsk, 0.25, 0.35),
    "PAM4": partial(linear, _levels(4)),
    "QAM16": partial(linear, _square(4)),
    "QAM64": partial(linear, _square(8)),
    "QPSK": partial(linear, _square(2)),
    "WBFM": wbfm,
}


def impaired_frames(name: str, snr_db: NDArray[Any], length: int, rng: Generator) -> Complex:
    """Return one frame for each SNR, with its own timing, Rician multipath, carrier and noise.

    The signal has unit power after the fading, so each frame has exactly its SNR.
    """
    count, paths = len(snr_db), len(PATH_DELAYS)
    symbols = scipy.fft.next_fast_len(-(-(length + 2 * MARGIN) // SAMPLES_PER_SYMBOL))
    x = MODULATORS[name](count, symbols * SAMPLES_PER_SYMBOL, rng)
    gains = PATH_GAINS * white_noise((count, paths), rng)
    gains[:, 0] += np.sqrt(RICE_FACTOR)
    delays = PATH_DELAYS + rng.uniform(0, SAMPLES_PER_SYMBOL, (count, 1))
    x = channel.multipath(x, delays, gains)[:, MARGIN : MARGIN + length]
    x /= np.sqrt(power(x))
    x = channel.offset_carrier(x, rng.uniform(-1, 1, count) * CARRIER_ERROR_HZ / RATE_HZ, rng)
    return channel.add_noise(x, snr_db, rng)


def generate(params: Modulations) -> Source:
    snr_db = np.repeat(params.snrs_db, params.frames)
    step = max(1, CHUNK_SAMPLES // 4 // params.frame_length)

    def chunks() -> Iterator[Complex]:
        for label, name in enumerate(MODULATORS):
            for start in range(0, len(snr_db), step):
                rng = np.random.default_rng([params.seed, label, start])
                yield impaired_frames(name, snr_db[start : start + step], params.frame_length, rng)

    return Source(
        Metadata(classes=list(MODULATORS), origin="simulated", sample_rate_hz=RATE_HZ),
        chunks(),
        y=np.repeat(np.arange(len(MODULATORS)), len(snr_db)),
        snr_db=np.tile(snr_db, len(MODULATORS)),
    )
