"""Join the sightings in single windows into transmissions."""

import math
import statistics
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby

import numpy as np
from numpy.typing import ArrayLike, NDArray

from whatsig.catalog import CARRIER, UNKNOWN
from whatsig.identify.isolate import WINDOW
from whatsig.identify.sighting import Sighting, joined
from whatsig.recordings import AUDIO_RATE_HZ

LONGEST_PAUSE_S = 9.0
NEAR_HZ = 6.0
"""The error of a measured centre."""
SWITCH_COST = 12.0
"""The evidence, in nats, that it takes to believe that the mode changed without a pause."""
STRONGEST_VOTE = 7.0
"""The most nats that one window gives towards a change, so that a change takes two."""
LULL_WEIGHT = 0.25
"""How much a window counts that shows only a carrier, or nothing known: many modes idle so."""
CERTAIN = (5.0, 7.0)
"""The log odds against noise that a transmission needs: in a short clip, and at most.

The longer one listens, the more chances noise has to look like a signal.
"""
MOST_WINDOWS = 3.0
"""A model errs alike on all windows of a transmission, so any number count as at most this many."""
LONGEST_TRACK, KEPT = 48, 24
"""A track of so many sightings joins all but its latest into one, which keeps memory flat."""
NARROWEST_FILTER_HZ = 200
STEADY_WINDOWS = 2.5
"""Inside another signal's band, anything seen for less than this is a piece of that signal."""

Track = list[Sighting]


class Tracker:
    """Feed it each window's sightings; it gives each transmission once that has ended."""

    def __init__(self) -> None:
        self._open: list[Track] = []

    def copy(self) -> "Tracker":
        twin = Tracker()
        twin._open = [list(track) for track in self._open]
        return twin

    @property
    def earliest_s(self) -> float:
        """When the oldest transmission that has not ended began."""
        return min((track[0].measurement.start_s for track in self._open), default=math.inf)

    def add(self, sightings: Sequence[Sighting]) -> None:
        """Give each track at most one sighting, the best matches first. The rest start tracks."""
        matches = sorted(
            (misfit, number, index)
            for number, track in enumerate(self._open)
            for index, sighting in enumerate(sightings)
            if (misfit := _misfit(track, sighting)) < math.inf
        )
        left, served = dict(enumerate(sightings)), set()
        for _, number, index in matches:
            if index in left and number not in served:
                self._open[number].append(left.pop(index))
                served.add(number)
        self._open += [[sighting] for sighting in left.values()]

    def close(self, now_s: float) -> list[Track]:
        """Remove and return the transmissions that have been silent for too long at this time."""
        tracks, self._open = self._open, []
        ended: list[Track] = []
        for track in tracks:
            if track[-1].measurement.end_s + LONGEST_PAUSE_S >= now_s:
                if len(track) >= LONGEST_TRACK:
                    *over, track = split_by_mode(track)
                    ended += filter(is_certain, over)
                    track = [joined(track[:-KEPT]), *track[-KEPT:]] if track[:-KEPT] else track
                self._open.append(track)
            elif not any(_is_piece(track, other) for other in tracks if other is not track):
                ended += filter(is_certain, split_by_mode(track))
        return ended


def is_certain(track: Sequence[Sighting]) -> bool:
    """Say whether some sightings leave no doubt that there was a signal.

    Odd noise looks faintly unknown for as long as it lasts, so that evidence does not add up.
    """
    odds = [math.log((1 - each.noise + 1e-9) / (each.noise + 1e-9)) for each in track]
    windows = max(track[-1].measurement.end_s * AUDIO_RATE_HZ / WINDOW, 1)
    needed = min(CERTAIN[0] + math.log(windows), CERTAIN[1])
    if {each.label for each in track} - {CARRIER} == {UNKNOWN}:
        plain = sum(map(_is_plain, track)) > 1
        return plain or (max(odds) > needed and statistics.median(odds) > CERTAIN[0])
    return max(*odds, float(pooled(odds, track))) > needed


def _is_plain(sighting: Sighting) -> bool:
    """Say whether it is stronger than the noise, and narrower than any receiver's filter."""
    found = sighting.measurement
    return found.bandwidth_hz < NARROWEST_FILTER_HZ and found.signal_power > found.noise_power


def pooled(nats: ArrayLike, track: Sequence[Sighting]) -> NDArray[np.float64]:
    """Join the evidence of each window into that of the whole track."""
    weights = [each.weight for each in track]
    more = max(sum(weights) - 1, 0)
    return np.average(np.asarray(nats), 0, weights) * (1 + more / (1 + more / (MOST_WINDOWS - 1)))


def _misfit(track: Track, sighting: Sighting) -> float:
    """Return how badly a sighting continues a track: infinitely, if their bands barely overlap."""
    new, best = sighting.measurement, math.inf
    for earlier in track[-3:]:
        old = earlier.measurement
        narrow, wide = sorted((old.bandwidth_hz, new.bandwidth_hz))
        reach = (earlier.reach_hz + sighting.reach_hz) / 2 - 0.4 * narrow + NEAR_HZ
        if (apart := abs(old.center_hz - new.center_hz)) < reach:
            best = min(best, apart / reach + math.log((wide + NEAR_HZ) / (narrow + NEAR_HZ)))
    return best + (new.start_s - track[-1].measurement.end_s) / LONGEST_PAUSE_S


def _is_piece(track: Track, other: Track) -> bool:
    """Say whether a track is only what was left of another signal when that was misjudged."""
    seen = sum(each.weight for each in track)
    if seen >= min(STEADY_WINDOWS, 0.6 * sum(each.weight for each in other)):
        return False
    (center, width), (other_center, other_width) = band_of_track(track), band_of_track(other)
    return (
        abs(center - other_center) < other_width / 2 + min(width, other_width) / 4
        and track[0].measurement.start_s < other[-1].measurement.end_s
        and track[-1].measurement.end_s > other[0].measurement.start_s
    )


def band_of_track(track: Sequence[Sighting]) -> tuple[float, float]:
    """Return a transmission's usual centre and width."""
    center = _weighted_median((each.measurement.center_hz, each.weight) for each in track)
    width = _weighted_median((each.measurement.bandwidth_hz, each.weight) for each in track)
    return center, width


def _weighted_median(pairs: Iterable[tuple[float, float]]) -> float:
    """As `np.quantile` gives it, whose first call alone takes as long as five decisions."""
    values, weights = zip(*sorted(pairs), strict=True)
    below = list(accumulate(weights))
    return float(values[bisect_left(below, below[-1] / 2)])


def split_by_mode(track: Sequence[Sighting]) -> Iterator[Track]:
    """Cut a track where its mode changes, by the Viterbi algorithm."""
    total = np.zeros_like(track[0].log_probabilities)
    steps = []
    for sighting in track:
        switched = total.max() - SWITCH_COST
        steps.append((total < switched, int(total.argmax())))
        votes = np.maximum(sighting.log_probabilities, -STRONGEST_VOTE)
        weight = sighting.weight * (LULL_WEIGHT if sighting.label in (UNKNOWN, CARRIER) else 1)
        total = np.maximum(total, switched) + weight * votes
    path = [int(total.argmax())]
    for came_by_switch, leader in reversed(steps[1:]):
        path.append(leader if came_by_switch[path[-1]] else path[-1])
    for _, run in groupby(zip(reversed(path), track, strict=True), key=lambda pair: pair[0]):
        yield [sighting for _, sighting in run]
