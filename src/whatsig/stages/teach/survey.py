"""Find the signal that a user's clips have in common, and cut it out of each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from whatsig.catalog import CARRIER, MODES, UNKNOWN, family_of
from whatsig.identify.classify import Classifier
from whatsig.identify.isolate import BIN_HZ, BINS, HZ, LOWEST_HZ, WINDOW, Passband, bin_of
from whatsig.identify.measure import Band, noise_density
from whatsig.identify.stream import identify_audio
from whatsig.stages.teach.clips import Clip, band_pass

PLAIN_SCORE = 4.0
"""A band that stands out so far may be a signal, even if the model takes it for noise."""
SHOULDER = 0.06
"""A signal reaches as far as it keeps this share of its usual density."""
TEETH_DB, LEAST_FILLED = 6.0, 0.2
"""Bands may be one signal if their densities are this close, and they fill so much of its width."""
TAIL = 0.005
"""The share of a signal's power that lies beyond each of its edges."""


@dataclass(frozen=True)
class Find:
    """A band of a clip that holds some signal."""

    band: Band
    snr_db: float
    heard_as: str
    """What the model that is being taught calls it."""
    partial: bool = False
    """Whether it is a part of what may well be one signal."""


class Survey:
    """A clip's spectrum over its whole length, and the signals in it."""

    def __init__(self, audio: NDArray[np.float32], model: Classifier, band: Band | None) -> None:
        """A `band` that the user gave is taken at its word."""
        self.audio = audio
        windows = np.array_split(audio, -(-len(audio) // WINDOW))
        heard = [Passband.of(window) for window in windows if np.ptp(window)]
        self.finds: list[Find] = []
        if not heard:
            return
        whole = Passband(
            heard[0].power,
            np.mean([each.spectrum for each in heard], axis=0),
            np.mean([each.modulated for each in heard], axis=0),
            heard[0].transform,
            heard[0].length,
            np.mean([each.floor for each in heard], axis=0),
        )
        self._spectrum = whole.spectrum
        if band:
            self.finds = [self._find(band, UNKNOWN)]
            return
        seeds = [
            (
                (each.center_hz - each.bandwidth_hz / 2, each.center_hz + each.bandwidth_hz / 2),
                each.mode,
            )
            for each in identify_audio([audio], model)
        ]
        found = whole.strongest()
        missed = not any(low - 10 < found.anchor_hz < high + 10 for (low, high), _ in seeds)
        if missed and found.score > PLAIN_SCORE:
            half = found.width_hz / 2
            seeds.append(((found.anchor_hz - half, found.anchor_hz + half), UNKNOWN))
        seeds.sort(key=lambda seed: -np.ptp(seed[0]))
        wholes = [self._extent(band, (0, HZ[-1])) for band, _ in seeds]
        for extent, (_, mode) in zip(wholes, seeds, strict=True):
            self._add(self._find(extent, mode))
        for comb in self._combs():
            self._add(comb)
        # An extent may have run on into a neighbour or a hump of noise. The other clips will tell.
        for extent, (band, mode) in zip(wholes, seeds, strict=True):
            room = _room(band, [other for other, _ in seeds])
            self._add(replace(self._find(self._extent(band, room), mode), partial=True))
            if np.ptp(extent) > 1.5 * np.ptp(band) + 20:
                self._add(replace(self._find(band, mode), partial=True))

    def _add(self, find: Find) -> None:
        slack = 0.05 * np.ptp(find.band) + 5
        if all(np.abs(np.subtract(find.band, each.band)).max() > slack for each in self.finds):
            self.finds.append(find)

    def cut(self, find: Find, label: str) -> Clip:
        """Keep a signal with its skirts, but stop halfway to a neighbour."""
        low, high = find.band
        margin = min(0.5 * (high - low), 400) + 30
        below, above = _room(find.band, [each.band for each in self.finds])
        kept = (
            max(low - margin, (below + low) / 2 if below else LOWEST_HZ),
            min(high + margin, (high + above) / 2),
        )
        alone = band_pass(self.audio, kept)
        return Clip(label, alone, find.band, self.audio, kept, self._noise(find.band))

    def _combs(self) -> list[Find]:
        """Join the longest runs of like bands: a model may hear each carrier as a signal."""
        ordered, combs = sorted(self.finds, key=lambda each: each.band), []
        for first, last in combinations(range(len(ordered)), 2):
            teeth = ordered[first : last + 1]
            band = teeth[0].band[0], max(each.band[1] for each in teeth)
            widths = [np.ptp(each.band) for each in teeth]
            level = [each.snr_db - 10 * math.log10(np.ptp(each.band)) for each in teeth]
            if np.ptp(level) < TEETH_DB and sum(widths) > LEAST_FILLED * np.ptp(band):
                modes = {each.heard_as for each in teeth}
                combs.append(self._find(band, modes.pop() if len(modes) == 1 else UNKNOWN))
        return [
            comb
            for comb in combs
            if sum(
                low <= comb.band[0] and comb.band[1] <= high
                for low, high in (each.band for each in combs)
            )
            == 1
        ]

    def _noise(self, band: Band) -> float:
        return noise_density(self._spectrum, bin_of(band[0] - 10), bin_of(band[1] + 10) + 1)

    def _find(self, band: Band, heard_as: str) -> Find:
        noise = self._noise(band)
        power = (self._spectrum[bin_of(band[0]) : bin_of(band[1]) + 1] - noise).sum()
        return Find(band, 10 * math.log10(max(power / noise * BIN_HZ / 3000, 1e-3)), heard_as)

    def _extent(self, seed: Band, room: Band) -> Band:
        """Measure a signal's edges, since a model that does not know it may see only a part."""
        low, high, noise = bin_of(seed[0]), bin_of(seed[1]) + 1, self._noise(seed)
        outside = (max(room[0], LOWEST_HZ) > HZ) | (room[1] < HZ)
        excess = np.where(outside, 0, self._spectrum - noise)
        while True:
            usual = np.mean(excess[low:high].clip(0))
            on = np.flatnonzero(uniform_filter1d(excess, 3) > max(SHOULDER * usual, 0.8 * noise))
            gap = max(round(0.1 * (high - low)), 3)
            near = on[(on >= low - gap) & (on < high + gap)]
            if not len(near) or (near[0] >= low and near[-1] < high):
                break
            low, high = min(low, near[0]), max(high, near[-1] + 1)
        total = np.cumsum((excess[low:high] - 0.3 * noise).clip(1e-30), dtype=float)
        first, last = low + total.searchsorted(total[-1] * np.array([TAIL, 1 - TAIL]))
        return float(first - 0.5) * BIN_HZ, float(min(last, BINS - 1) + 0.5) * BIN_HZ


def _room(band: Band, others: Sequence[Band]) -> Band:
    """Return how far a band may reach before it meets one that lies mostly outside it."""
    below = [
        min(high, band[0])
        for low, high in others
        if low + high < 2 * band[0] and high < sum(band) / 2
    ]
    above = [
        max(low, band[1])
        for low, high in others
        if low + high > 2 * band[1] and low > sum(band) / 2
    ]
    return max(below, default=0), min(above, default=HZ[-1])


def common(surveys: Sequence[Survey], label: str) -> list[Find]:
    """Choose one signal of each clip: alike in all, strong, and no other mode that is known."""

    def merit(find: Find) -> float:
        named = family_of(find.heard_as) == family_of(label)
        other = find.heard_as in MODES and not named
        doubts = 0.7 * other + (find.heard_as == CARRIER) + 0.25 * find.partial
        return named - doubts + min(find.snr_db, 30) / 20

    def fit(find: Find, pattern: Find) -> float:
        widths = [np.ptp(each.band) + 20 for each in (find, pattern)]
        alike = 0.3 * (family_of(find.heard_as) == family_of(pattern.heard_as))
        return merit(find) + alike - 4 * max(abs(math.log(widths[0] / widths[1])) - 0.04, 0)

    choices = [
        [max((fit(find, pattern), n) for n, find in enumerate(each.finds)) for each in surveys]
        for survey in surveys[:5]
        for pattern in sorted(survey.finds, key=merit)[-8:]
    ]
    best = max(choices, key=lambda choice: sum(score for score, _ in choice))
    return [survey.finds[place] for survey, (_, place) in zip(surveys, best, strict=True)]
