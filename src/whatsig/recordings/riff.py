"""WAV files: RIFF, RIFX, RF64 and Wave64, unfinished ones, and KiwiSDR's chain of chunks."""

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from whatsig.recordings.capture import Capture, Span, Tuning
from whatsig.recordings.samples import INT24, INT24_BIG, Encoding

PCM, FLOAT, A_LAW, MU_LAW, EXTENSIBLE = 1, 3, 6, 7, 0xFFFE
DTYPES = {
    (PCM, 1): "u1",
    (PCM, 2): "<i2",
    (PCM, 3): INT24,
    (PCM, 4): "<i4",
    (FLOAT, 4): "<f4",
    (FLOAT, 8): "<f8",
}
MOST_HEADER_CHUNKS = 64


@dataclass(frozen=True)
class Layout:
    """How one kind of WAV file frames its chunks."""

    header: str = "<4sI"
    """A chunk's name and size."""
    first: int = 12
    alignment: int = 2
    counted: int = 0
    """Bytes of its own header that a chunk's size includes."""


LAYOUTS = {
    b"RIFF": Layout(),
    b"RF64": Layout(),
    b"BW64": Layout(),
    b"RIFX": Layout(">4sI"),
    b"riff": Layout("<4s12xQ", first=40, alignment=8, counted=24),  # Names begin a GUID.
}


@dataclass(frozen=True)
class Wav:
    capture: Capture | None
    """Its channels, as real ones, unless they are compressed."""
    kiwi: bool
    """Whether it has a KiwiSDR's time stamps between its samples."""
    open_ended: bool
    """Whether samples run to the end of the file, whatever its header says."""


def open_wav(file: Path) -> Wav | None:
    """Return None for anything but a WAV file that has a format and a place for samples."""
    header: dict[bytes, bytes] = {}
    with file.open("rb") as stream:
        head, end = stream.read(28), stream.seek(0, os.SEEK_END)
        if not (layout := LAYOUTS.get(head[:4])) or (
            head[8:12] != b"WAVE" and head[24:] != b"wave"
        ):
            return None
        for name, first, size in islice(_chunks(file, layout), MOST_HEADER_CHUNKS):
            stream.seek(first)
            header.setdefault(name, stream.read(min(size, 64)))
    if len(header.get(b"fmt ", b"")) < 16 or b"data" not in header:
        return None
    kiwi, span = b"kiwi" in header, _only_span(file, layout, end)
    encoding, rate_hz = read_format(header[b"fmt "], layout.header[0])
    spans = partial(_chained_spans, file, layout) if kiwi else [span].copy
    tunings = (Tuning(center_hz=_center_hz(header.get(b"auxi", b""))),)
    capture = Capture(file, encoding, spans, rate_hz, tunings, real=True) if encoding else None
    return Wav(capture, kiwi, sum(span) == end)


def read_format(form: bytes, order: str = "<") -> tuple[Encoding | None, int]:
    """Read a `fmt ` chunk of 16 bytes or more: the encoding, unless compressed, and the rate."""
    tag, channels, rate_hz, _, sample_bytes, bits = struct.unpack_from(order + "HHIIHH", form)
    if tag == EXTENSIBLE:  # Writers of RIFX disagree on the order of these bytes.
        tag = max(form[24:28], default=0) if form[24:28].count(0) == 3 else 0
    if tag in (A_LAW, MU_LAW):
        return Encoding(np.dtype("u1"), channels, "a" if tag == A_LAW else "mu"), rate_hz
    # Some writers leave the channels out of a sample's size.
    size = max(sample_bytes // max(channels, 1), -(-bits // 8))
    if not (dtype := DTYPES.get((tag, size))):
        return None, rate_hz
    if order == ">":
        dtype = INT24_BIG if dtype == INT24 else dtype.replace("<", ">")
    return Encoding(np.dtype(dtype), channels), rate_hz


def _center_hz(auxi: bytes) -> float | None:
    """SpectraVue's chunk, which HDSDR and SDR# write too: two times of 16 bytes, then the centre.

    SDR Console puts XML under the same name.
    """
    if len(auxi) < 36 or auxi.startswith((b"<", b"\xff\xfe")):
        return None
    return float(int.from_bytes(auxi[32:36], "little")) or None


def _chunks(file: Path, layout: Layout, whole: bool = False) -> Iterator[tuple[bytes, int, int]]:
    """Yield each chunk's name, first byte and size, up to the first that is not one."""
    position, end, long_size = layout.first, file.stat().st_size, 0
    header = struct.Struct(layout.header)
    with file.open("rb") as stream:
        while (first := position + header.size) <= end:
            stream.seek(position)
            name, size = header.unpack(stream.read(header.size))
            size = max(size - layout.counted, 0)
            if name == b"ds64":
                long_size = int.from_bytes(stream.read(16)[8:], "little")
            if name == b"data" and size == 0xFFFFFFFF:
                size = long_size or end
            if not all(32 <= letter < 127 for letter in name) or (whole and first + size > end):
                return
            yield name, first, min(size, end - first)
            position = first + size + -size % layout.alignment


def _chained_spans(file: Path, layout: Layout) -> Iterator[Span]:
    return ((first, size) for name, first, size in _chunks(file, layout) if name == b"data")


def _only_span(file: Path, layout: Layout, end: int) -> Span:
    """A recorder that crashed, or passed 4 GiB, leaves samples after the size that it stated.

    Samples may spell a chunk's name, but hardly also a size that fits the file.
    """
    first, size = next(_chained_spans(file, layout))
    followed = any(start > first for _, start, _ in _chunks(file, layout, whole=True))
    padded = 0 < end - first - size <= -size % layout.alignment
    return first, size if size and (followed or padded) else end - first
