"""A user's clip of one signal, and the many stretches that can be had from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.fft
import torch
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from whatsig.identify.isolate import FRAME
from whatsig.identify.measure import Band
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.sources.specimens import Specimen

SPLICED_SHARE = 0.35
"""Stretches that are made of several pieces, some of them backwards."""
CLEANED_SHARE, WHITENED_SHARE = 0.25, 0.4
"""Stretches whose noise is taken out, and those where it goes on beyond the band, as on the air."""


@dataclass(frozen=True, eq=False)
class Clip(Specimen):
    """One signal with the noise in its band, and nothing else."""

    recorded: NDArray[np.float32]
    """The audio as it came."""
    kept: Band
    noise: float
    """The variance of white noise that is as dense as the clip's own."""

    @cached_property
    def _presence(self) -> NDArray[np.float64]:
        """The running total of the samples in which the signal is on."""
        power = uniform_filter1d(np.square(self.audio, dtype=float), FRAME)
        floor = self.noise * np.ptp(self.kept) / (AUDIO_RATE_HZ / 2)
        loud = np.quantile(power, 0.98)
        return np.cumsum(np.append(0, power >= min(1.3 * floor + 0.02 * loud, loud)))

    def start(self, length: int, rng: np.random.Generator) -> int:
        """Choose where a stretch begins, so that it holds much of the signal."""
        starts = rng.integers(max(len(self.audio) - length, 0) + 1, size=16)
        stops = np.minimum(starts + length, len(self.audio))
        weights = (self._presence[stops] - self._presence[starts]) ** 2 + 1e-9
        return int(rng.choice(starts, p=weights / weights.sum()))

    def stretch(self, length: int, rng: np.random.Generator) -> NDArray[np.float32]:
        """Return `length` samples, varied so that the clip's own text and noise count for less."""
        if rng.random() < SPLICED_SHARE:
            sizes = np.diff([0, *np.sort(rng.integers(length, size=rng.integers(1, 4))), length])
            pieces = [self._piece(size, rng)[:: rng.choice([1, -1])] for size in sizes]
            audio = np.concatenate(pieces)
        else:
            audio = self._piece(length, rng)
        if (luck := rng.random()) < CLEANED_SHARE:
            return self._cleaned(audio)
        if luck < 1 - WHITENED_SHARE:
            return audio
        hiss = rng.standard_normal(length, np.float32) * np.float32(self.noise**0.5)
        return audio + hiss - band_pass(hiss, self.kept)

    def _piece(self, length: int, rng: np.random.Generator) -> NDArray[np.float32]:
        """A short clip repeats."""
        return np.resize(self.audio[self.start(length, rng) :][:length], length)

    def _cleaned(self, audio: NDArray[np.float32]) -> NDArray[np.float32]:
        """Subtract the noise from a spectrogram that has some 24 bins across the signal."""
        size = 2 ** int(np.clip(np.rint(np.log2(24 * AUDIO_RATE_HZ / np.ptp(self.band))), 6, 11))
        taper = torch.hann_window(size)
        cells = torch.stft(torch.from_numpy(audio), size, window=taper, return_complex=True)
        noise = self.noise * taper.square().sum()
        gain = (1 - 3 * noise / (cells.abs().square() + 1e-20)).clamp(min=0.03)
        return torch.istft(cells * gain, size, window=taper, length=len(audio)).numpy()


def band_pass(audio: NDArray[np.float32], band: Band) -> NDArray[np.float32]:
    size = scipy.fft.next_fast_len(len(audio), real=True)
    spectrum = scipy.fft.rfft(audio, size)
    low, high = (max(round(hz * size / AUDIO_RATE_HZ), 0) for hz in band)
    spectrum[:low] = spectrum[high + 1 :] = 0
    return scipy.fft.irfft(spectrum, size)[: len(audio)]
