"""Parameters of the mode track's stages."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from whatsig import catalog
from whatsig.errors import suggestion
from whatsig.params.base import Name, Schedule, Section
from whatsig.params.channel import Channel, PaperChannel


def _in_catalogue(name: str) -> str:
    if name not in catalog.MODES:
        raise ValueError(f"no mode {name!r}{suggestion(name, catalog.MODES)}")
    return name


def _distinct(names: list[str]) -> list[str]:
    if not names or len(set(names)) < len(names):
        raise ValueError("list at least one mode, and each only once")
    return names


ModeId = Annotated[str, AfterValidator(_in_catalogue)]
Seconds = Annotated[int, Field(ge=5, le=3600)]


class PaperCorpus(Section):
    """Seconds a mode: random characters to train and validate, prose to test."""

    train_s: Seconds = 180
    validation_s: Seconds = 60
    test_s: Seconds = 75


class AirCorpus(Section):
    """Seconds a mode of what the air has and the paper's corpus lacks."""

    prose_s: Seconds | Literal[0] = 0
    validation_s: Seconds | Literal[0] = 0
    contacts_s: Seconds | Literal[0] = 0
    typing_s: Seconds | Literal[0] = 0
    variants: NonNegativeInt = 0
    """Other speeds of CW, and as many other speeds and shifts of RTTY."""
    variant_s: Seconds = 30


class Ingest(Section):
    seed: NonNegativeInt = 0
    modes: Annotated[list[ModeId], AfterValidator(_distinct)] | None = None
    """All of the paper's 98 if not set."""
    paper: PaperCorpus = PaperCorpus()
    air: AirCorpus = AirCorpus()
    workers: PositiveInt | None = None
    """Copies of fldigi at once; two a core if not set."""


class Augment(Section):
    seed: NonNegativeInt = 0
    test_windows: PositiveInt = 16
    """Windows of 4 s for each mode, in each test condition."""
    validation_windows: PositiveInt = 4
    sweep_windows: PositiveInt = 4
    sweep_snr_db: Annotated[list[float], Field(min_length=1)] = list(range(-6, 28, 3))
    policy: Annotated[dict[Name, Channel], Field(min_length=1)] | None = None
    """The channels that the identifier trains on; `channel.conditions` has the default."""
    paper_policy: PaperChannel = PaperChannel()


class Identifier(Section):
    """The compact network that `whatsig identify` uses."""

    network: Literal["identifier"]
    windows: Annotated[int, Field(ge=16)]
    """How many windows cross the channel. An epoch is one pass over them."""
    weights: dict[ModeId | Literal["unknown"], PositiveFloat] = {
        "noise": 12,
        "unknown": 12,
        "cw": 5,
        "rtty": 5,
        "bpsk31": 2.5,
        "bpsk63": 1.5,
    }
    """How often a class is drawn, beside 1 for each of the others. This is the model's prior."""
    width: Annotated[int, Field(ge=2)] = 384
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    schedule: Schedule


class PaperNetwork(Section):
    """One of the paper's networks. The defaults are its recipe."""

    network: Literal["resnet18", "efficientnet_b0"]
    duration_s: Literal[1, 2, 3, 4] = 4
    n_fft: Literal[64, 128, 256] = 256
    pretrained: bool = True
    windows: PositiveInt | None = None
    """Cuts an epoch short. A whole one is every window of the corpus, six times over."""
    schedule: Schedule = Schedule(
        optimizer="sgd", decay="constant", batch_size=256, epochs=200, patience=5
    )


class Spectrogram(Section):
    seed: NonNegativeInt = 0
    models: Annotated[
        dict[Name, Annotated[Identifier | PaperNetwork, Field(discriminator="network")]],
        Field(min_length=1),
    ]


class Evaluate(Section):
    register_as: Name = "whatsig"
    """A model is registered as this, a hyphen, and its own name."""


class ModeTrack(Section):
    ingest: Ingest = Ingest()
    augment: Augment = Augment()
    spectrogram: Spectrogram
    evaluate: Evaluate = Evaluate()
