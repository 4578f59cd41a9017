"""Parameters of the I/Q track. docs/iq.md says where the defaults come from."""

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
from whatsig.params.iq_sources import File as File  # `learn` takes one.
from whatsig.params.iq_sources import Ingest, Seed

Share = Annotated[float, Field(gt=0, lt=1)]
Augmentation = Literal["time-warp", "rotation", "inversion", "dropout"]


class Policy(Section):
    """How training augments frames of unit power."""

    weak_gain: NonNegativeFloat = 0.2
    weak_noise: NonNegativeFloat = 0.1
    strong_segments: PositiveInt = 4
    strong_delay: NonNegativeFloat = 0.1
    """In samples."""
    finetune: tuple[Augmentation, ...] = ("time-warp", "rotation", "inversion", "dropout")
    """Each labelled frame gets one of these."""
    carrier: Literal["auto", "nuisance", "evidence"] = "auto"
    """For `invariant`: whether a frame's carrier offset may count. `auto` cross-validates."""


class Augment(Section):
    validation: Annotated[float, Field(ge=0, lt=1)] = 0.1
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
    validation_frames: Annotated[int, Field(ge=2)] = 25_000
    """Validate on at most this many frames, the same at every check."""


class Pretrain(Training):
    """Also fixes the runs: `finetune` trains each of these methods with each of these seeds."""

    methods: Annotated[tuple[Name, ...], Field(min_length=1)] = ("flacl",)
    seeds: Annotated[tuple[Seed, ...], Field(min_length=1)] = (0,)
    sizes: Sizes = Sizes()


class SelfTraining(Section):
    """For `invariant`, which takes only its budget, device and clock from the schedule."""

    rounds: NonNegativeInt = 4
    """Students, each of which learns what the one before makes of the unlabelled frames."""
    frames: Annotated[int, Field(ge=2)] = 200_000
    """The most labelled frames that are used, and the most unlabelled ones."""
    width: PositiveInt = 128


class Finetune(Training):
    self_training: SelfTraining = SelfTraining()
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
