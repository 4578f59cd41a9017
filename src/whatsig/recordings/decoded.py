"""Compressed audio and the sound of videos, decoded by FFmpeg."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from io import BufferedReader
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

import av
import numpy as np

from whatsig.errors import WhatsigError
from whatsig.recordings.capture import Capture, file_faults
from whatsig.recordings.samples import Encoding, Rows, check_channels, mended

BLOCK, PROBED_BLOCKS = 2**15, 8
OPTIONS = {
    "protocol_whitelist": "none",  # A playlist must not open other files, or the network.
    "max_size": "65536",  # Bytes in a WAV packet; with the default, calls cost more than the work.
}
HEADERLESS = ".mp3 .mp2 .aac .ac3 .gsm .g722 .al .ul .sb .ub .sw .uw .sln".split()
"""FFmpeg sees no more of a name than these suffixes. It would take `a%d.png` for many pictures."""


@dataclass(frozen=True)
class Decoded(Capture):
    """Samples that have no `spans`, as the file does not hold them one by one."""

    @cached_property
    def length(self) -> int:
        return sum(map(len, self.rows()))

    def rows(self) -> Iterator[Rows]:
        for _, blocks in decode(self.file):
            yield from blocks

    def probe(self) -> Rows:
        return np.concatenate(list(islice(self.rows(), PROBED_BLOCKS)))


def open_decoded(file: Path) -> Decoded:
    """Describe a file by its first sound."""
    if not (frame := next(_frames(file), None)):
        raise WhatsigError("it holds no samples")
    encoding = Encoding(np.dtype("<f4"), frame.layout.nb_channels)
    return Decoded(file, encoding, list, frame.sample_rate, real=True)


def decode(file: Path, open_ended: bool = False) -> Iterator[tuple[int, Iterator[Rows]]]:
    """Yield each stretch of one format, as its rate and its blocks: files get joined end to end.

    All have as many channels as the first. In an `open_ended` WAV the stated length is ignored.
    """
    columns = 0
    for (rate_hz, count, _), frames in groupby(_frames(file, open_ended), _format):
        check_channels(count)
        columns = columns or count
        yield rate_hz, mended(_blocks(frames, columns))


def _format(frame: av.AudioFrame) -> tuple[int, int, str]:
    return frame.sample_rate, frame.layout.nb_channels, frame.format.name + frame.layout.name


def _blocks(frames: Iterator[av.AudioFrame], columns: int) -> Iterator[Rows]:
    converter = av.AudioResampler("flt", frame_size=BLOCK)
    with _faults():
        for frame in chain(frames, [None]):
            for block in converter.resample(frame):
                rows = block.to_ndarray().reshape(block.samples, -1).astype(np.float32, copy=False)
                yield rows.take(range(columns), axis=1, mode="wrap")


@contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except av.PatchWelcomeError as error:
        raise WhatsigError("FFmpeg cannot read this variant of its format") from error
    except (av.FFmpegError, ValueError) as error:
        raise WhatsigError("not an audio file, or a damaged one") from error


def _frames(file: Path, open_ended: bool = False) -> Iterator[av.AudioFrame]:
    """Yield the first sound track's frames. A damaged packet is left out, as any player would."""
    with file_faults(), _faults(), file.open("rb") as source:
        if not (head := source.peek(12)):
            raise WhatsigError("the file is empty")
        raw: Any = source.raw
        raw.name = "a" + file.suffix * (file.suffix.lower() in HEADERLESS)
        with _open(source, head, open_ended) as container:
            if not container.streams.audio:
                raise WhatsigError("not an audio file: it has no sound track")
            stream = container.streams.audio[0]
            decoder: Any = stream.codec_context
            if not decoder:
                raise WhatsigError("FFmpeg has no decoder for its sound")
            if head.startswith(b"RIFX"):  # FFmpeg takes big-endian samples for little-endian.
                decoder = av.AudioCodecContext.create(decoder.name.replace("le", "be"), "r")
                decoder.sample_rate, decoder.layout = stream.sample_rate, stream.layout
            for packet in container.demux(stream):
                with suppress(av.InvalidDataError):
                    for frame in decoder.decode(packet):
                        frame.pts = None
                        yield frame


def _open(source: BufferedReader, head: bytes, open_ended: bool) -> av.container.InputContainer:
    options = OPTIONS | {"ignore_length": str(int(open_ended))}
    try:
        return av.open(source, "r", options=options, metadata_errors="ignore")
    except av.FFmpegError as error:
        if head[4:8] == b"ftyp":
            raise WhatsigError("an MP4 file without its index: unfinished, or cut short") from error
        raise
