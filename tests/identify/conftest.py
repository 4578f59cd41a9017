"""Signals made from their textbook definitions, owing nothing to fldigi or the simulator."""

from types import SimpleNamespace

import numpy as np
import pytest

from whatsig.identify.classify import Classifier

RATE = 8000


def hold(symbols, baud, seconds):
    return np.resize(symbols, int(seconds * baud) + 1)[
        (np.arange(int(seconds * RATE)) * baud / RATE).astype(int)
    ]


def tone(hz):
    return np.sin(2 * np.pi * np.cumsum(hz) / RATE)


def rtty(center_hz, seconds, shift_hz=170, baud=45.45):
    """Half bits: a start bit, five data bits and one and a half stop bits."""
    data = np.random.default_rng(0).integers(2, size=(600, 5)).repeat(2, axis=1)
    halves = np.hstack([np.zeros((600, 2)), data, np.ones((600, 3))]).ravel()
    return tone(center_hz + shift_hz * (hold(halves, 2 * baud, seconds) - 0.5))


def morse(hz, seconds, wpm=22):
    letters = "-.-. --.- / -.. . / -. ----- -.-. .- .-.. .-.. / -.- /".split()
    spell = {".": "10", "-": "1110", "/": "00"}
    dots = [int(on) for letter in letters for on in "".join(map(spell.get, letter)) + "00"]
    keyed = np.convolve(hold(dots, wpm / 1.2, seconds), np.hanning(41) / 20, "same")
    return keyed * tone(np.full(len(keyed), hz))


def in_noise(audio, snr_db, seed=0):
    """SNR in 3 kHz, of the part that is on."""
    first, last = np.flatnonzero(audio)[[0, -1]]
    variance = np.mean(audio[first:last] ** 2) / 10 ** (snr_db / 10) * 4 / 3
    noisy = audio + np.random.default_rng(seed).normal(0, variance**0.5, len(audio))
    return (0.1 * noisy / noisy.std()).astype(np.float32)


@pytest.fixture(scope="session")
def made():
    return SimpleNamespace(rtty=rtty, morse=morse, in_noise=in_noise, tone=tone, hold=hold)


@pytest.fixture(scope="session")
def classifier():
    return Classifier()
