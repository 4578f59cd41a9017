"""Identify audio of several channels. Each that has something of its own is heard alone.

No level tells a receiver from the hiss beside it, and a dual receiver has signals in both.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from whatsig.catalog import CARRIER, UNKNOWN
from whatsig.identify.classify import Classifier
from whatsig.identify.isolate import WINDOW
from whatsig.identify.signal import Signal, ranked
from whatsig.identify.stream import Stream, identify_audio
from whatsig.recordings.samples import Rows

DEAD = 1e-6
"""A channel with less than this share of the loudest one's power is not connected."""
OWN = 0.01
"""A channel is a copy if less than this share of its power is in no other."""


def identify_channels(
    read: Callable[[], Iterable[Rows]],
    classifier: Classifier,
    among: Sequence[str] = (),
    once: bool = False,
) -> list[Signal]:
    """Return the signals in the chunks of (sample, channel) that `read` gives, strongest first.

    A forced choice between channels that differ reads them again, unless they can be read `once`.
    """
    chunks = iter(read())
    first = next(chunks, np.zeros((0, 1), np.float32))
    if first.shape[1] == 1:
        mono = (rows[:, 0] for rows in chain([first], chunks))
        return identify_audio(mono, classifier, among)
    heard = _hear(chain([first], chunks), lambda: Stream(classifier, among))
    if len(heard) == 1:
        return ranked(*heard.values())
    # A forced choice finds something in any hiss, so it cannot say which channel matters.
    free = _hear(read(), lambda: Stream(classifier)) if among and not once else heard
    best, *others = sorted(heard, key=lambda c: (_merit(free[c]), _merit(heard[c])), reverse=True)
    kept = [replace(each, channel=best + 1) for each in heard[best]]
    for channel in [] if among else others:
        kept += [replace(each, channel=channel + 1) for each in _not_among(heard[channel], kept)]
    return ranked(kept)


def _hear(chunks: Iterable[Rows], new_stream: Callable[[], Stream]) -> dict[int, list[Signal]]:
    streams: dict[int, Stream] = {}
    heard: dict[int, list[Signal]] = {}
    done = 0

    def start(channel: int) -> None:
        streams[channel], heard[channel] = new_stream(), []
        for first in range(0, done, WINDOW):
            streams[channel].feed(np.zeros(min(WINDOW, done - first), np.float32))

    for rows in chunks:
        for channel in _newcomers(rows, list(streams)):
            start(channel)
        for channel, stream in streams.items():
            heard[channel] += stream.feed(rows[:, channel])
        done += len(rows)
    if not streams:
        start(0)
    return {channel: heard[channel] + stream.flush() for channel, stream in streams.items()}


def _newcomers(rows: Rows, known: list[int]) -> list[int]:
    """Return the channels that are neither known, nor dead, nor a copy of one that is heard."""
    centred = np.array(rows.T, np.float64, order="C")
    centred -= centred.mean(axis=1, keepdims=True)
    products = centred @ centred.T
    powers, heard = products.diagonal(), list(known)
    for channel in np.argsort(-powers, kind="stable").tolist():
        shared = products[channel, heard] ** 2 / (powers[heard] + 1e-300)
        own = powers[channel] - shared.max(initial=0)
        if powers[channel] > DEAD * powers.max() and own > OWN * powers[channel]:
            heard.append(channel)
    return heard[len(known) :]


def _merit(signals: list[Signal]) -> tuple[bool, bool, float]:
    merits = ((s.mode not in (CARRIER, UNKNOWN), s.mode != CARRIER, s.snr_db) for s in signals)
    return max(merits, default=(False, False, -np.inf))


def _not_among(signals: list[Signal], kept: list[Signal]) -> Iterator[Signal]:
    """Leave out what is the same as heard by another microphone, and a spare input's spurs."""
    by_minute = defaultdict(list)
    for other in kept:
        for minute in _minutes(other):
            by_minute[minute].append(other)
    for signal in signals:
        others = (other for minute in _minutes(signal) for other in by_minute[minute])
        if signal.mode != CARRIER and not any(_is_same(signal, other) for other in others):
            yield signal


def _minutes(signal: Signal) -> range:
    return range(int(signal.start_s // 60), int(signal.end_s // 60) + 1)


def _is_same(signal: Signal, other: Signal) -> bool:
    return (
        abs(signal.center_hz - other.center_hz) < max(signal.bandwidth_hz, other.bandwidth_hz) / 2
        and signal.start_s < other.end_s
        and other.start_s < signal.end_s
        and (signal.family == other.family or signal.mode == UNKNOWN or signal.confidence < 0.9)
    )
