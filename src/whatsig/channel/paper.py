"""The amateur-modes paper's augmentations: Amplify, FreqShift, SimTone and Noise, in that order."""

from collections.abc import Collection

import numpy as np

from whatsig.channel import impairments as impair
from whatsig.channel.impairments import Real, column
from whatsig.channel.receiver import NOISE_BANDWIDTH_HZ
from whatsig.params.channel import PaperChannel
from whatsig.recordings import AUDIO_RATE_HZ

NOISE_CLASS_RMS = 0.25


def with_noise_class(audio: Real, rng: np.random.Generator) -> Real:
    """Fill silent rows with white noise, which the paper treats as a signal like any other."""
    silent = ~audio.any(axis=1)
    filled = audio.copy()
    filled[silent] = rng.normal(0, NOISE_CLASS_RMS, (silent.sum(), audio.shape[1]))
    return filled


def without(channel: PaperChannel, names: Collection[str]) -> PaperChannel:
    """Leave out some of `amplify`, `freq_shift`, `one_tone`, `tones` and `noise`."""
    changes: dict[str, dict[str, object]] = {
        "amplify": {"amplify": None},
        "freq_shift": {"freq_shift_hz": None},
        "one_tone": {"tones": channel.tones[1:]},
        "tones": {"tones": []},
        "noise": {"snr_db": None},
    }
    for name, change in changes.items():
        if name in names:
            channel = channel.model_copy(update=change)
    return channel


def augment(audio: Real, channel: PaperChannel, rng: np.random.Generator) -> Real:
    """Augment each row of an even number of samples. Its SNR counts the tones as signal."""
    rows, length = audio.shape
    audio = audio * column(rng.uniform(*channel.amplify, rows) if channel.amplify else 1)
    if channel.freq_shift_hz:
        bins = rng.uniform(*channel.freq_shift_hz, rows) * length / AUDIO_RATE_HZ
        audio = impair.to_audio(impair.shift(impair.to_spectrum(audio), bins))
    time = np.arange(length) / AUDIO_RATE_HZ
    for band, sizes in channel.tones:
        hz, phase = np.ravel(rng.uniform(*band, rows)), np.ravel(rng.random(rows))
        for row, size in enumerate(column(rng.uniform(*sizes, rows))):  # A row stays in the cache.
            audio[row] += size * np.sin(impair.radians(hz[row] * time + phase[row]))
    if channel.snr_db:
        whole_band = impair.power(audio) * (AUDIO_RATE_HZ / 2 / NOISE_BANDWIDTH_HZ)
        deviation = np.sqrt(whole_band) / impair.amplitude(rng.uniform(*channel.snr_db, rows))
        audio += deviation * rng.standard_normal(audio.shape, np.float32)
    return audio
