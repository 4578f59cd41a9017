"""Open any recording, and settle whether it is audio or I/Q."""

import math
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from operator import attrgetter
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from whatsig.errors import WhatsigError
from whatsig.recordings import sigmf_files
from whatsig.recordings.audio import HIGHEST_RATE_HZ as HIGHEST_AUDIO_HZ
from whatsig.recordings.audio import Loudest, open_audio, read_channels, resampled
from whatsig.recordings.capture import Capture, Tuning, file_faults
from whatsig.recordings.names import Name, read_name
from whatsig.recordings.riff import LAYOUTS, open_wav
from whatsig.recordings.samples import Rows, evident_datatype, raw_encoding
from whatsig.recordings.stereo import likeness

LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 2000, 20_000_000
FASTEST_AUDIO_HZ = 192_000
"""Faster samples are taken to come from a radio, not from a sound card."""
RAW_SUFFIXES = (".iq", ".raw", ".bin", ".dat", ".data")
CONTAINERS = (*LAYOUTS, b"fLaC", b"OggS", b"ID3", b"FORM", b".snd", b"caff", b"\x1aE\xdf\xa3")
"""How audio files begin. The last is WebM."""
LOSSLESS = (b"fLaC", b"FORM", b".snd", b"caff", b"wvpk")
"""Those but WAV that may hold I/Q though their names do not say so."""


@dataclass(frozen=True)
class Hints:
    """What the user knows of a recording. Each overrides the file's metadata and its name."""

    rate_hz: float | None = None
    center_hz: float | None = None
    datatype: str | None = None
    """Of a raw file: cu8, cs8, cs16 or cf32."""
    iq: bool | None = None
    """Whether two channels are I and Q. Any of the other hints implies that they are."""

    @property
    def says_iq(self) -> bool | None:
        given = (self.rate_hz, self.center_hz, self.datatype) != (None, None, None)
        return (given or None) if self.iq is None else self.iq


@dataclass(frozen=True)
class Recording:
    path: Path
    capture: Capture | None = None
    """None for an ordinary audio file."""

    @property
    def iq(self) -> Capture | None:
        """The samples to scan, unless the recording is audio."""
        audio = self.capture and self.capture.real and self.capture.rate_hz <= FASTEST_AUDIO_HZ
        return None if audio else self.capture

    def center_hz(self, start_s: float = 0, end_s: float = math.inf) -> float | None:
        """Return the radio frequency at 0 Hz, if it is known and stays the same for some time."""
        if not (capture := self.capture):
            return None
        first, last = (
            bisect(capture.tunings, seconds * capture.rate_hz, key=attrgetter("first_sample"))
            for seconds in (max(start_s, 0), end_s)
        )
        return capture.tunings[first - 1].center_hz if first == last else None

    def channels(self) -> Iterator[Rows]:
        """Yield a recording that is not `iq` at `AUDIO_RATE_HZ`, as (sample, channel)."""
        if self.capture:
            return resampled(self.capture.rows(), self.capture.rate_hz)
        return read_channels(self.path)

    def audio(self, channel: int | None = None) -> Iterator[NDArray[np.float32]]:
        """Yield one of its `channels`, counted from 1; by default the loudest."""
        loudest = Loudest()
        for rows in self.channels():
            if channel is not None and not 1 <= channel <= rows.shape[1]:
                raise WhatsigError(f"it has no channel {channel}")
            yield loudest(rows) if channel is None else rows[:, channel - 1].copy()


def check_rate(rate_hz: float) -> None:
    if not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_RATE_HZ:
        raise WhatsigError(f"the sample rate, {rate_hz:.10g} Hz, is not 2 kHz to 20 MHz")


def open_recording(path: str | PathLike[str], hints: Hints | None = None) -> Recording:
    """Open a recording without reading it through. An error leaves naming it to the caller."""
    file, hints = Path(path), hints or Hints()
    with file_faults():
        file.stat()
        capture = _open_capture(file, hints) if file.is_file() else None
    if not capture:
        if hints.says_iq:
            raise WhatsigError(
                "the options for I/Q need SigMF, a raw file or two channels of audio"
            )
        return Recording(file)
    check_rate(capture.rate_hz)
    if hints.center_hz is not None:
        capture = replace(capture, tunings=(Tuning(0, hints.center_hz),))
    if not capture.real and _is_real(capture):
        capture = replace(capture, real=True)
    return Recording(file, capture)


