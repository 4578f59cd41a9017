"""Simulated ADS-B transponders, each with the flaws of its own hardware."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.fft
from numpy.random import Generator
from numpy.typing import NDArray

from whatsig.channel import iq_frames as channel
from whatsig.channel.impairments import Complex, white_noise
from whatsig.datasets.store import Metadata
from whatsig.params.iq_sources import Transmitters
from whatsig.sources.iq import squitter
from whatsig.sources.iq.source import CHUNK_SAMPLES, Source

TRAITS = {  # The nominal value, and how far a transmitter may be from it either way.
    "carrier_offset_hz": (0.0, 1e6),
    "rise_us": (0.075, 0.025),
    "fall_us": (0.125, 0.075),
    "width_error_us": (0.0, 0.05),
    "iq_gain_db": (0.0, 1.5),
    "iq_skew_radians": (0.0, 0.15),
    "drive": (0.8, 0.6),
    "am_to_pm_radians": (0.0, 0.6),
    "linewidth_hz": (110.0, 100.0),
}
"""The carrier's and the pulses' ranges are the tolerances that Mode S allows a transponder."""

WANDER_HZ, TIMING_US = 2e3, 0.05
"""From frame to frame: the deviation of Doppler shift and drift, and the largest timing error."""
ECHOES, ECHO_DB, ECHO_US = 2, -26, (0.05, 0.5)
MARGIN_US, LOWEST_SIMULATION_RATE_HZ = 2, 20e6
RAMP_PER_RISE = 1.69
"""A half-cosine ramp's whole duration, over its time from 10 to 90 %."""

Traits = dict[str, NDArray[Any]]


def draw_traits(count: int, strength: float, rng: Generator) -> Traits:
    """Return one value of each trait for each transmitter."""
    return {
        name: nominal + strength * spread * rng.uniform(-1, 1, count)
        for name, (nominal, spread) in TRAITS.items()
    }


def envelope(
    chips: NDArray[np.bool_], time_us: NDArray[Any], traits: Traits
) -> NDArray[np.float32]:
    """Return the pulses' amplitude, (N, times). Each edge is a half-cosine ramp."""
    edge = np.rint(2 * time_us).astype(int)
    since = (time_us - edge / 2).astype(np.float32)
    padded = np.pad(chips, [(0, 0), (1, 1)])
    before, after = (padded[:, np.clip(edge + side, 0, padded.shape[1] - 1)] for side in (0, 1))
    rise, fall, widening = (
        traits[name][:, None].astype(np.float32)
        for name in ("rise_us", "fall_us", "width_error_us")
    )
    progress = np.where(after, (widening / 2 + since) / rise, (widening / 2 - since) / fall)
    ramp = 0.5 + 0.5 * np.sin(np.pi * np.clip(progress / RAMP_PER_RISE, -0.5, 0.5))
    return np.where(before == after, after, ramp)


def receive(
    messages: list[bytes], traits: Traits, rate_hz: float, samples: int, rng: Generator
) -> Complex:
    """Return the start of each message as a receiver samples it, without noise, pulses near 1.

    `traits` has a value for each message. Every message meets a channel of its own.
    """
    count, factor = len(messages), math.ceil(LOWEST_SIMULATION_RATE_HZ / rate_hz)
    margin, fine_hz = math.ceil(MARGIN_US * rate_hz / 1e6), factor * rate_hz
    total = factor * scipy.fft.next_fast_len(samples + 2 * margin)
    time_us = (np.arange(total) - factor * margin) / fine_hz * 1e6
    x = envelope(squitter.chips(messages), time_us, traits).astype(np.complex64)

    offset_hz = traits["carrier_offset_hz"] + WANDER_HZ * rng.standard_normal(count)
    x = channel.offset_carrier(x, offset_hz / fine_hz, rng)
    x = channel.iq_imbalance(x, traits["iq_gain_db"], traits["iq_skew_radians"])
    x = channel.amplify(x, traits["drive"], traits["am_to_pm_radians"])
    x = channel.phase_noise(x, traits["linewidth_hz"] / fine_hz, rng)

    delays_us = np.c_[np.zeros(count), rng.uniform(*ECHO_US, (count, ECHOES))]
    delays_us += rng.uniform(-TIMING_US, TIMING_US, (count, 1))
    gains = np.c_[np.ones(count), 10 ** (ECHO_DB / 20) * white_noise((count, ECHOES), rng)]
    gains *= np.exp(2j * np.pi * rng.random((count, 1))) / np.abs(x).max(axis=1, keepdims=True)
    x = channel.multipath(x, delays_us * fine_hz / 1e6, gains)

    # A Gaussian filter, 3 dB down at the band's edge, does not ring from the address into the rest.
    response = 0.5 ** (2 * (scipy.fft.fftfreq(total) * factor) ** 2)
    x = scipy.fft.ifft(scipy.fft.fft(x) * response.astype(np.float32))
    return x[:, ::factor][:, margin : margin + samples]


def simulate(params: Transmitters) -> Source:
    """Each transmitter sends its own address and random payloads. SNR is that of the pulses."""
    rng = np.random.default_rng([params.seed, 0])
    addresses = np.sort(rng.choice(2**24, params.transmitters, replace=False)).tolist()
    traits = draw_traits(params.transmitters, params.fingerprint, rng)
    y = np.repeat(np.arange(params.transmitters), params.frames)
    snr_db = np.tile(np.resize(params.snrs_db, params.frames), params.transmitters)
    kept = squitter.kept_samples(params.sample_rate_hz, params.frame_length)

    def chunks() -> Iterator[Complex]:
        step = max(1, CHUNK_SAMPLES // 4 // kept[-1])
        for start in range(0, len(y), step):
            rng, senders = np.random.default_rng([params.seed, 1, start]), y[start : start + step]
            messages = [squitter.message(addresses[sender], rng.bytes(7)) for sender in senders]
            theirs = {name: values[senders] for name, values in traits.items()}
            x = receive(messages, theirs, params.sample_rate_hz, kept[-1] + 1, rng)
            yield channel.add_noise(x[:, kept], snr_db[start : start + step], rng)

    classes = [f"{address:06X}" for address in addresses]
    metadata = Metadata(classes=classes, origin="simulated", sample_rate_hz=params.sample_rate_hz)
    return Source(metadata, chunks(), y, snr_db=snr_db)
