"""Impairments of batches of signals. Rows are signals, and each parameter has a value per row.

Complex signals are analytic, sampled at `rate` Hz. Real ones are audio.
"""

from typing import Any

import numpy as np
import scipy.fft
import soxr
from numpy.typing import ArrayLike, NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

Complex = NDArray[np.complex64]
Real = NDArray[np.float32]

FADING_KNOT_SAMPLES = 32
"""Fading gains are drawn this far apart and joined by lines."""


def column(values: ArrayLike) -> Real:
    """Shape one value a row so that it broadcasts along time."""
    return np.asarray(values, np.float32).reshape(-1, 1)


def amplitude(decibels: ArrayLike) -> Real:
    return column(10 ** (column(decibels) / 20))


def power(x: NDArray[Any]) -> Real:
    """Return the mean square of each row, as a column."""
    return column(np.vecdot(x, x).real / x.shape[1])


def white_noise(shape: tuple[int, int], rng: np.random.Generator) -> Complex:
    """Return circular Gaussian noise of unit power."""
    parts = rng.standard_normal((shape[0], 2 * shape[1]), np.float32)
    parts *= np.float32(0.5**0.5)
    return parts.view(np.complex64)


def radians(cycles: NDArray[Any]) -> Real:
    """Return the angle without its whole turns, which single precision could not hold."""
    return (cycles - np.rint(cycles)).astype(np.float32) * np.float32(2 * np.pi)


def phasor(cycles: NDArray[Any]) -> Complex:
    """Return exp(2 pi j cycles)."""
    angle = radians(cycles)
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1).view(np.complex64)[..., 0]


def to_spectrum(audio: Real) -> Complex:
    """Return the positive frequencies: the spectrum of the analytic signal, at half the rate."""
    return scipy.fft.rfft(audio, norm="ortho")[:, :-1]


def to_audio(spectrum: Complex) -> Real:
    return scipy.fft.irfft(spectrum, 2 * spectrum.shape[1], norm="ortho")


def shift(spectrum: Complex, bins: NDArray[Any]) -> Complex:
    """Move each spectrum up by whole bins. What leaves the band is lost, never mirrored."""
    moved, size = np.zeros_like(spectrum), spectrum.shape[1]
    for row, by in enumerate(np.clip(np.rint(bins), -size, size).astype(int)):
        moved[row, max(by, 0) : size + min(by, 0)] = spectrum[row, max(-by, 0) : size - max(by, 0)]
    return moved


def clock_error(audio: Real, ppm: NDArray[Any]) -> Real:
    """Play each row faster by so many parts per million."""
    played = np.zeros_like(audio)
    for row, error in enumerate(ppm):
        resampled = soxr.resample(audio[row], 1 + 1e-6 * error, 1)[: audio.shape[1]]
        played[row, : len(resampled)] = resampled
    return played


def drift(z: Complex, rate: float, hz_per_s: NDArray[Any]) -> Complex:
    """Sweep the frequency linearly. It is unchanged in the middle of the row."""
    time = (np.arange(z.shape[1]) - z.shape[1] / 2) / rate
    return z * phasor(0.5 * hz_per_s[:, None] * time**2)


def stretch(knots: NDArray[Any], step: int, length: int) -> NDArray[Any]:
    """Join values `step` samples apart by straight lines."""
    ramp = np.arange(step, dtype=np.float32) / step
    lines = knots[:, :-1, None] + np.diff(knots)[:, :, None] * ramp
    return lines.reshape(len(knots), lines.shape[1] * step)[:, :length]


def rayleigh_gain(
    length: int, rate: float, spread_hz: NDArray[Any], rng: np.random.Generator
) -> Complex:
    """Return gains of unit mean power with a Gaussian Doppler spectrum.

    The spread is twice that spectrum's standard deviation, as in ITU-R F.1487.
    """
    knots = length // FADING_KNOT_SAMPLES + 2
    period = scipy.fft.next_fast_len(4 * knots)  # far longer than the row, so that nothing repeats
    doppler = scipy.fft.fftfreq(period, FADING_KNOT_SAMPLES / rate).astype(np.float32)
    shape = np.exp(-np.minimum((doppler / column(spread_hz)) ** 2, 40))
    shape /= np.sqrt(power(shape))
    gains = scipy.fft.ifft(white_noise((len(shape), period), rng) * shape, norm="ortho")
    return stretch(gains[:, :knots], FADING_KNOT_SAMPLES, length)


def watterson(
    z: Complex,
    rate: float,
    delay_s: NDArray[Any],
    spread_hz: NDArray[Any],
    second_path_db: NDArray[Any],
    rng: np.random.Generator,
) -> Complex:
    """Add two independently fading paths, a whole number of samples apart, at unit mean power."""
    lags = np.rint(delay_s * rate).astype(int)
    late = np.stack([np.roll(row, lag) for row, lag in zip(z, lags, strict=True)])
    first, second = (rayleigh_gain(z.shape[1], rate, spread_hz, rng) for _ in range(2))
    ratio = amplitude(second_path_db)
    return (first * z + ratio * second * late) / np.sqrt(1 + ratio**2)


def impulses(
    shape: tuple[int, int], rate: float, per_s: NDArray[Any], rng: np.random.Generator
) -> Complex:
    """Return static crashes: Poisson bursts of noise, 0.5 to 50 ms long, of about unit size."""
    crashes = np.zeros(shape, np.complex64)
    for row, count in enumerate(rng.poisson(per_s * shape[1] / rate)):
        for start in rng.integers(shape[1], size=count):
            burst = crashes[row, start : start + 1 + int(rate * 0.0005 * 100 ** rng.random())]
            decay = np.exp(np.linspace(0, -3, len(burst)))
            burst += rng.lognormal(0, 0.7) * decay * white_noise((1, len(burst)), rng)[0]
    return crashes