def _is_real(capture: Capture) -> bool:
    """Whether Q is zero throughout. Silence shows nothing, and bursts may lie between probes."""
    sounding = (rows for rows in chain([capture.probe()], capture.rows()) if rows.any())
    return not next(sounding, np.ones((1, 2)))[:, 1::2].any()


def _open_capture(file: Path, hints: Hints) -> Capture | None:
    """What a file begins with counts for more than its suffix."""
    name, suffix = read_name(file), file.suffix.lower()
    with file.open("rb") as stream:
        if not (head := stream.read(2**16)):
            raise WhatsigError("the file is empty")
    known = head.startswith(CONTAINERS) or head[4:8] == b"ftyp"
    known = known or (not (hints.datatype or name.datatype) and _is_mpeg(head))
    described = suffix == sigmf_files.DATA and sigmf_files.sibling(file, sigmf_files.META).exists()
    if sigmf_files.is_sigmf(file) and (described or not known):
        if hints.datatype and suffix == sigmf_files.DATA:
            return _open_raw(file, head, name, hints)
        capture = sigmf_files.sigmf_capture(file, hints.rate_hz)
        paired = hints.iq is not None and capture.encoding.columns == 2
        return replace(capture, real=not hints.iq) if paired else capture
    raw = (
        hints.datatype or name.datatype or suffix in RAW_SUFFIXES or (hints.says_iq and not suffix)
    )
    if raw and not known and hints.iq is not False:
        return _open_raw(file, head, name, hints)
    return _open_pair(file, head, name, hints)


def _is_mpeg(head: bytes) -> bool:
    """MP3 and AAC may have no header but each frame's, which raw samples would not repeat."""
    synchronised = head[:2] >= b"\xff\xe0" and head[1] != 0xFF
    return synchronised and 2 < head.count(head[:2]) < len(head) / 20 and not evident_datatype(head)


def _open_pair(file: Path, head: bytes, name: Name, hints: Hints) -> Capture | None:
    """Return the two channels of an audio file, if they are I and Q."""
    if hints.iq is False:
        return None
    capture = wav.capture if (wav := open_wav(file)) else None
    if not capture and (hints.says_iq or name.iq or head.startswith(LOSSLESS)):
        capture = open_audio(file)
    if not capture or capture.encoding.columns != 2:
        return None
    if not (hints.says_iq or (wav and wav.kiwi) or _is_iq(capture, name)):
        return None
    center_hz = capture.tunings[0].center_hz
    if name.center_hz and (not center_hz or name.center_hz >= 2**32):  # It has 32 bits there.
        center_hz = name.center_hz
    rate_hz = capture.rate_hz if hints.rate_hz is None else hints.rate_hz
    return replace(capture, rate_hz=rate_hz, tunings=(Tuning(0, center_hz),), real=False)


def _open_raw(file: Path, head: bytes, name: Name, hints: Hints) -> Capture:
    datatype = hints.datatype or name.datatype or evident_datatype(head)
    rate_hz = name.rate_hz if hints.rate_hz is None else hints.rate_hz
    if not datatype or rate_hz is None:
        wanted = ["--rate"] * (rate_hz is None) + ["--format"] * (not datatype)
        raise WhatsigError(f"the file has no header; if it is raw I/Q, give {' and '.join(wanted)}")
    spans = [(0, file.stat().st_size)]
    return Capture(file, raw_encoding(datatype), spans.copy, rate_hz, (Tuning(0, name.center_hz),))


def _is_iq(capture: Capture, name: Name) -> bool:
    fast = capture.rate_hz > FASTEST_AUDIO_HZ
    said = name.iq if name.iq is not None else bool(capture.tunings[0].center_hz) or None
    if said is False:
        return False
    if (said and fast) or capture.rate_hz > HIGHEST_AUDIO_HZ:
        return True
    if (looks := likeness(capture.probe())) == "audio":
        return False
    if not said and (fast or looks == "iq"):
        raise WhatsigError("its two channels may be I and Q, or stereo sound; give --iq or --audio")
    return bool(said)
