"""Any stretch of a recording as complex samples, without reading the rest."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.errors import WhatsigError
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.recordings.capture import Capture
from whatsig.recordings.examples import Opened

Complex = NDArray[np.complex64]


@dataclass(frozen=True)
class Excerpts:
    length: int
    rate_hz: float | None
    read: Callable[[int, int], Complex]
    """Takes the first sample and the one after the last."""
    audio: bool = False


def holds_samples(array: NDArray[Any]) -> bool:
    """Tell an array of samples, complex (N,) or real (N, 2) or (2, N), from one of frames."""
    if array.dtype.kind == "c":
        return array.ndim == 1
    return array.dtype.kind in "iuf" and array.ndim == 2 and 2 in array.shape


@contextmanager
def excerpts(opened: Opened) -> Iterator[Excerpts]:
    """Audio and compressed I/Q are decoded into a temporary file, until the block ends."""
    if (array := opened.array) is not None:
        array = array.T if array.ndim == 2 and array.shape[1] != 2 else array
        yield Excerpts(len(array), opened.rate_hz, partial(_of_array, array))
    elif (capture := opened.recording.iq) and len(spans := np.array([*capture.spans()], np.int64)):
        ends = np.cumsum(spans[:, 1])
        yield Excerpts(capture.length, opened.rate_hz, partial(_of_capture, capture, spans, ends))
    else:
        chunks = capture.chunks() if capture else opened.recording.audio()
        with tempfile.TemporaryFile() as file:
            file.writelines(chunk.astype(np.complex64).tobytes() for chunk in chunks)

            def read(first: int, last: int) -> Complex:
                file.seek(8 * first)
                return np.frombuffer(file.read(8 * (last - first)), np.complex64)

            rate_hz = opened.rate_hz if capture else AUDIO_RATE_HZ
            yield Excerpts(file.tell() // 8, rate_hz, read, audio=not capture)


def _of_array(array: NDArray[Any], first: int, last: int) -> Complex:
    with np.errstate(over="ignore"):
        samples = np.array(array[first:last], "c8" if array.ndim == 1 else "f4", order="C")
    if array.dtype.kind == "u":
        samples -= np.iinfo(array.dtype).max / 2
    if not np.isfinite(samples).all():
        raise WhatsigError("it holds a NaN or an infinity")
    return samples.view(np.complex64).ravel()


def _of_capture(
    capture: Capture, spans: NDArray[np.int64], ends: NDArray[np.int64], first: int, last: int
) -> Complex:
    """`ends` counts the bytes of samples up to the end of each span."""
    start, end = first * capture.encoding.sample_bytes, last * capture.encoding.sample_bytes
    wanted = []
    for index in range(np.searchsorted(ends, start, "right"), np.searchsorted(ends, end) + 1):
        position, size = spans[index].tolist()
        before = int(ends[index]) - size
        skipped = max(0, start - before)
        wanted.append((position + skipped, min(size, end - before) - skipped))
    return np.concatenate([*replace(capture, spans=wanted.copy).chunks()])
