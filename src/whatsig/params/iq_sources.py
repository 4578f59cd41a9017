"""Where the I/Q track's frames come from."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from whatsig.params.base import Section

SHORTEST_FRAME, LONGEST_FRAME = 32, 16_384
MOST_CLASSES = 2000

FrameLength = Annotated[int, Field(ge=SHORTEST_FRAME, le=LONGEST_FRAME)]
FrameCount = Annotated[int, Field(ge=1, le=100_000)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Datatype = Literal["cu8", "cs8", "cs16", "cf32"]
Grouping = Literal["file", "burst"]
"""What counts as one recording: a whole file, or each annotation or ADS-B frame in it."""


class Modulations(Section):
    """The built-in generator of the eleven modulations."""

    kind: Literal["modulations"]
    frames: FrameCount = 1000
    """For each modulation and SNR."""
    frame_length: FrameLength = 128
    snrs_db: Annotated[tuple[float, ...], Field(min_length=1)] = tuple(range(-20, 20, 2))
    seed: Seed = 0


class Transmitters(Section):
    """The built-in simulator of ADS-B transponders."""

    kind: Literal["transmitters"]
    transmitters: Annotated[int, Field(ge=2, le=MOST_CLASSES)] = 198
    frames: FrameCount = 500
    """For each transmitter."""
    frame_length: FrameLength = 256
    sample_rate_hz: Annotated[float, Field(ge=2e6, le=200e6)] = 10e6
    snrs_db: Annotated[tuple[float, ...], Field(min_length=1)] = (15, 20, 25, 30, 35)
    fingerprint: Annotated[float, Field(ge=0, le=1)] = 1.0
    """How much the transmitters' hardware differs. At 0 only their addresses do."""
    seed: Seed = 0


class File(Section):
    """A data set on disk, in any of the layouts of `whatsig.sources.iq.layouts`."""

    kind: Literal["file"]
    path: Path
    frame_length: FrameLength | None = None
    """How recordings are cut: by default 128 samples of I/Q, or 1,024 of audio."""
    most_samples: Annotated[int, Field(ge=2**16)] = 2**25
    """In all the frames that are cut from recordings."""
    sample_rate_hz: Annotated[float, Field(ge=1, le=1e11)] | None = None
    """Of the recordings that state none."""
    datatype: Datatype | None = None
    """Of the raw files that state none."""
    iq: bool | None = None
    """Whether two channels of audio are I and Q, where the file leaves that open."""
    carrier: Literal["auto", "nuisance", "evidence"] = "auto"
    """Whether narrow signals may each be tuned to their own centre, which erases their offset."""
    group_by: Grouping = "file"
    origin: Literal["simulated", "off-air", "unstated"] = "unstated"


class Captures(Section):
    """Raw 1090 MHz captures, whose extended squitters are labelled by their address."""

    kind: Literal["adsb-captures"]
    paths: Annotated[tuple[Path, ...], Field(min_length=1)]
    sample_rate_hz: Annotated[float, Field(ge=2e6, le=200e6)]
    datatype: Datatype = "cu8"
    q_first: bool = False
    frame_rate_hz: Annotated[float, Field(ge=2e6, le=200e6)] = 10e6
    frame_length: FrameLength = 128
    """Frames beyond 12.8 microseconds include payload, which may tell aircraft apart."""
    group_by: Grouping = "file"


class Ingest(Section):
    source: Annotated[Modulations | Transmitters | File | Captures, Field(discriminator="kind")]
