"""Identify audio of several channels. Each that has something of its own is heard alone.

No level tells a receiver from the hiss beside it, and a dual receiver has signals in both.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from whatsig.catalog import CARRIER, UNKNOWN
from whatsig.identify.classify import Classifier
from whatsig.identify.isolate import WINDOW
from whatsig.identify.products import SURE
from whatsig.identify.signal import Signal, ranked
from whatsig.identify.stream import Stream, identify_audio
from whatsig.identify.timeline import Timeline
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
    kept = Timeline(replace(each, channel=best + 1) for each in heard[best])
    for channel in [] if among else others:
        for signal in heard[channel]:
            # A spare input has spurs, and another microphone hears the same signals.
            same = (_is_same(signal, each) for each in kept.during(signal))
            if signal.mode != CARRIER and not any(same):
                kept.add(replace(signal, channel=channel + 1))
    return ranked(kept.signals)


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


def _is_same(signal: Signal, other: Signal) -> bool:
    near_hz = max(signal.bandwidth_hz, other.bandwidth_hz) / 2
    alike = signal.family == other.family or signal.mode == UNKNOWN or signal.confidence < SURE
    return alike and abs(signal.center_hz - other.center_hz) < near_hz
