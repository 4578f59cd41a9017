"""Modes and their families, as data: one row each in modes.tsv and families.tsv."""

import csv
from dataclasses import dataclass
from pathlib import Path

from whatsig.errors import WhatsigError, suggestion

NOISE = "noise"
UNKNOWN = "unknown"
"""The mode and the family of a signal that is not in the catalogue."""


@dataclass(frozen=True)
class Family:
    id: str
    name: str
    summary: str


@dataclass(frozen=True)
class Mode:
    id: str
    name: str
    family: str
    bandwidth_hz: float
    """Nominal; for CW and RTTY, at their usual settings."""
    fldigi_modem: str
    fldigi_rate_hz: int


def _rows(name: str) -> list[list[str]]:
    with Path(__file__).with_name(name).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter="\t"))[1:]


FAMILIES = {row[0]: Family(*row) for row in _rows("families.tsv")}
MODES = {
    key: Mode(key, name, family, float(bandwidth), modem, int(rate))
    for key, name, family, bandwidth, modem, rate in _rows("modes.tsv")
}
PAPER_IDS = tuple(MODES)
"""The 98 classes of the amateur-modes paper."""


def mode(name: str) -> Mode:
    """Look a mode up by its id."""
    if name not in MODES:
        raise WhatsigError(f"no mode {name!r}{suggestion(name, MODES)}; see `whatsig modes`")
    return MODES[name]


def family_of(name: str) -> str:
    """Return a mode's family. A label outside the catalogue is a family of its own."""
    return MODES[name].family if name in MODES else name
