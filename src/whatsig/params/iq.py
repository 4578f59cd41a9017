"""Parameters of the I/Q track. docs/iq.md says where the defaults come from."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from whatsig.params.base import Name, Schedule, Section

SHORTEST_FRAME, LONGEST_FRAME = 32, 16_384
MOST_CLASSES = 2000

FrameLength = Annotated[int, Field(ge=SHORTEST_FRAME, le=LONGEST_FRAME)]
FrameCount = Annotated[int, Field(ge=1, le=100_000)]
Share = Annotated[float, Field(gt=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Augmentation = Literal["time-warp", "rotation", "inversion", "dropout"]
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
    frame_length: FrameLength = 128
    """How SigMF annotations are cut. Other layouts hold frames already."""
    group_by: Grouping = "file"
    origin: Literal["simulated", "off-air", "unstated"] = "unstated"


class Captures(Section):
    """Raw 1090 MHz captures, whose extended squitters are labelled by their address."""

    kind: Literal["adsb-captures"]
    paths: Annotated[tuple[Path, ...], Field(min_length=1)]
    sample_rate_hz: Annotated[float, Field(ge=2e6, le=200e6)]
    datatype: Literal["cu8", "cs8", "cs16", "cf32"] = "cu8"
    q_first: bool = False
    frame_rate_hz: Annotated[float, Field(ge=2e6, le=200e6)] = 10e6
    frame_length: FrameLength = 128
    """Frames beyond 12.8 microseconds include payload, which may tell aircraft apart."""
    group_by: Grouping = "file"


class Ingest(Section):
    source: Annotated[Modulations | Transmitters | File | Captures, Field(discriminator="kind")]


class Policy(Section):
    """How training augments frames of unit power."""

    weak_gain: NonNegativeFloat = 0.2
    weak_noise: NonNegativeFloat = 0.1
    strong_segments: PositiveInt = 4
    strong_delay: NonNegativeFloat = 0.1
    """In samples."""
    finetune: tuple[Augmentation, ...] = ("time-warp", "rotation", "inversion", "dropout")
    """Each labelled frame gets one of these."""


class Augment(Section):
    validation: Share = 0.1
    test: Share = 0.1
    pretrain_validation: Share = 0.3
    """The share of the training split that pre-training only validates on."""
    labels: Annotated[float, Field(gt=0, le=1)] = 0.1
    """The share of the training split's labels that is kept."""
    policy: Policy = Policy()
    seed: Seed = 0

    @model_validator(mode="after")
    def _leaves_training_data(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test leave nothing to train on")
        return self


class Transformer(Section):
    width: PositiveInt
    heads: PositiveInt
    layers: PositiveInt
    feedforward: PositiveInt
    tokens: Annotated[int, Field(ge=2)] = 128
    """At most this many: longer frames are strided."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        return self


class Sizes(Section):
    """The two Transformers, at full size unless set. The other networks have one size."""

    flacl: Transformer = Transformer(width=176, heads=8, layers=3, feedforward=256)
    tcssamr: Transformer = Transformer(width=256, heads=8, layers=3, feedforward=512)


NARROW = Transformer(width=64, heads=2, layers=2, feedforward=128, tokens=32, dropout=0.1)
"""A Transformer that learns in minutes on one core."""


class Training(Section):
    schedule: Schedule
    validation_frames: Annotated[int, Field(ge=2)] | None = None
    """Validate on this many frames, the same at every check. All of them if not set."""


class Pretrain(Training):
    """Also fixes the runs: `finetune` trains each of these methods with each of these seeds."""

    methods: Annotated[tuple[Name, ...], Field(min_length=1)] = ("flacl",)
    seeds: Annotated[tuple[Seed, ...], Field(min_length=1)] = (0,)
    sizes: Sizes = Sizes()


class Finetune(Training):
    run_minutes: PositiveFloat | None = None
    """A budget for each whole run: fine-tuning gets what that run's pre-training left of it."""


class Evaluate(Section):
    register_as: Name | None = None
    """The registered model that the run with the best validation score becomes a version of."""
    threads: NonNegativeInt = 0
    """For inference. 0 means one for each core."""


class IqTrack(Section):
    ingest: Ingest
    augment: Augment
    pretrain: Pretrain
    finetune: Finetune
    evaluate: Evaluate
