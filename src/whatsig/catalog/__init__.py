"""Modes and their families, as data: one row each in modes.tsv and families.tsv."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from whatsig.errors import WhatsigError, suggestion

NOISE = "noise"
CARRIER = "carrier"
UNKNOWN = "unknown"
"""The mode and the family of a signal that is not in the catalogue."""


@dataclass(frozen=True)
class Family:
    id: str
    name: str
    decoder: str
    summary: str


@dataclass(frozen=True)
class Mode:
    id: str
    name: str
    family: str
    bandwidth_hz: float
    """Nominal; with `variable_width`, that of the usual variant."""
    baud: float = 0.0
    """The nominal symbol rate; 0 where it varies or has no meaning."""
    variable_width: bool = False
    """Whether the bandwidth depends on a variant or on what is sent."""
    summary: str = ""
    """One line on what it is."""
    decoder: str = ""
    """The free program that decodes it; empty where there is nothing to decode."""
    source: str = ""
    """The module of `whatsig.sources` that generates it; empty for noise."""
    fldigi_modem: str = ""
    """Empty where it is not one of fldigi's."""
    fldigi_rate_hz: int = 0


def _rows(name: str) -> list[dict[str, str]]:
    """Read a table in which a dash stands for an empty cell."""
    with Path(__file__).with_name(name).open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return [{key: "" if cell == "-" else cell for key, cell in row.items()} for row in rows]


def _mode(row: dict[str, str]) -> Mode:
    family = FAMILIES[row["family"]]
    return Mode(
        id=row["id"],
        name=row["name"],
        family=family.id,
        bandwidth_hz=float(row["bandwidth_hz"]),
        baud=float(row["baud"]),
        variable_width=row["variable_width"] == "1",
        summary=row["summary"] or family.summary,
        decoder=family.decoder,
        source=row["source"],
        fldigi_modem=row["fldigi_modem"],
        fldigi_rate_hz=int(row["fldigi_rate_hz"]),
    )


FAMILIES = {row["id"]: Family(**row) for row in _rows("families.tsv")}
_MODE_ROWS = _rows("modes.tsv")
MODES = {row["id"]: _mode(row) for row in _MODE_ROWS}
PAPER_IDS = tuple(row["id"] for row in _MODE_ROWS if row["paper"] == "1")
"""The 98 classes of the amateur-modes paper."""


def mode(name: str) -> Mode:
    """Look a mode up by its id."""
    if name not in MODES:
        raise WhatsigError(f"no mode {name!r}{suggestion(name, MODES)}; see `whatsig modes`")
    return MODES[name]


def id_for(name: str) -> str:
    """Return the id of the mode that a user means by a name, or else the name as it is."""

    def plain(text: str) -> str:
        return "-".join(re.findall(r"[^\W\d_]+|\d+|[^\w\s/-]", text.casefold()))

    ids = {plain(each): mode.id for mode in MODES.values() for each in (mode.name, mode.id)}
    return ids.get(plain(name), name)


def family_of(name: str) -> str:
    """Return a mode's family. A label outside the catalogue is a family of its own."""
    return MODES[name].family if name in MODES else name
