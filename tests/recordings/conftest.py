"""Signals and files made from their definitions, owing nothing to the readers."""

import shutil
import struct
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.io import wavfile

from whatsig.identify.classify import Classifier
from whatsig.wideband.files import identify_recording

RATE, SECONDS = 8000, 5
TIME = np.arange(RATE * SECONDS) / RATE


def rtty(hz):
    """Half bits: a start bit, five data bits and one and a half stop bits."""
    data = np.random.default_rng(0).integers(2, size=(99, 5)).repeat(2, axis=1)
    halves = np.hstack([np.zeros((99, 2)), data, np.ones((99, 3))]).ravel()
    return np.sin(2 * np.pi * np.cumsum(hz + 170 * (halves[np.int32(90.9 * TIME)] - 0.5)) / RATE)


def morse(hz, wpm=22):
    letters = "-.-. --.- / -.. . / -. ----- -.-. .- .-.. .-.. / -.- /".split()
    spell = {".": "10", "-": "1110", "/": "00"}
    dots = [int(on) for letter in letters for on in "".join(map(spell.get, letter)) + "00"]
    keyed = np.take(dots, np.int32(TIME * wpm / 1.2), mode="wrap")
    return np.convolve(keyed, np.hanning(41) / 20, "same") * np.sin(2 * np.pi * hz * TIME)


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(0, size, len(TIME))


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def wav(samples, tag=1, bits=16, rate=RATE, channels=1, after=b""):
    size = channels * bits // 8
    form = struct.pack("<HHIIHH", tag, channels, rate, rate * size % 2**32, size % 2**16, bits)
    return chunk(b"RIFF", b"WAVE" + chunk(b"fmt ", form) + chunk(b"data", samples) + after)


@pytest.fixture(scope="session")
def made():
    return SimpleNamespace(rtty=rtty, morse=morse, noise=noise, chunk=chunk, wav=wav, time=TIME)


@pytest.fixture(scope="session")
def audio():
    """RTTY at 1200 Hz and about 10 dB."""
    return np.float32(0.2 * rtty(1200) + noise(0.05))


@pytest.fixture(scope="session")
def classifier():
    return Classifier()


@pytest.fixture
def save(tmp_path):
    def write(*channels, name="a.wav", rate=RATE):
        wavfile.write(tmp_path / name, rate, np.stack(channels, axis=1, dtype=np.float32))
        return tmp_path / name

    return write


@pytest.fixture
def heard(classifier):
    """Return each signal's mode and centre."""

    def identify(file, **options):
        signals = identify_recording(file, classifier, **options)
        return [(each.mode, pytest.approx(each.center_hz, abs=8)) for each in signals]

    return identify


@pytest.fixture(scope="session")
def sox():
    if not shutil.which("sox"):
        pytest.skip("sox is not installed")
    return lambda *words: subprocess.run(["sox", "-V1", *words], check=True, capture_output=True)
