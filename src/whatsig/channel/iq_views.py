"""Augmentations of I/Q frames. Each maps a batch (N, 2, L) to a new one, frame by frame."""

from collections.abc import Callable

import numpy as np
import scipy.fft
from numpy.random import Generator
from numpy.typing import NDArray

from whatsig.params.iq import Augmentation, Policy

Frames = NDArray[np.float32]


def weak_view(x: Frames, policy: Policy, rng: Generator) -> Frames:
    """Scale every value by its own Rayleigh gain, and add noise."""
    rayleigh = np.sqrt(2 * rng.standard_exponential(x.shape, np.float32))
    noise = rng.standard_normal(x.shape, np.float32)
    return x * (1 + policy.weak_gain * rayleigh) + policy.weak_noise * noise


def strong_view(x: Frames, policy: Policy, rng: Generator) -> Frames:
    """Cut each frame into a random number of segments, shuffle them, and delay it circularly."""
    count, _, length = x.shape
    cuts = rng.integers(1, length, (count, policy.strong_segments - 1))
    segments = rng.integers(1, policy.strong_segments + 1, (count, 1))
    cuts[np.arange(1, policy.strong_segments) >= segments] = length
    segment = (np.arange(length) >= cuts[:, :, None]).sum(axis=1)
    place = np.take_along_axis(rng.random((count, policy.strong_segments)), segment, axis=1)
    shuffled = np.take_along_axis(x, place.argsort(kind="stable")[:, None], axis=2)
    delay = np.exp(-2j * np.pi * policy.strong_delay * scipy.fft.rfftfreq(length))
    return scipy.fft.irfft(scipy.fft.rfft(shuffled) * delay.astype(np.complex64), length)


def quarter_turns(x: Frames, turns: NDArray[np.int64]) -> Frames:
    """Multiply each frame by j to the power of its number of turns."""
    cos = np.array([1, 0, -1, 0], np.float32)[turns % 4, None]
    sin = np.array([0, 1, 0, -1], np.float32)[turns % 4, None]
    return np.stack([cos * x[:, 0] - sin * x[:, 1], sin * x[:, 0] + cos * x[:, 1]], axis=1)


def rotation(x: Frames, rng: Generator) -> Frames:
    """Turn by 90 degrees, either way."""
    return quarter_turns(x, rng.choice([1, 3], len(x)))


def inversion(x: Frames, rng: Generator) -> Frames:
    """Reverse time in both rows (half of the frames), or in one."""
    rows = np.array([[True, True], [True, True], [True, False], [False, True]])
    return np.where(rng.choice(rows, len(x))[:, :, None], x[:, :, ::-1], x)


def dropout(x: Frames, rng: Generator) -> Frames:
    """Zero 10 to 30 % of the values, at random places."""
    return x * (rng.random(x.shape, np.float32) >= rng.uniform(0.1, 0.3, (len(x), 1, 1)))


def time_warp(x: Frames, rng: Generator) -> Frames:
    """Upsample a stretch twofold, then drop samples at random until the length is restored."""
    count, _, length = x.shape
    edged = np.pad(x, [(0, 0), (0, 0), (1, 2)], "edge")
    cubic = (9 * (edged[..., 1:-2] + edged[..., 2:-1]) - edged[..., :-3] - edged[..., 3:]) / 16
    doubled = np.stack([x, cubic], axis=-1).reshape(count, 2, 2 * length)
    span = rng.integers(length // 10, length // 2, (count, 1))
    offset = np.arange(length) - rng.integers(length - span)
    lots = rng.random((count, 2 * length))
    lots[:, 1::2][(offset < 0) | (offset >= span)] = np.inf
    kept = np.sort(lots.argpartition(length - 1)[:, :length])
    return np.take_along_axis(doubled, kept[:, None], axis=2)


def weakest_snr_db(x: Frames) -> float:
    """Estimate the SNR, over the whole band, that a tenth of some frames fall below.

    The floor is read from a periodogram's lower quartile, so a signal that fills the band
    passes for noise.
    """
    window = np.hanning(x.shape[2])
    power = np.square(np.abs(scipy.fft.fft((x[:, 0] + 1j * x[:, 1]) * window)))
    floor = np.quantile(power, 0.25, axis=1) / -np.log(0.75) / (power.mean(axis=1) + 1e-12)
    noise = np.clip(np.quantile(floor, 0.9), 0.01, 0.95)
    return float(10 * np.log10((1 - noise) / noise))


def noisy_view(x: Frames, weakest_db: float, rng: Generator) -> Frames:
    """Add noise to frames of unit power, from `weakest_db` to 28 dB less, and keep that power."""
    noise = 10 ** (-(weakest_db + 28 * rng.random((len(x), 1, 1), np.float32)) / 10)
    view = x + np.sqrt(noise / 2) * rng.standard_normal(x.shape, np.float32)
    scaled: Frames = view / np.sqrt(2 * np.square(view).mean(axis=(1, 2), keepdims=True))
    return scaled


AUGMENTATIONS: dict[Augmentation, Callable[[Frames, Generator], Frames]] = {
    "time-warp": time_warp,
    "rotation": rotation,
    "inversion": inversion,
    "dropout": dropout,
}


def finetuning_view(x: Frames, policy: Policy, rng: Generator) -> Frames:
    """Give each frame one of the policy's augmentations."""
    view = x.copy()
    lots = rng.integers(len(policy.finetune) or 1, size=len(x))
    for index, name in enumerate(policy.finetune):
        view[lots == index] = AUGMENTATIONS[name](x[lots == index], rng)
    return view
