"""Annotated SigMF recordings: each annotation is cut into frames that carry its `core:label`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.datasets.store import Metadata
from whatsig.errors import WhatsigError
from whatsig.identify.frames import as_floats, as_frames, reading
from whatsig.params.iq_sources import File
from whatsig.recordings.sigmf_files import ARCHIVE, META, SUFFIXES, open_sigmf
from whatsig.sources.iq.arrays import index_names
from whatsig.sources.iq.source import CHUNK_SAMPLES, Source


@dataclass(frozen=True)
class Burst:
    file: Path
    start: int
    frames: int
    label: str


def recordings_in(path: Path) -> list[Path]:
    """Return the SigMF recordings that a path names: itself, or those anywhere in its folder."""
    if path.is_dir():
        return sorted(file for file in path.rglob("*") if file.suffix in (META, ARCHIVE))
    return [path] if path.suffix in SUFFIXES else []


def read_annotated(files: list[Path], params: File) -> Source:
    """A recording without annotations, and an annotation without a label, is unlabelled."""
    bursts: dict[Path, list[Burst]] = {}
    rates = set()
    for file in files:
        with reading(file):
            recording = _open(file, skip_checksum=False)
            rates.add(recording.get_global_field("core:sample_rate"))
            bursts[file] = list(_bursts(file, recording, params.frame_length))
    if len(rates) > 1:
        raise WhatsigError(f"the recordings differ in sample rate: {sorted(map(str, rates))}")

    def chunks() -> Iterator[NDArray[Any]]:
        for file, theirs in bursts.items():
            with reading(file):
                recording = _open(file, skip_checksum=True)
                for burst in theirs:
                    yield from _frames(recording, burst, params.frame_length)

    every = [burst for theirs in bursts.values() for burst in theirs]
    if not every:
        raise WhatsigError(f"no annotation is as long as a frame of {params.frame_length} samples")
    counts, (classes, labels) = [b.frames for b in every], index_names([b.label for b in every])
    groups = (
        [str(burst.file) for burst in every]
        if params.group_by == "file"
        else _overlaps(every, params.frame_length)
    )
    group = np.unique(groups, return_inverse=True)[1]
    metadata = Metadata(classes=classes, origin="unstated", sample_rate_hz=rates.pop())
    return Source(metadata, chunks(), np.repeat(labels, counts), np.repeat(group, counts))


def _open(file: Path, skip_checksum: bool) -> Any:
    recording = open_sigmf(file, skip_checksum)
    if not recording.is_complex_data or recording.num_channels != 1:
        raise WhatsigError("must hold one channel of complex samples")
    return recording


def _bursts(file: Path, recording: Any, length: int) -> Iterator[Burst]:
    total = recording.sample_count
    for annotation in sorted(recording.get_annotations(), key=_start) or [{}]:
        start = _start(annotation)
        count = int(annotation.get("core:sample_count", total - start))
        if not 0 <= start <= start + count <= total:
            raise WhatsigError(
                f"truncated: an annotation ends at {start + count} of {total} samples"
            )
        if count >= length:
            yield Burst(file, start, count // length, str(annotation.get("core:label", "")))


def _start(annotation: dict[str, Any]) -> int:
    return int(annotation.get("core:sample_start", 0))


def _overlaps(bursts: list[Burst], length: int) -> list[str]:
    """Name a group for each burst. Bursts that share samples share a group."""
    names, file, end = [], None, 0
    for burst in bursts:
        if burst.file != file or burst.start >= end:
            name, file, end = f"{burst.file}@{burst.start}", burst.file, 0
        end = max(end, burst.start + burst.frames * length)
        names.append(name)
    return names


def _frames(recording: Any, burst: Burst, length: int) -> Iterator[NDArray[np.float32]]:
    step = max(1, CHUNK_SAMPLES // length)
    for first in range(0, burst.frames, step):
        count = min(step, burst.frames - first)
        samples = recording.read_samples(burst.start + first * length, count * length)
        yield as_floats(as_frames(samples.reshape(count, length)), first)
