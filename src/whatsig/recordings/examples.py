"""Open a recording for `learn` or `predict`, which can do without a sample rate."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.errors import WhatsigError
from whatsig.recordings import names, sigmf_files
from whatsig.recordings.capture import Capture
from whatsig.recordings.recording import RAW_SUFFIXES, Hints, Recording, open_recording

NOMINAL_RATE_HZ = 1e6
"""Stands for a rate that nobody states."""
RAW = {*RAW_SUFFIXES, *(f".{name}" for each in names.SUFFIXES.values() for name in each.split())}
AUDIO = {
    f".{name}"
    for name in "wav wave rf64 w64 flac mp3 ogg oga opus m4a mp4 aac webm mka wma aif aiff au caf "
    "amr 3gp".split()
}
SUFFIXES = frozenset({*RAW, *AUDIO, *sigmf_files.SUFFIXES, ".npy"})
"""Of the files in a folder, these are taken for recordings."""


@dataclass(frozen=True)
class Item:
    """A recording, or a stretch and a band of one."""

    file: Path
    label: str | None = None
    start_s: float | None = None
    end_s: float | None = None
    low_hz: float | None = None
    """In I/Q, an offset from the capture's centre."""
    high_hz: float | None = None


@dataclass(frozen=True)
class Opened:
    recording: Recording
    rate_hz: float | None = None
    """Of I/Q, if the file or the user states it."""
    array: NDArray[Any] | None = None
    """An `.npy`, mapped."""

    @property
    def is_audio(self) -> bool:
        return self.array is None and not self.recording.iq

    def annotations(self) -> list[Item]:
        """Return a SigMF recording's annotations, in the order of time."""
        if not (capture := self.recording.capture) or not capture.sigmf:
            return []
        try:
            items = [_item(self.recording.path, capture, a) for a in capture.sigmf["annotations"]]
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            raise WhatsigError(f"an annotation is malformed: {error}") from error
        return sorted(items, key=lambda item: item.start_s or 0)


def open_example(file: Path, hints: Hints | None = None) -> Opened:
    """The hints' rate and datatype are only for files that state none."""
    hints, name, suffix = hints or Hints(), names.read_name(file), file.suffix.lower()
    rate_hz = name.rate_hz or hints.rate_hz
    if suffix == ".npy":
        return Opened(Recording(file), _checked(rate_hz), np.lib.format.open_memmap(file, "r"))
    if suffix in sigmf_files.SUFFIXES:
        recording = open_recording(file, Hints(NOMINAL_RATE_HZ, iq=hints.iq))
        assert recording.capture and recording.capture.sigmf
        rate_hz = recording.capture.sigmf["global"].get("core:sample_rate") or rate_hz
    elif suffix in RAW or (hints.datatype and suffix not in AUDIO):
        datatype = name.datatype or hints.datatype
        recording = open_recording(file, Hints(NOMINAL_RATE_HZ, datatype=datatype))
    else:
        recording = open_recording(file, Hints(iq=hints.iq))
        return Opened(recording, recording.iq.rate_hz if recording.iq else None)
    assert recording.capture
    rate_hz = _checked(rate_hz)
    capture = replace(recording.capture, rate_hz=rate_hz or NOMINAL_RATE_HZ)
    return Opened(replace(recording, capture=capture), rate_hz)


def _checked(rate_hz: object) -> float | None:
    if rate_hz is None:
        return None
    if not isinstance(rate_hz, int | float) or not 1 <= rate_hz <= 1e11:
        raise WhatsigError(f"the sample rate, {rate_hz!r:.30}, is not a number from 1 to 1e11 Hz")
    return float(rate_hz)


def _item(file: Path, capture: Capture, annotation: dict[str, Any]) -> Item:
    assert capture.sigmf
    start, total = int(annotation.get("core:sample_start", 0)), capture.length
    # Indices should count from `core:offset`, but some writers count from the file's start.
    offset = int(capture.sigmf["global"].get("core:offset", 0))
    if all(each.get("core:sample_start", 0) >= offset for each in capture.sigmf["captures"][:1]):
        start -= offset
    end = start + int(annotation.get("core:sample_count", total - start))
    if not 0 <= start <= end <= total:
        raise WhatsigError(f"truncated: an annotation ends at {end} of {total} samples")
    label = annotation.get("core:label")
    times = start / capture.rate_hz, end / capture.rate_hz
    edges = _edges(capture, annotation, start)
    return Item(file, None if label is None else str(label), *times, *edges)


def _edges(
    capture: Capture, annotation: dict[str, Any], start: int
) -> tuple[float | None, float | None]:
    """SigMF wants radio frequencies where the centre is known, but offsets are written too."""
    low, high = (float(annotation.get(f"core:freq_{e}_edge", math.nan)) for e in ("lower", "upper"))
    center = [each.center_hz for each in capture.tunings if each.first_sample <= start][-1]
    for origin in (center or 0, 0):
        if low < high and abs((low + high) / 2 - origin) <= capture.rate_hz / 2:
            return low - origin, high - origin
    return None, None
