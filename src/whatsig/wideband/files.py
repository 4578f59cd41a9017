"""Name the signals in any recording, audio or I/Q."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from os import PathLike

import numpy as np
from numpy.typing import NDArray

from whatsig.errors import WhatsigError
from whatsig.identify.channels import identify_channels
from whatsig.identify.classify import Classifier
from whatsig.identify.signal import Signal, ranked
from whatsig.recordings.capture import Capture
from whatsig.recordings.recording import LOWEST_RATE_HZ, Hints, Recording, open_recording
from whatsig.wideband.overload import without_overload

__all__ = ["Hints", "identify_recording"]

BRIEF_S = 0.25
"""A briefer capture has too few frames to scan, so it is scanned slowed down to this length."""


def identify_recording(
    recording: str | PathLike[str] | Recording,
    classifier: Classifier | None = None,
    among: Sequence[str] = (),
    hints: Hints | None = None,
    tune_hz: float | None = None,
) -> list[Signal]:
    """Return the signals in an audio or I/Q file, strongest first.

    By default it uses the bundled model. `hints` say what the file does not, and `tune_hz` keeps
    to one channel of I/Q, as for a `Scanner`.
    """
    if not isinstance(recording, Recording):
        recording = open_recording(recording, hints)
    classifier = classifier or Classifier()
    if not (capture := recording.iq):
        if tune_hz is not None:
            raise WhatsigError("--tune is for I/Q, and this is audio")
        once = not recording.path.is_file()
        signals = identify_channels(recording.channels, classifier, among, once)
        return [placed(each, recording.center_hz(each.start_s, each.end_s)) for each in signals]
    signals, fault, scanned = [], "it holds no samples", False
    starts = [tuning.first_sample for tuning in capture.tunings] + [capture.length]
    for index, numbered in groupby(_numbered(capture.chunks(), starts[1:-1]), itemgetter(0)):
        center_hz, length = capture.tunings[index].center_hz, starts[index + 1] - starts[index]
        chunks = map(itemgetter(1), numbered)
        try:
            found = _scan(chunks, length, capture, center_hz, classifier, among, tune_hz)
        except _UnscannableError as error:  # After a retuning, another stretch may still do.
            fault = str(error)
        else:
            signals += [placed(s, center_hz, starts[index] / capture.rate_hz) for s in found]
            scanned = True
    if not scanned:
        raise WhatsigError(fault)
    return ranked(without_overload(signals, capture))[: 1 if among else None]


class _UnscannableError(WhatsigError):
    """A stretch is too short, or does not hold the frequency that is tuned."""


def _scan(
    chunks: Iterable[NDArray[np.complex64]],
    length: int,
    capture: Capture,
    center_hz: float | None,
    classifier: Classifier,
    among: Sequence[str],
    tune_hz: float | None,
) -> list[Signal]:
    from whatsig.wideband.scanner import Scanner, offset_hz  # Audio need not wait for this.

    rate_hz = min(capture.rate_hz, max(length / BRIEF_S, LOWEST_RATE_HZ))
    slowed = capture.rate_hz / rate_hz
    try:
        if tune_hz is not None:
            tune_hz = offset_hz(tune_hz, capture.rate_hz, center_hz) / slowed
    except WhatsigError as error:
        raise _UnscannableError(error) from error
    scanner = Scanner(
        classifier, rate_hz, None, tune_hz, among, capture.real, capture.encoding.step
    )
    signals = [signal for chunk in chunks for signal in scanner.feed(chunk)]
    try:
        signals += scanner.flush()
    except WhatsigError as error:
        raise _UnscannableError(error) from error
    return signals if slowed == 1 else [_sped_up(signal, slowed) for signal in signals]


def _sped_up(signal: Signal, factor: float) -> Signal:
    return replace(
        signal,
        center_hz=round(signal.center_hz * factor, 1),
        bandwidth_hz=round(signal.bandwidth_hz * factor, 1),
        snr_db=round(signal.snr_db + 10 * math.log10(factor), 1),
        start_s=signal.start_s / factor,
        end_s=signal.end_s / factor,
        inside=None,
    )


def placed(signal: Signal, center_hz: float | None, from_s: float = 0) -> Signal:
    """Give a signal its radio frequency, and count its times from the recording's start."""
    return replace(
        signal,
        rf_hz=None if center_hz is None else round(center_hz + signal.center_hz, 1),
        start_s=round(signal.start_s + from_s, 4),
        end_s=round(signal.end_s + from_s, 4),
    )


def _numbered(
    chunks: Iterable[NDArray[np.complex64]], cuts: Sequence[int]
) -> Iterator[tuple[int, NDArray[np.complex64]]]:
    """Cut a stream before some samples, and yield each chunk with the number of its stretch."""
    index = done = 0
    for chunk in chunks:
        while index < len(cuts) and cuts[index] < done + len(chunk):
            before, chunk = np.split(chunk, [cuts[index] - done])
            yield index, before
            index, done = index + 1, done + len(before)
        yield index, chunk
        done += len(chunk)
