"""What the names that SDR programs give their files say about the samples."""

import re
from dataclasses import dataclass
from pathlib import PurePath

from whatsig.errors import WhatsigError

SUFFIXES = {
    "cu8": "cu8 complex16u",
    "cs8": "cs8 ci8 sc8 complex16s",
    "cs16": "cs16 ci16 sc16 complex32s",
    "cf32": "cf32 fc32 cfile complex",
}
PREFIXES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}
NUMBER = r"(\d+(?:[.,]\d+)*)"
HIGHEST_HZ = 1e12
URH = re.compile(r"-(\d+(?:_\d{3})?[kmg]?hz)-(\d+(?:_\d{3})?[kmg]?sps)(?:-[\d_]+[kmg]?hz)?")
"""Universal Radio Hacker's: centre, rate and bandwidth, with _ for the decimal point."""
GQRX = re.compile(r"gqrx_\d{8}_\d{6}_(\d+)_(\d+)_fc")
KIWI = re.compile(r"\d{8}t\d{6}z_(\d+)_")
"""kiwirecorder's, in Hz."""
KIWI_PAGE = re.compile(r"t\d\d_\d\d_\d\dz_(\d+\.\d+)_")
"""That of a KiwiSDR's web page, in kHz."""


@dataclass(frozen=True)
class Name:
    datatype: str | None
    rate_hz: float | None
    center_hz: float | None
    iq: bool | None
    """Whether the name says I/Q or audio, if it says either."""


def read_name(file: PurePath) -> Name:
    name, suffix = file.name.lower(), file.suffix.lower()[1:]
    if gqrx := GQRX.search(name):
        return Name("cf32", float(gqrx[2]), float(gqrx[1]), iq=True)
    name = URH.sub(lambda found: f"-{found[1]}-{found[2]}".replace("_", "."), name)
    words = set(re.split(r"[^a-z0-9]+", name))
    datatype = next((key for key, names in SUFFIXES.items() if suffix in names.split()), None)
    rate = _quantity(name, r"([kmg]?)(?:sps|s-s)")
    center = _quantity(name, r"([kmg]?)hz")
    if datatype:  # rtl_433's: a frequency ends in M, and a rate in k.
        rate = rate or _quantity(name, "(k)")
        center = center or _quantity(name, "(m)")
    if kiwi := KIWI.search(name):
        center = center or float(kiwi[1])
    if kiwi := KIWI_PAGE.search(name):
        center = 1e3 * float(kiwi[1])
    says_iq = words & {"iq", "baseband"} or "hz_rf" in name or name.startswith("sdruno_")
    says_audio = words & {"af", "audio"}
    return Name(datatype, rate, center, True if says_iq else False if says_audio else None)


def _quantity(name: str, unit: str) -> float | None:
    """Find the one number with this unit. If there are two, either might be meant."""
    found = re.findall(rf"(?<![a-z0-9.]){NUMBER} ?{unit}(?![a-z0-9])", name)
    values = {_value(number, prefix) for number, prefix in found}
    return values.pop() if len(values) == 1 else None


def _value(number: str, prefix: str) -> float | None:
    """Read 433,92M and 14.074.000 as their writers meant them. 7,074k may be meant either way."""
    if re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*", number):
        if not prefix or len(number) > 7:
            number = re.sub("[.,]", "", number)
        elif prefix == "k" and "," in number:
            return None
    if len(re.findall("[.,]", number)) > 1:
        return None
    hz = round(float(number.replace(",", ".")) * PREFIXES[prefix], 3)
    return hz if hz <= HIGHEST_HZ else None


def parse_hz(text: str) -> float:
    """Read a frequency or a rate as people type it: 2400000, 2.4e6, 2.4M, -12.5k or 7074kHz."""
    pattern = (
        r"([-+]?(?:\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})(?:e[-+]?\d\d?)?) *([kmg]?)(?:hz|sps|s/s)?"
    )
    found = re.fullmatch(pattern, text.strip().lower())
    if not found or abs(hz := round(float(found[1]) * PREFIXES[found[2]], 3)) > HIGHEST_HZ:
        raise WhatsigError(f"{text!r:.40} is not a frequency such as 2400000, 2.4e6 or 2.4M")
    return hz
