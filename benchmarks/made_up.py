"""Modes that exist nowhere, from modulators that share no code with the training's strangers."""

from functools import partial

import numpy as np

from whatsig.recordings import AUDIO_RATE_HZ

CENTER_HZ = 1500


def _held(values, baud, time):
    return values[(time * baud).astype(int)]


def fsk(tones, baud, step_hz, time, rng):
    hz = step_hz * (_held(rng.integers(tones, size=len(time)), baud, time) - (tones - 1) / 2)
    return np.exp(2j * np.pi * np.cumsum(hz) / AUDIO_RATE_HZ), (tones - 1) * step_hz + baud


def psk(order, baud, time, rng):
    """Each symbol fades into the next, as in PSK31."""
    symbols = np.exp(2j * np.pi * rng.integers(order, size=len(time)) / order)
    mix = np.sin(np.pi / 2 * (time * baud % 1)) ** 2
    return (1 - mix) * _held(symbols, baud, time) + mix * _held(symbols[1:], baud, time), 1.4 * baud


def chirps(width_hz, baud, time, rng):
    hz = width_hz * ((time * baud + _held(rng.random(len(time)), baud, time)) % 1 - 0.5)
    return np.exp(2j * np.pi * np.cumsum(hz) / AUDIO_RATE_HZ), width_hz


def ofdm(carriers, baud, step_hz, time, rng):
    phases = _held(rng.integers(4, size=(int(time[-1] * baud) + 1, carriers)) / 4, baud, time)
    turns = np.outer(time, step_hz * (np.arange(carriers) - (carriers - 1) / 2)) + phases
    angles = (2 * np.pi * (turns % 1)).astype(np.float32)
    return np.cos(angles).sum(axis=1) + 1j * np.sin(angles).sum(axis=1), carriers * step_hz


MADE_UP = {
    "12 tones at 18 Bd": (partial(fsk, 12, 18, 36), partial(fsk, 12, 24, 36)),
    "8 tones at 125 Bd": (partial(fsk, 8, 125, 250), partial(fsk, 6, 150, 300)),
    "2 tones at 200 Bd": (partial(fsk, 2, 200, 1000), partial(fsk, 2, 300, 800)),
    "4 tones at 100 Bd": (partial(fsk, 4, 100, 270), partial(fsk, 4, 80, 200)),
    "BPSK at 90 Bd": (partial(psk, 2, 90), partial(psk, 4, 90)),
    "QPSK at 700 Bd": (partial(psk, 4, 700), partial(psk, 4, 600)),
    "chirps at 8 Bd": (partial(chirps, 500, 8), partial(chirps, 500, 14)),
    "OFDM of 17 carriers": (partial(ofdm, 17, 50, 55.5), partial(ofdm, 14, 62, 70)),
}
"""Each mode's modulator, and that of a sibling which is not taught."""


def send(modulator, seconds, rng):
    """Return clean audio with random data, and its band."""
    time = np.arange(seconds * AUDIO_RATE_HZ) / AUDIO_RATE_HZ
    z, width_hz = modulator(time, rng)
    audio = (z * np.exp(2j * np.pi * CENTER_HZ * time)).real.astype(np.float32)
    return audio, (CENTER_HZ - width_hz / 2, CENTER_HZ + width_hz / 2)
