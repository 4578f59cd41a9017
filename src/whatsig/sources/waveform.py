"""What source modules share: running a program for its audio, and making tones and pulses."""

import subprocess
import tempfile
import wave
from pathlib import Path

import numpy as np
import soxr
from numpy.typing import ArrayLike, NDArray

from whatsig.errors import WhatsigError
from whatsig.recordings import AUDIO_RATE_HZ

CENTER_HZ = 1500
"""Where a mode with no audio frequency of its own is put, as fldigi's are."""
PEAK = 0.7
TIMEOUT_S = 120


def _run(command: tuple[object, ...], folder: str, text: str) -> str:
    words = list(map(str, command))
    try:
        result = subprocess.run(
            words, cwd=folder, input=text.encode(), capture_output=True, timeout=TIMEOUT_S
        )
    except subprocess.TimeoutExpired:
        raise WhatsigError(f"{words[0]} hung for {TIMEOUT_S} s") from None
    if result.returncode < 0 or result.returncode > 1:  # wsprsim ends with 1 when all is well
        raise WhatsigError(f"{words[0]} failed: {result.stderr.decode(errors='replace')[-200:]!r}")
    return result.stdout.decode(errors="replace")


def printed_by(*command: object) -> str:
    """Run a program in a temporary folder, and return what it prints."""
    with tempfile.TemporaryDirectory(prefix="whatsig-") as folder:
        return _run(command, folder, "")


def written_by(*command: object, text: str = "") -> NDArray[np.float32]:
    """Run a program in a temporary folder, and return its WAV file less the silence around it."""
    with tempfile.TemporaryDirectory(prefix="whatsig-") as folder:
        _run(command, folder, text)
        for file in Path(folder).glob("*.wav"):
            with wave.open(str(file)) as wav:
                samples = np.trim_zeros(np.frombuffer(wav.readframes(wav.getnframes()), "<i2"))
                if len(samples):
                    audio = samples.astype(np.float32)
                    return scaled(soxr.resample(audio, wav.getframerate(), AUDIO_RATE_HZ))
    raise WhatsigError(f"{command[0]} wrote no audio")


def scaled(audio: NDArray[np.floating]) -> NDArray[np.float32]:
    return (audio * (PEAK / np.abs(audio).max())).astype(np.float32)


def tones(hz: ArrayLike, seconds: ArrayLike) -> NDArray[np.float32]:
    """Send each frequency for so many seconds, with no jump in phase and no rounding of time."""
    hz, seconds = np.broadcast_arrays(hz, seconds)
    edges, cycles = (np.append(0, np.cumsum(steps)) for steps in (seconds, hz * seconds))
    rate = 2 * AUDIO_RATE_HZ  # so that the sidebands of fast keying do not fold back
    turns = np.interp(np.arange(round(edges[-1] * rate)) / rate, edges, cycles)
    fine = np.sin((2 * np.pi * (turns - np.floor(turns))).astype(np.float32))
    return PEAK * soxr.resample(fine, rate, AUDIO_RATE_HZ)


def root_raised_cosine(bauds: NDArray[np.float64], rolloff: float) -> NDArray[np.float64]:
    """Return a pulse's spectrum, at frequencies in units of the symbol rate."""
    return np.cos(np.pi / 2 * np.clip((np.abs(bauds) - (1 - rolloff) / 2) / rolloff, 0, 1))


def centred_hz(symbols: ArrayLike, count: int, spacing_hz: float) -> NDArray[np.float64]:
    """Return the frequencies of symbols from 0 to `count` - 1."""
    return CENTER_HZ + (np.asarray(symbols, float) - (count - 1) / 2) * spacing_hz
