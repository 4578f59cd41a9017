"""A user's collection of recordings, cut into labelled frames."""

import hashlib
import math
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, replace
from itertools import groupby
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from whatsig.datasets.store import Metadata
from whatsig.errors import WhatsigError
from whatsig.identify.frames import as_floats, as_frames, reading
from whatsig.identify.framing import Framing, Stretch, cut, evenly
from whatsig.params.iq_sources import File
from whatsig.recordings.examples import Item, Opened, open_example
from whatsig.recordings.excerpts import excerpts, holds_samples
from whatsig.recordings.sigmf_files import check_hash
from whatsig.sources.collection import Collection
from whatsig.sources.iq.arrays import index_names
from whatsig.sources.iq.choose_framing import choose_framing
from whatsig.sources.iq.source import CHUNK_SAMPLES, Source

MOST_FRAMES_AN_ITEM, FEWEST_FRAMES_AN_ITEM = 4096, 8
SCANNED = 8
"""Samples that are searched for signals, for each that may be kept."""


def read_collection(collection: Collection, params: File, stack: ExitStack) -> Source:
    """The frames wait in a temporary file, which `stack` closes."""
    framing = choose_framing(collection, params)
    shares = _shares(collection.items, max(1, params.most_samples // framing.frame_length))
    spool = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    skipped = list(collection.skipped)
    if left := len(collection.items) - len(shares):
        skipped.append(f"{left:,} recordings or annotations, for want of time")
    counts: dict[Item, int] = {}
    originals, labels, of_frames = _Originals(), dict[Item, Item](), set()
    for file, group in groupby(shares, lambda item: item.file):
        items = list(group)
        try:
            with reading(file):
                opened = open_example(file, collection.hints)
                original = originals.of(opened)
                if opened.array is not None and not holds_samples(opened.array):
                    of_frames.add(file)
                items = [item for item in items if _is_new(item, original, labels)]
                for item, frames in _frames(opened, items, framing, shares):
                    spool.write(frames.tobytes())
                    counts[item] = len(frames)
        except WhatsigError as error:
            if any(item.label for item in items):
                raise
            skipped.append(str(error))
    root = params.path if params.path.is_dir() else params.path.parent
    empty = f"silent, or shorter than a frame of {framing.frame_length} samples"
    skipped += [f"{item.name(root)}: {empty}" for item, count in counts.items() if not count]
    items = [item for item, count in counts.items() if count]
    if lost := sorted(set(collection.classes) - {item.label for item in items}):
        skipped.append(f"the class {', '.join(lost)}: its recordings are all {empty}")
        if len(collection.classes) - len(lost) < 2:
            raise WhatsigError(skipped[-1])

    classes, y = index_names([item.label or "" for item in items])
    member = np.repeat(np.arange(len(items)), [counts[item] for item in items])
    copies = [replace(item, file=originals.found[item.file]) for item in items]
    groups = np.array(_groups(copies, params.group_by == "burst"))[member]
    if params.group_by == "burst":  # In a file of frames, each is one.
        alone = np.array([item.file in of_frames for item in items])[member]
        groups = np.where(alone, -np.arange(len(groups)), groups)
    notes: dict[str, Any] = {
        "frontend": asdict(framing),
        "items": [item.name(root) for item in items],
        "skipped": skipped,
    }
    metadata = Metadata(
        classes=classes, origin="unstated", sample_rate_hz=framing.sample_rate_hz, notes=notes
    )
    return Source(metadata, _spooled(spool, framing), y[member], groups, item=member)


def _shares(items: list[Item], frames: int) -> dict[Item, int]:
    """Share the frames: half to the unlabelled items, and the rest equally to the classes."""
    sizes, seen = Counter(item.label for item in items), Counter[str | None]()
    unlabelled = frames // 2 if None in sizes else 0
    a_class = (frames - unlabelled) // max(1, len(sizes) - (None in sizes))
    shares = {}
    for item in items:
        share = max(a_class if item.label else unlabelled, FEWEST_FRAMES_AN_ITEM)
        taken = min(sizes[item.label], share // FEWEST_FRAMES_AN_ITEM)
        if seen[item.label] * taken % sizes[item.label] < taken:  # Evenly spread.
            shares[item] = share // taken
        seen[item.label] += 1
    return shares


def _frames(
    opened: Opened, items: list[Item], framing: Framing, shares: dict[Item, int]
) -> Iterator[tuple[Item, NDArray[np.float32]]]:
    length = framing.frame_length
    if opened.array is not None and not holds_samples(opened.array):
        frames = as_frames(opened.array)
        if frames.shape[2] % length:
            raise WhatsigError(f"its frames have {frames.shape[2]} samples, and not {length}")
        pieces = frames.shape[2] // length
        for item in items:
            rows = as_floats(frames[evenly(len(frames), math.ceil(shares[item] / pieces))])
            yield item, rows.reshape(-1, 2, pieces, length).swapaxes(1, 2).reshape(-1, 2, length)
        return
    if framing.sample_rate_hz and not (opened.rate_hz or opened.is_audio):
        raise WhatsigError("it states no sample rate, though other recordings do; give --rate")
    with excerpts(opened) as samples:
        read_whole = samples.length <= SCANNED * length * sum(shares[item] for item in items)
        if read_whole and (capture := opened.recording.capture) and capture.sigmf:
            check_hash(opened.recording.path)
        for item in items:
            most, scan = min(shares[item], MOST_FRAMES_AN_ITEM), SCANNED * shares[item] * length
            yield item, cut(Stretch(samples, item), framing, most, scan)


class _Originals:
    """Finds the first file with the same samples. Only likely copies are read whole."""

    def __init__(self) -> None:
        self.found: dict[Path, Path] = {}
        self._alike: dict[bytes, tuple[Path, Path]] = {}
        self._whole: dict[bytes, Path] = {}
        self._digests: dict[Path, bytes] = {}

    def of(self, opened: Opened) -> Path:
        file, capture = opened.recording.path, opened.recording.capture
        data = Path(capture.file) if capture and capture.sigmf else file
        size = data.stat().st_size
        with data.open("rb") as stream:
            stream.seek(size // 2)
            sample = hashlib.sha256(b"%d " % size + stream.read(2**14)).digest()
        self.found[file] = file
        if (first := self._alike.setdefault(sample, (file, data)))[0] != file:
            self._whole.setdefault(self._digest(first[1]), first[0])
            self.found[file] = self._whole.setdefault(self._digest(data), file)
        return self.found[file]

    def _digest(self, data: Path) -> bytes:
        if data not in self._digests:
            with data.open("rb") as stream:
                self._digests[data] = hashlib.file_digest(stream, "sha256").digest()
        return self._digests[data]


def _is_new(item: Item, original: Path, seen: dict[Item, Item]) -> bool:
    """A copy adds nothing, unless it brings the first label."""
    key = replace(item, file=original, label=None)
    first = seen.setdefault(key, item)
    if item.label and not first.label:
        seen[key] = first = item
    if item.label and first.label != item.label and first.file != item.file:
        raise WhatsigError(f"it is {item.label!r}, but a copy of {first.file}, a {first.label!r}")
    return first.file == item.file


def _groups(items: list[Item], by_burst: bool) -> list[int]:
    """Number the items' recordings. Bursts that share samples count as one."""
    groups, number, file, end = [0] * len(items), 0, None, 0.0
    for index in sorted(range(len(items)), key=lambda i: (items[i].file, items[i].start_s or 0)):
        item = items[index]
        if item.file != file or (by_burst and (item.start_s or 0) >= end):
            number, file, end = number + 1, item.file, 0
        end = max(end, math.inf if item.end_s is None else item.end_s)
        groups[index] = number
    return groups


def _spooled(spool: IO[bytes], framing: Framing) -> Iterator[NDArray[np.float32]]:
    length = framing.frame_length
    spool.seek(0)
    while data := spool.read(8 * length * max(1, CHUNK_SAMPLES // length)):
        yield np.frombuffer(data, np.float32).reshape(-1, 2, length)
