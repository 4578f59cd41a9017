"""The answer: one named and measured transmission."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, Literal

from whatsig.catalog import CARRIER, MODES


@dataclass(frozen=True)
class Alternative:
    mode: str
    confidence: float


@dataclass(frozen=True)
class Signal:
    """One transmission. `snr_db` is its power over the noise power in 3 kHz."""

    mode: str
    family: str
    confidence: float
    center_hz: float
    bandwidth_hz: float
    snr_db: float
    start_s: float
    end_s: float
    alternatives: list[Alternative]
    baud: float | None = None
    shift_hz: float | None = None
    wpm: float | None = None
    sideband: Literal["normal", "reversed"] | None = None
    """Whether the audio spectrum is the way round that the mode's usual program sends it."""
    rf_hz: float | None = None
    inside: Literal["fm", "am"] | None = None
    """In I/Q, the kind of channel whose audio held the signal."""
    channel: int | None = None
    """In audio whose channels differ, the one that held the signal; 1 is the left."""
    summary: str | None = None
    """A line on a mode that the model was taught, and the catalogue lacks."""

    def to_json(self) -> dict[str, Any]:
        """Return the fields that apply, and a line on the mode and on what decodes it."""
        fields = {name: value for name, value in asdict(self).items() if value is not None}
        if self.mode in MODES:
            fields |= {"summary": MODES[self.mode].summary, "decoder": MODES[self.mode].decoder}
        return fields


def ranked(signals: Iterable[Signal]) -> list[Signal]:
    """Order signals strongest first, but a bare carrier after any that is modulated."""
    return sorted(signals, key=lambda signal: (signal.mode == CARRIER, -signal.snr_db))
