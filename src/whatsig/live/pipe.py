"""Samples from a pipe: raw PCM, raw I/Q, or a WAV stream."""

import threading
from collections.abc import Iterator
from io import BufferedReader
from queue import Empty, Queue

import numpy as np

from whatsig.errors import WhatsigError
from whatsig.live.inputs import MEMORY_S, NOTHING, POLL_S, Block, Input
from whatsig.recordings.audio import Loudest
from whatsig.recordings.recording import CONTAINERS
from whatsig.recordings.riff import read_format
from whatsig.recordings.samples import Encoding, raw_encoding

PCM = Encoding(np.dtype("<i2"), columns=1)
READ_BYTES, READS_AHEAD = 2**16, 512
"""32 MiB are read ahead, so that an SDR is not held up while a window is classified."""
LONGEST_HEADER = 2**20


def open_pipe(
    pipe: BufferedReader, rate_hz: float | None = None, datatype: str | None = None
) -> Input:
    """Read 16-bit mono PCM, or with a `datatype` I/Q. A WAV header speaks for itself."""
    encoding = raw_encoding(datatype) if datatype else PCM
    if not (head := pipe.read(12)):
        raise WhatsigError("standard input is empty")
    if head[:4] in (b"RIFF", b"RF64") and head[8:] == b"WAVE":
        (encoding, rate_hz), head = _read_header(pipe), b""
        if datatype and encoding.columns != 2:
            raise WhatsigError("--format is for I/Q, and this WAV stream has not two channels")
    elif head.startswith(CONTAINERS):
        raise WhatsigError("standard input is not raw samples or WAV; use `whatsig identify`")
    if rate_hz is None:
        raise WhatsigError("raw samples do not say their rate; give --rate")
    blocks = _blocks(_read_ahead(pipe, head), encoding, rate_hz, bool(datatype))
    return Input("standard input", rate_hz, blocks, bool(datatype))


def _read_header(pipe: BufferedReader) -> tuple[Encoding, float]:
    """Read up to a WAV's samples. The length that it states means nothing in a stream."""
    form, left = b"", LONGEST_HEADER
    while len(head := pipe.read(8)) == 8 and head[:4] != b"data":
        size = int.from_bytes(head[4:], "little")
        if (left := left - 8 - size) < 0:
            break
        body = pipe.read(size + size % 2)
        form = body if head[:4] == b"fmt " else form
    if head[:4] != b"data" or len(form) < 16:
        raise WhatsigError("the WAV header on standard input is damaged")
    encoding, rate_hz = read_format(form)
    if not encoding:
        raise WhatsigError("the WAV on standard input is compressed; use `whatsig identify`")
    return encoding, rate_hz


def _read_ahead(pipe: BufferedReader, head: bytes) -> Iterator[bytes]:
    """Yield bytes as they come, or none for a while. A full buffer makes the writer wait."""
    reads: Queue[bytes | OSError | None] = Queue(READS_AHEAD)

    def read() -> None:
        try:
            while data := pipe.read1(READ_BYTES):
                reads.put(data)
        except OSError as error:
            reads.put(error)
        reads.put(None)

    threading.Thread(target=read, daemon=True).start()
    data: bytes | OSError | None = head
    while data is not None:
        if isinstance(data, OSError):
            raise data
        yield data
        try:
            data = reads.get(timeout=POLL_S)
        except Empty:
            data = b""


def _blocks(
    reads: Iterator[bytes], encoding: Encoding, rate_hz: float, iq: bool
) -> Iterator[Block]:
    loudest, rest = Loudest(MEMORY_S * rate_hz), b""
    for data in reads:
        rows = encoding.decode(rest := rest + data)
        rest = rest[len(rows) * encoding.sample_bytes :]
        yield Block(rows.view("c8")[:, 0] if iq else loudest(rows)) if len(rows) else NOTHING
