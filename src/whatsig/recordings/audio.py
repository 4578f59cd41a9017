"""Read an audio file of any common format as a stream of chunks at `AUDIO_RATE_HZ`."""

import math
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from whatsig.errors import WhatsigError
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.recordings.capture import Capture, file_faults
from whatsig.recordings.riff import open_wav
from whatsig.recordings.samples import Rows

CHUNK = 4 * AUDIO_RATE_HZ
LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 1000, 768_000


def read_audio(path: str | PathLike[str]) -> Iterator[NDArray[np.float32]]:
    """Yield a file's audio as mono chunks, in bounded memory. Of several channels, the loudest.

    The error for a bad file names the cause and leaves naming the file to the caller.
    """
    return map(Loudest(), read_channels(path))


def read_channels(path: str | PathLike[str]) -> Iterator[Rows]:
    """As `read_audio`, but every channel, as chunks of (sample, channel)."""
    file = Path(path)
    with file_faults():
        wav = open_wav(file) if file.is_file() else None
    if wav and wav.capture:
        yield from resampled(wav.capture.rows(), wav.capture.rate_hz)
        return
    from whatsig.recordings.decoded import decode  # A plain WAV file need not wait for FFmpeg.

    for rate_hz, blocks in decode(file, bool(wav and wav.open_ended)):
        yield from resampled(blocks, rate_hz)


def open_audio(file: Path) -> Capture:
    """Return an audio file's samples at their own rate. It cannot be a pipe."""
    with file_faults():
        if (wav := open_wav(file)) and wav.capture:
            return wav.capture
    from whatsig.recordings.decoded import open_decoded

    return open_decoded(file)


class Loudest:
    """Picks the channel that has been loudest, over a `memory` of so many samples.

    A receiver is often wired to only one, and a mix would cancel channels in antiphase.
    """

    def __init__(self, memory: float = math.inf) -> None:
        self._memory, self._energy, self._channel = memory, np.zeros(1), 0

    def __call__(self, rows: Rows) -> NDArray[np.float32]:
        if rows.shape[1] > 1 and len(rows):
            fading = math.exp(-len(rows) / self._memory)
            self._energy = fading * self._energy + len(rows) * rows.var(axis=0, dtype=np.float64)
            if self._energy.max() > 2 * self._energy[self._channel]:
                self._channel = int(self._energy.argmax())
        return np.ascontiguousarray(rows[:, self._channel])


def resampled(blocks: Iterable[Rows], rate_hz: float) -> Iterator[Rows]:
    """Yield blocks at `AUDIO_RATE_HZ`, gathered until they make a `CHUNK`. None is empty."""
    if not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_RATE_HZ:
        limits = f"{LOWEST_RATE_HZ} to {HIGHEST_RATE_HZ} Hz"
        raise WhatsigError(f"its sample rate, {rate_hz:.10g} Hz, is not {limits}")
    held: list[Rows] = []
    count = 0
    for rows in blocks if rate_hz == AUDIO_RATE_HZ else _converted(blocks, rate_hz):
        held.append(rows)
        if (count := count + len(rows)) >= CHUNK:
            yield np.concatenate(held)
            held, count = [], 0
    if count:
        yield np.concatenate(held)


def _converted(blocks: Iterable[Rows], rate_hz: float) -> Iterator[Rows]:
    """A DC offset is kept from the filter, where it would click at the start and the end."""
    import soxr

    resampler = None
    for rows in filter(len, blocks):
        if not resampler:
            resampler = soxr.ResampleStream(rate_hz, AUDIO_RATE_HZ, rows.shape[1])
            offset = np.array([column.mean() for column in rows.T])
        yield resampler.resample_chunk(rows - offset) + offset
    if resampler:
        yield resampler.resample_chunk(rows[:0], last=True) + offset
