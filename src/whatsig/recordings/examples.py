"""Open a recording for `learn` or `predict`, which can do without a sample rate."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.errors import WhatsigError
from whatsig.recordings import names, sigmf_files
from whatsig.recordings.capture import Capture
from whatsig.recordings.numpy_files import open_npy
from whatsig.recordings.recording import RAW_SUFFIXES, Hints, Recording, open_recording
from whatsig.recordings.sigmf_fields import START, first_index
from whatsig.recordings.stereo import likeness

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

    def name(self, root: Path) -> str:
        """Say where it is, by its path from a folder."""
        file = self.file.relative_to(root) if self.file.is_relative_to(root) else self.file
        name = file.as_posix().encode(errors="replace").decode()
        if self.start_s is not None:
            name += f" at {self.start_s:.6g} s"
        if self.low_hz is not None and self.high_hz is not None:
            name += f", {(self.low_hz + self.high_hz) / 2:+.0f} Hz"
        return name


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
        first, total = first_index(capture.sigmf), capture.length
        notes, file = capture.sigmf["annotations"], self.recording.path
        return [_item(file, capture, each, each[START] - first, total) for each in notes]


def open_example(file: Path, hints: Hints | None = None) -> Opened:
    """The hints' rate and datatype are only for files that state none."""
    hints, name, suffix = hints or Hints(), names.read_name(file), file.suffix.lower()
    rate_hz = name.rate_hz or hints.rate_hz
    if suffix == ".npy":
        return Opened(Recording(file), _checked(rate_hz), open_npy(file))
    if sigmf_files.is_sigmf(file):
        recording = open_recording(file, Hints(NOMINAL_RATE_HZ, iq=hints.iq))
        if recording.capture and recording.capture.sigmf:
            rate_hz = recording.capture.sigmf["global"].get("core:sample_rate") or rate_hz
    elif suffix in RAW or (hints.datatype and suffix not in AUDIO):
        datatype = name.datatype or hints.datatype
        recording = open_recording(file, Hints(NOMINAL_RATE_HZ, datatype=datatype))
    else:
        paired = _evident_pair(file) if hints.iq is None and name.iq is None else None
        recording = paired or open_recording(file, Hints(iq=hints.iq))
        return Opened(recording, recording.iq.rate_hz if recording.iq else None)
    assert recording.capture
    rate_hz = _checked(rate_hz)
    capture = replace(recording.capture, rate_hz=rate_hz or NOMINAL_RATE_HZ)
    return Opened(replace(recording, capture=capture), rate_hz)


def _evident_pair(file: Path) -> Recording | None:
    """Open a WAV as I/Q if its two channels are equally strong and have nothing in phase."""
    with suppress(WhatsigError):
        if file.suffix.lower() == ".wav" and (pair := open_recording(file, Hints(iq=True))).iq:
            rows = pair.iq.probe()
            if likeness(rows) != "audio" and np.abs(np.corrcoef(rows.T)).min() < 0.2:
                return pair
    return None


def _checked(rate_hz: object) -> float | None:
    if rate_hz is None:
        return None
    if not isinstance(rate_hz, int | float) or not 1 <= rate_hz <= 1e11:
        raise WhatsigError(f"the sample rate, {rate_hz!r:.30}, is not a number from 1 to 1e11 Hz")
    return float(rate_hz)


def _item(file: Path, capture: Capture, annotation: dict[str, Any], start: int, total: int) -> Item:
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
