"""What every source of I/Q frames gives, and how that becomes a stored data set."""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.datasets.store import Dataset, Metadata, allocate, write_dataset
from whatsig.errors import WhatsigError
from whatsig.identify.frames import as_floats, as_frames
from whatsig.params.iq_sources import LONGEST_FRAME, MOST_CLASSES, SHORTEST_FRAME

CHUNK_SAMPLES = 2**18


@dataclass(frozen=True)
class Source:
    """Frames that are read or made a chunk at a time, and what is known about each."""

    metadata: Metadata
    chunks: Iterable[NDArray[Any]]
    """The frames, in order, in any layout that `as_frames` takes."""
    y: NDArray[Any]
    group: NDArray[Any] | None = None
    """Each frame's recording. If that is not known, every frame is its own."""
    snr_db: NDArray[Any] | None = None
    item: NDArray[Any] | None = None
    """Each frame's place in the note `items`, which names what a user can label."""


def in_chunks(frames: Any) -> Iterator[NDArray[Any]]:
    """Slice an array, in memory or on disk, into pieces of a bounded size."""
    step = max(1, CHUNK_SAMPLES // max((1, *frames.shape[1:])))
    return (frames[start : start + step] for start in range(0, len(frames), step))


def store(source: Source, folder: Path) -> Dataset:
    """Check a source and write it as a data set, holding one chunk in memory at a time."""
    count, classes = len(source.y), source.metadata.classes
    group = np.arange(count) if source.group is None else source.group
    columns = {"y": source.y, "group": group, "snr_db": source.snr_db}
    if not count:
        raise WhatsigError("holds no frames")
    if len(set(classes)) < len(classes) or len(classes) > MOST_CLASSES:
        raise WhatsigError(f"class names must differ, and number at most {MOST_CLASSES:,}")
    for name, column in columns.items():
        if column is not None and column.shape != (count,):
            raise WhatsigError(f"{name} must have shape ({count},), not {column.shape}")
    if source.snr_db is not None and not np.isfinite(source.snr_db).all():
        raise WhatsigError("snr_db holds a NaN or an infinity")
    if source.y.min() < -1 or source.y.max() >= len(classes):
        raise WhatsigError(f"labels must be from 0 to {len(classes) - 1}, or -1 for unlabelled")
    if (found := _write_frames(source.chunks, count, folder)) != count:
        raise WhatsigError(f"holds {found} frames but {count} labels")
    arrays = {"y": source.y.astype(np.int64), "group": np.unique(group, return_inverse=True)[1]}
    if source.snr_db is not None:
        arrays["snr_db"] = source.snr_db.astype(np.float32)
    if source.item is not None:
        arrays["item"] = source.item
    return write_dataset(folder, source.metadata, **arrays)


def _write_frames(chunks: Iterable[NDArray[Any]], count: int, folder: Path) -> int:
    x, found = None, 0
    for chunk in map(as_frames, chunks):
        length = chunk.shape[2]
        x = _allocate_frames(count, length, folder) if x is None else x
        if length != x.shape[2]:
            raise WhatsigError(f"frame {found} has {length} samples, but frame 0 has {x.shape[2]}")
        if found + len(chunk) <= count:
            x[found : found + len(chunk)] = as_floats(chunk, found)
        found += len(chunk)
    return found


def _allocate_frames(count: int, length: int, folder: Path) -> NDArray[np.float32]:
    if not SHORTEST_FRAME <= length <= LONGEST_FRAME:
        limits = f"{SHORTEST_FRAME} to {LONGEST_FRAME:,}"
        raise WhatsigError(f"frames must have {limits} samples, not {length}")
    # Writing to a memory map on a full disk kills the process, so look first.
    needed = 2 * count * length * np.dtype(np.complex64).itemsize
    if needed > shutil.disk_usage(folder).free:
        raise WhatsigError(f"the frames and their splits need {needed / 1e9:.1f} GB of free disk")
    return allocate(folder, "x", (count, 2, length), np.float32)
