"""Stored samples to floats: the sample formats of raw I/Q files, WAV and SigMF."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from whatsig.errors import WhatsigError

DATATYPES = {"cu8": "u1", "cs8": "i1", "cs16": "<i2", "cf32": "<f4"}
"""The formats of raw I/Q, and the NumPy type of I and of Q in each."""
INT24, INT24_BIG = "V3", "S3"
"""These stand for little- and big-endian integers of three bytes, which NumPy lacks."""
LARGEST = 1e12
"""Beyond this, powers would overflow single precision."""
MOST_CHANNELS = 64
NOT_NUMBERS = "many samples are not numbers, or are huge; is the format right?"

Rows = NDArray[np.float32]
"""Samples as (sample, column)."""


@dataclass(frozen=True)
class Encoding:
    dtype: np.dtype[Any]
    columns: int = 2
    """Numbers in a sample: I and Q, or real channels."""
    law: Literal["a", "mu"] | None = None
    """Of bytes that are companded as in G.711."""

    def __post_init__(self) -> None:
        check_channels(self.columns)

    @property
    def sample_bytes(self) -> int:
        return self.dtype.itemsize * self.columns

    @property
    def step(self) -> float:
        """The difference between neighbouring values, once decoded; 0 for floats."""
        return 0 if self.dtype.kind == "f" else 2.0 ** (1 - 8 * self.dtype.itemsize)

    def decode(self, data: bytes) -> Rows:
        """Return the whole samples in some bytes, as `floats` but `mended`."""
        (rows,) = mended([self.floats(data)])
        return rows

    def floats(self, data: bytes) -> Rows:
        """Return the whole samples in some bytes as they are. Integers' full scale is 1."""
        stored = np.frombuffer(data, self.dtype, len(data) // self.sample_bytes * self.columns)
        if self.law:
            return _expansion(self.law)[stored].reshape(-1, self.columns)
        if self.dtype.itemsize == 3:
            octets = stored.view("u1").reshape(-1, 3)[:, :: 1 if self.dtype == INT24 else -1]
            stored = np.zeros(len(stored), "<i4")
            stored.view("u1").reshape(-1, 4)[:, 1:] = octets
        with np.errstate(over="ignore", invalid="ignore"):
            floats = stored.astype(np.float32).reshape(-1, self.columns)
        if stored.dtype.kind == "u":  # Offset binary, as an RTL-SDR writes it.
            floats -= np.iinfo(stored.dtype).max / 2
        if stored.dtype.kind != "f":
            floats *= 2.0 ** (1 - 8 * stored.dtype.itemsize)
        return floats


def _expansion(law: Literal["a", "mu"]) -> NDArray[np.float32]:
    """Return the value of each byte: a sign, a segment of three bits and a step of four."""
    codes = np.arange(256) ^ (0x55 if law == "a" else 0x7F)
    segments, steps = codes >> 4 & 7, 2 * (codes & 15) + 1
    if law == "a":
        sizes = np.where(segments, (steps + 32) << segments, 2 * steps)
    else:
        sizes = ((steps + 32) << segments) - 33
    return (np.where(codes & 128, sizes, -sizes) / 2**13).astype(np.float32)


def mended(blocks: Iterable[Rows]) -> Iterator[Rows]:
    """Put silence for a glitch's NaNs and infinities. Refuse what has too many to be a glitch."""
    bad_count = count = 0
    for rows in blocks:
        count += rows.size
        if not (rows.min(initial=0) > -LARGEST and rows.max(initial=0) < LARGEST):
            bad = ~(np.abs(rows) < LARGEST)
            if np.mean(bad & np.isfinite(rows)) > 0.01:  # Other bytes than floats.
                raise WhatsigError(NOT_NUMBERS)
            rows, bad_count = np.where(bad, np.float32(0), rows), bad_count + int(bad.sum())
        yield rows
    if bad_count > count / 2:
        raise WhatsigError(NOT_NUMBERS)


def check_channels(count: int) -> None:
    if not 1 <= count <= MOST_CHANNELS:
        raise WhatsigError(f"it has {count} channels, and the limit is {MOST_CHANNELS}")


def raw_encoding(datatype: str) -> Encoding:
    if datatype not in DATATYPES:
        raise WhatsigError(f"no sample format {datatype!r}; there are {', '.join(DATATYPES)}")
    return Encoding(np.dtype(DATATYPES[datatype]))


def evident_datatype(data: bytes) -> str | None:
    """Tell the format from the start of a raw capture, if only one makes its samples small.

    Read in the wrong format, samples scatter over the whole range.
    """
    octets = np.frombuffer(data, "u1", len(data) // 8 * 8)
    if len(octets) < 1024 or not octets.any():
        return None
    exponents = octets[3::4] & 127  # 43 to 80 are magnitudes of about 1e-12 to 1e10.
    if np.mean(((exponents > 42) & (exponents < 81)) | (octets.view("<u4") == 0)) > 0.999:
        return "cf32"
    if np.abs(octets - 127.5).reshape(-1, 2).mean(axis=0).max() < 48:
        return "cu8"
    even, odd = np.abs(octets.view("i1") + 0.5).reshape(-1, 2).mean(axis=0)
    if odd < 48 and even > 1.3 * odd:
        return "cs16"
    return "cs8" if odd < 48 and 0.85 < even / odd < 1.15 else None
