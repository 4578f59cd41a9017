"""Tell two channels of audio from I and Q, as far as the samples can.

I and Q have the same spectrum, and a signal off the centre is in both a quarter turn apart. In
stereo audio a signal is in one channel, or in both in phase or in antiphase.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

FRAME = 512
FEWEST_FRAMES = 16
UNEQUAL = 2.0
"""No receiver's I and Q differ in power by this factor."""
ONE = 1e-6
"""If less than this share of the power is not common, the channels are one, or one is dead."""


def likeness(rows: NDArray[np.float32]) -> Literal["audio", "iq", "either"]:
    """Judge (sample, 2): "audio" cannot be I/Q, "iq" holds a signal in quadrature.

    Most bins decide, not the strongest: a signal at 0 Hz may be all in I, but not its noise.
    """
    if (count := len(rows) // FRAME) < FEWEST_FRAMES:
        return "either"
    steps = np.diff(rows[: FEWEST_FRAMES * FRAME], axis=0).astype(np.float64)
    (left, shared), (_, right) = (steps.T @ steps).tolist()
    if left * right - shared**2 < ONE * (left + right) ** 2:
        return "audio"
    frames = (rows - rows[0]).T[:, : count * FRAME].reshape(2, count, FRAME)
    frames = (frames - frames.mean(axis=2, keepdims=True)) * np.hanning(FRAME).astype(np.float32)
    spectra = np.fft.rfft(frames)[..., 2:-2].astype(complex)
    powers = np.mean(np.abs(spectra) ** 2, axis=1) + 1e-60
    coherence = np.mean(spectra[0] * spectra[1].conj(), axis=0) / np.sqrt(powers.prod(axis=0))
    clear = np.abs(coherence) > min(4.5 / count**0.5, 0.9)
    equal = powers.max(axis=0) < UNEQUAL * powers.min(axis=0)
    if np.mean(equal & (np.abs(coherence.real) < 0.9)) < 0.5:
        return "audio"
    square = clear & equal & (np.abs(coherence.imag) > 2 * np.abs(coherence.real))
    straight = (clear & ~square) | ~equal
    return "iq" if square.sum() > straight.sum() else "either"