def pause_noise(z: Complex, rng: np.random.Generator) -> Complex:
    """Return what an FM receiver adds to one signal: noise as loud as it, wherever it is off."""
    off = maximum_filter1d(np.abs(z), 200) < 0.01
    return off * white_noise((1, len(z)), rng)[0] * np.float32(rng.uniform(0.3, 3))


def passband(hz: Real, low_hz: ArrayLike, high_hz: ArrayLike, skirt_hz: ArrayLike) -> Real:
    """Return a filter's gain: 6 dB down at its edges, then 8.7 dB more every `skirt_hz`."""
    outside = np.maximum(column(low_hz) - hz, hz - column(high_hz)) / column(skirt_hz)
    return 1 / (1 + np.exp(np.clip(outside, -20, 20)))


def tilt(hz: Real, db_per_khz: ArrayLike) -> Real:
    """Return the gain of a response that slopes through 1500 Hz."""
    return np.exp(column(db_per_khz) * np.float32(np.log(10) / 20e3) * (hz - 1500))


def ripple(place: Real, size_db: ArrayLike, rng: np.random.Generator) -> Real:
    """Return the gain of an imperfect filter: rounded shoulders, and a few bumps.

    `place` is (rows, frequency), running from -1 to 1 between the filter's edges.
    """
    place = np.clip(place, -1.3, 1.3)
    shape = (
        -column(rng.uniform(0, 3, len(place)))
        * (place - column(rng.normal(0, 0.3, len(place)))) ** 2
    )
    for _ in range(3):
        bumps, phase = column(rng.uniform(1, 12, len(place))), column(rng.uniform(0, 7, len(place)))
        shape += np.cos(bumps * place + phase) / np.sqrt(bumps)
    return np.exp(column(size_db) * np.float32(np.log(10) / 20) * shape)


def overdrive(z: Complex, strength: ArrayLike) -> Complex:
    """Flatten the envelope, as an overdriven transmitter does: wholly at strength 1."""
    squeezed = z * (z.real**2 + z.imag**2 + np.float32(1e-3)) ** (-column(strength) / 2)
    return squeezed / np.sqrt(power(squeezed) + np.float32(1e-20))


def room(
    size: int, rate: float, decay_s: ArrayLike, echo_db: ArrayLike, rng: np.random.Generator
) -> Complex:
    """Return the frequency response from a loudspeaker to a microphone, at unit mean power.

    The echoes fall by 60 dB in `decay_s`, and together lie `echo_db` above the direct sound.
    """
    time = np.arange(min(size, int(rate / 2)), dtype=np.float32) / np.float32(rate)
    echoes = white_noise((len(column(decay_s)), len(time)), rng) * np.exp(
        -6.9 * time / column(decay_s)
    )
    echoes *= amplitude(echo_db) / np.sqrt(len(time) * power(echoes))
    return (1 + scipy.fft.fft(echoes, size)) / np.sqrt(1 + amplitude(echo_db) ** 2)


def agc(audio: Real, rate: float, hang_s: NDArray[Any], strength: NDArray[Any]) -> Real:
    """Even out the level: at once when it rises, and after `hang_s` when it falls.

    A strength of 1 holds the peaks constant; 0 changes nothing.
    """
    step = 32
    peaks = np.maximum.reduceat(np.abs(audio), np.arange(0, audio.shape[1], step), axis=1)
    for row, hang in enumerate(np.maximum(hang_s * rate / step, 3).astype(int)):
        held = maximum_filter1d(peaks[row], hang, origin=(hang - 1) // 2)
        released = uniform_filter1d(held, hang, origin=(hang - 1) // 2)
        peaks[row] = np.maximum(np.maximum(held, released), 0.03 * held.max() + 1e-20)
    gain = np.pad(peaks ** -column(strength), ((0, 0), (0, 1)), "edge")
    return audio * stretch(gain, step, audio.shape[1])


def pumping(
    length: int, rate: float, per_s: NDArray[Any], depth_db: ArrayLike, rng: np.random.Generator
) -> Real:
    """Return the gain of an AGC that a keyed signal outside the passband turns down and up."""
    step = 32
    flips = rng.random((len(per_s), length // step + 2)) < column(per_s) * step / rate
    keyed = uniform_filter1d(flips.cumsum(axis=1, dtype=np.float32) % 2, int(300 ** rng.random()))
    return stretch(10 ** (keyed * column(depth_db) / -20), step, length)


def hum(shape: tuple[int, int], rate: float, rng: np.random.Generator) -> Real:
    """Return mains hum of unit power: 50 or 60 Hz, with harmonics that fall off fast or slowly."""
    rows, order, period = shape[0], np.arange(1, 41), 1024
    sizes = rng.lognormal(0, 0.7, (rows, 40)) * order ** -rng.uniform(0.3, 2.5, (rows, 1))
    sizes[:, 1::2] *= rng.choice([0.1, 1, 3], (rows, 1))
    lines = np.pad(sizes * phasor(rng.random((rows, 40))), ((0, 0), (1, 0)))
    cycle = scipy.fft.irfft(lines, period).astype(np.float32)
    hz = rng.choice([50, 60], (rows, 1)) + rng.normal(0, 0.03, (rows, 1))
    places = (np.arange(shape[1]) * (hz * period / rate)).astype(int) % period
    return np.take_along_axis(cycle / np.sqrt(power(cycle)), places, axis=1)


def clip(audio: Real, crest_db: NDArray[Any]) -> Real:
    """Cut off whatever exceeds each row's RMS by more than `crest_db`."""
    limit = np.sqrt(power(audio)) * amplitude(crest_db)
    return np.clip(audio, -limit, limit)
