"""An upload is a recording for as long as one request lasts."""

import math
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Any

from fastapi import File, Form, UploadFile

from whatsig.errors import WhatsigError
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.recordings.names import parse_hz
from whatsig.recordings.recording import Hints, Recording, open_recording
from whatsig.recordings.sigmf_files import META
from whatsig.wideband.regions import Region

LONGEST_S = 3600
LONGEST_NAME = 120


def _edge(description: str) -> Any:
    return Form(description=description, allow_inf_nan=False, ge=-1e12, le=1e12)


@dataclass
class Upload:
    """The fields of every request that takes a recording."""

    file: Annotated[
        list[UploadFile], File(description="A recording, or both files of a SigMF one.")
    ]
    rate: Annotated[str | None, Form(description="The sample rate of I/Q, such as 2.4M.")] = None
    center: Annotated[str | None, Form(description="The radio frequency at its centre.")] = None
    format: Annotated[str | None, Form(description="Of raw I/Q: cu8, cs8, cs16 or cf32.")] = None
    iq: Annotated[bool | None, Form(description="Whether two channels are I and Q.")] = None
    start_s: Annotated[float | None, _edge("Where the region starts.")] = None
    end_s: Annotated[float | None, _edge("Where it ends.")] = None
    low_hz: Annotated[float | None, _edge("Its lowest frequency; in I/Q, an offset.")] = None
    high_hz: Annotated[float | None, _edge("Its highest frequency.")] = None
    channel: Annotated[int | None, Form(description="Of audio; 1 is the left.", ge=1)] = None

    @property
    def main(self) -> UploadFile:
        metadata = [each for each in self.file if _safe_name(each).endswith(META)]
        if len(self.file) > 1 and (len(self.file), len(metadata)) != (2, 1):
            raise WhatsigError("send one recording at a time, or both files of a SigMF one")
        return (metadata or self.file)[0]

    @property
    def region(self) -> Region:
        given = {each.name: getattr(self, each.name) for each in fields(Region)}
        return Region(**{name: value for name, value in given.items() if value is not None})

    @contextmanager
    def opened(self, until_s: float = math.inf) -> Iterator[Recording]:
        """Yield the recording, of which no more than `until_s` will be read."""
        rate_hz, center_hz = (parse_hz(hz) if hz else None for hz in (self.rate, self.center))
        name = _safe_name(self.main)
        with tempfile.TemporaryDirectory(prefix="whatsig-") as folder:
            for each in self.file:
                with Path(folder, _safe_name(each)).open("wb") as copy:
                    shutil.copyfileobj(each.file, copy)
            try:
                hints = Hints(rate_hz, center_hz, self.format, self.iq)
                recording = open_recording(Path(folder, name), hints)
                if until_s > LONGEST_S and _is_too_long(recording):
                    raise WhatsigError("it lasts over an hour; use `whatsig identify`")
                yield recording
            except WhatsigError as error:
                raise WhatsigError(str(error).replace(str(Path(folder, "x"))[:-1], "")) from error


def _safe_name(upload: UploadFile) -> str:
    """Keep what a name says of the samples, and nothing that could lead out of a folder."""
    name = re.split(r"[/\\]", upload.filename or "")[-1].encode(errors="ignore")[-LONGEST_NAME:]
    return re.sub(r'[\x00-\x1f<>:"|?*]', "_", name.decode(errors="ignore")).strip(". ") or "upload"


def _is_too_long(recording: Recording) -> bool:
    """A small file of compressed audio may hold days, whatever its header says."""
    if capture := recording.capture:
        return capture.length > LONGEST_S * capture.rate_hz
    lengths = accumulate(map(len, recording.audio()))
    return any(length > LONGEST_S * AUDIO_RATE_HZ for length in lengths)
