"""Write audio."""

import wave
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from whatsig.recordings import AUDIO_RATE_HZ


def write_wav(file: Path, audio: NDArray[np.float32], rate_hz: int = AUDIO_RATE_HZ) -> None:
    """Write mono audio, whose full scale is 1, as 16-bit PCM."""
    with wave.open(str(file), "wb") as out:
        out.setparams((1, 2, rate_hz, len(audio), "NONE", ""))
        out.writeframes(np.rint(np.clip(audio, -1, 1) * 32767).astype(np.int16).tobytes())
