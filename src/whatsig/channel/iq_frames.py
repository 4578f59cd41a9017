"""Impairments of short complex frames, (N, L), over which a channel has no time to change."""

from typing import Any

import numpy as np
import scipy.fft
from numpy.random import Generator
from numpy.typing import NDArray

from whatsig.channel.impairments import Complex, amplitude, column, phasor, white_noise


def multipath(x: Complex, delays: NDArray[Any], gains: NDArray[Any]) -> Complex:
    """Sum delayed copies. `delays`, in samples, and `gains` are (N, paths). Delays wrap around."""
    cycles = scipy.fft.fftfreq(x.shape[1]).astype(np.float32)
    paths = zip(delays.T, gains.T.astype(np.complex64), strict=True)
    response = sum(gain[:, None] * phasor(-column(delay) * cycles) for delay, gain in paths)
    return scipy.fft.ifft(scipy.fft.fft(x) * response)


def offset_carrier(x: Complex, cycles_per_sample: NDArray[Any], rng: Generator) -> Complex:
    """Shift each frame in frequency, from a random phase."""
    return x * phasor(cycles_per_sample[:, None] * np.arange(x.shape[1]) + rng.random((len(x), 1)))


def iq_imbalance(x: Complex, gain_db: NDArray[Any], skew_radians: NDArray[Any]) -> Complex:
    """Give each frame's Q branch another gain than I's, and turn it away from the right angle."""
    q_axis = amplitude(gain_db) * phasor(0.25 + column(skew_radians) / (2 * np.pi))
    return np.add(x.real, x.imag * q_axis, dtype=np.complex64)


def amplify(x: Complex, drive: NDArray[Any], am_to_pm_radians: NDArray[Any]) -> Complex:
    """Rapp's amplifier of smoothness 2, saturating at 1 / `drive`. Its phase follows the power."""
    power = np.square(x.real) + np.square(x.imag)
    compression = (1 + np.square(power * column(drive) ** 2)) ** -0.25
    return x * compression * phasor(column(am_to_pm_radians) / (2 * np.pi) * power)


def phase_noise(x: Complex, linewidth: NDArray[Any], rng: Generator) -> Complex:
    """Add a free-running oscillator's random walk. `linewidth` is a share of the sample rate."""
    steps = np.sqrt(column(linewidth) / (2 * np.pi)) * rng.standard_normal(x.shape, np.float32)
    return x * phasor(np.cumsum(steps, axis=1))


def add_noise(x: Complex, snr_db: NDArray[Any], rng: Generator) -> Complex:
    """Add white noise that is `snr_db` below unit power, over the whole sampled band."""
    return x + amplitude(-snr_db) * white_noise((len(x), x.shape[1]), rng)
