"""Parameters of the mode track's corpus."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt, field_validator

from whatsig import catalog
from whatsig.errors import suggestion
from whatsig.params.base import Section


def _in_catalogue(name: str) -> str:
    if name not in catalog.MODES:
        raise ValueError(f"no mode {name!r}{suggestion(name, catalog.MODES)}")
    return name


def _distinct(names: list[str]) -> list[str]:
    if not names or len(set(names)) < len(names):
        raise ValueError("list at least one mode, and each only once")
    return names


ModeId = Annotated[str, AfterValidator(_in_catalogue)]
SHORTEST_S = 5
Seconds = Annotated[int, Field(ge=SHORTEST_S, le=3600)]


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
    """Other speeds of CW, speeds and shifts of RTTY, and fonts of Feld Hell."""
    variant_s: Seconds = 30


class MoreCorpus(Section):
    """The modes beyond the paper's."""

    training_share: Annotated[float, Field(gt=0, le=1)] = 1
    """Their training recordings last this share of the seconds in `paper` and `air`."""
    recordings: NonNegativeInt = 0
    """Further training recordings, of other submodes, pictures and voices, for each mode that is
    not one of fldigi's text modems. A source may scale the number."""
    recording_s: Seconds = 45


class Ingest(Section):
    seed: NonNegativeInt = 0
    modes: Annotated[list[ModeId], AfterValidator(_distinct)] | None = None
    """The whole catalogue if not set. `paper` stands for the list of the paper's 98."""
    paper: PaperCorpus = PaperCorpus()
    air: AirCorpus = AirCorpus()
    more: MoreCorpus = MoreCorpus()
    workers: PositiveInt | None = None
    """Recordings made at once; three a core if not set."""

    @field_validator("modes", mode="before")
    @classmethod
    def _expand_paper(cls, modes: object) -> object:
        return list(catalog.PAPER_IDS) if modes == "paper" else modes
