"""Join the decisions on single windows into transmissions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from whatsig.identify.measure import Measurement

LONGEST_PAUSE_S = 9.0
NEAR_HZ = 25.0
"""Bands that come this close count as overlapping."""
SWITCH_COST = 10.0
"""The evidence, in nats, that it takes to believe that the mode changed without a pause."""
STRONGEST_VOTE = 7.0
"""The most nats that one window gives towards a change, so that a change takes two."""


@dataclass(frozen=True)
class Sighting:
    """One window's signal. Its measurement's times are from the start of the stream."""

    log_probabilities: NDArray[np.float64]
    weight: float
    """The share of a whole window that is audio which no earlier window had."""
    measurement: Measurement


Track = list[Sighting]


class Tracker:
    """Feed it sightings in order of time; it gives each transmission once that has ended."""

    def __init__(self) -> None:
        self._open: list[Track] = []

    def add(self, sighting: Sighting) -> None:
        near = [track for track in self._open if _gap_hz(track, sighting) < NEAR_HZ]
        if near:
            min(near, key=lambda track: _gap_hz(track, sighting)).append(sighting)
        else:
            self._open.append([sighting])

    def close(self, now_s: float) -> list[Track]:
        """Remove and return the transmissions that have been silent for too long at this time."""
        tracks, self._open = self._open, []
        ended: list[Track] = []
        for track in tracks:
            if track[-1].measurement.end_s + LONGEST_PAUSE_S < now_s:
                ended += split_by_mode(track)
            else:
                self._open.append(track)
        return ended


def _gap_hz(track: Track, sighting: Sighting) -> float:
    """The distance between two bands' edges, negative if they overlap."""
    new = sighting.measurement
    return min(
        abs(old.center_hz - new.center_hz) - (old.bandwidth_hz + new.bandwidth_hz) / 2
        for old in (earlier.measurement for earlier in track[-3:])
    )


def split_by_mode(track: Sequence[Sighting]) -> Iterator[Track]:
    """Cut a track where its mode changes, by the Viterbi algorithm."""
    total = np.zeros_like(track[0].log_probabilities)
    steps = []
    for sighting in track:
        switched = total.max() - SWITCH_COST
        steps.append((total < switched, int(total.argmax())))
        votes = np.maximum(sighting.log_probabilities, -STRONGEST_VOTE)
        total = np.maximum(total, switched) + sighting.weight * votes
    path = [int(total.argmax())]
    for came_by_switch, leader in reversed(steps[1:]):
        path.append(leader if came_by_switch[path[-1]] else path[-1])
    for _, run in groupby(zip(reversed(path), track, strict=True), key=lambda pair: pair[0]):
        yield [sighting for _, sighting in run]
