"""What a person adds to a modem's even output: pauses in typing, and an uneven fist."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.signal import hilbert

from whatsig.recordings import AUDIO_RATE_HZ

CARRIER_PERIOD = 16
"""Samples in a whole number of cycles of the 1500 Hz carrier."""


def type_slowly(
    text: NDArray[np.float32], idle: NDArray[np.float32], rng: np.random.Generator
) -> NDArray[np.float32]:
    """Alternate between two openings of one modem, one with text and one without.

    Both start with the same preamble, so their symbol clocks agree throughout. Each switch falls
    where the two waveforms are most alike, and the phase is carried across it.
    """
    takes = hilbert(np.stack([text, idle]))
    span, search = 32, AUDIO_RATE_HZ // 8
    mixed, start, current, turn = np.empty_like(text), 0, 0, 1 + 0j
    while True:
        earliest = start + int(AUDIO_RATE_HZ * (0.1 + rng.exponential(0.9)))
        if earliest + search + span > len(text):
            mixed[start:] = (turn * takes[current, start:]).real
            return mixed
        views = sliding_window_view(takes[:, earliest : earliest + search + span], span, axis=1)
        overlap = (views[current] * views[1 - current].conj()).sum(axis=1)
        power = (np.abs(views) ** 2).sum(axis=(0, 2))
        best = int(np.argmax(3 * np.abs(overlap) - power))  # alike, and not merely both quiet
        switch = earliest + best + span // 2
        mixed[start:switch] = (turn * takes[current, start:switch]).real
        start, current, turn = switch, 1 - current, turn * np.exp(1j * np.angle(overlap[best]))


def key_by_hand(
    morse: NDArray[np.float32], unevenness: float, rng: np.random.Generator
) -> NDArray[np.float32]:
    """Stretch each mark and space by a random factor, and pause now and then between letters.

    `unevenness` is the deviation of the factor's logarithm. The length stays the same.
    """
    periods = morse.reshape(-1, CARRIER_PERIOD)
    level = np.abs(periods).max(axis=1)
    keyed = level > level.max() / 2
    edges = np.flatnonzero(np.diff(keyed)) + 1
    dot = np.percentile(np.diff(edges), 20)
    rows = []
    for start, end in pairwise(edges.tolist()):
        length = (end - start) * rng.lognormal(0, unevenness)
        if not keyed[start] and end - start > 2 * dot and rng.random() < 0.08:
            length += rng.uniform(0.2, 1.5) * AUDIO_RATE_HZ / CARRIER_PERIOD
        # Keep both edges, and repeat or drop periods in the middle.
        half = min(end - start, round(length)) // 2
        middle = np.full(round(length) - 2 * half, (start + end) // 2)
        rows += [np.arange(start, start + half), middle, np.arange(end - half, end)]
    return np.resize(periods[np.concatenate(rows)], morse.shape)
