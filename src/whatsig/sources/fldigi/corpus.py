"""Record a session of one of fldigi's text modems."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from whatsig.catalog import Mode
from whatsig.datasets.audio import Style
from whatsig.datasets.store import Split
from whatsig.sources import text
from whatsig.sources.fldigi.headless import RTTY_BAUD_SETTING, RTTY_CUSTOM_SHIFT
from whatsig.sources.fldigi.operator import key_by_hand, type_slowly
from whatsig.sources.fldigi.session import Job, Take
from whatsig.sources.fldigi.transmit import transmit
from whatsig.sources.session import Session

TEXT_LENGTH = 100_000
"""More than the fastest modem sends in three minutes."""
RTTY_COMMON = [  # baud, shift in Hz
    *((50, 450), (75, 170), (100, 425), (50, 850), (45.45, 200), (50, 170), (75, 850)),
    *((50, 85), (45.45, 170), (50, 425), (100, 170), (45.45, 850), (75, 425), (110, 170)),
    *((100, 850), (45.45, 425), (50, 240), (56, 170), (100, 600), (50, 350)),
]
HELL_FONTS = 15
FARNSWORTH_WPM = 18


def _cw_settings(variant: int, rng: np.random.Generator) -> dict[str, float]:
    # Steps of the golden ratio spread any number of variants from 5 to 60 WPM, most in the middle.
    place = {1: 0.0, 2: 1.0}.get(variant, variant * 0.618 % 1)
    speed = round(float(np.interp(place, [0, 0.2, 0.85, 1], [5, 13, 38, 60])))
    shape = {
        "CWUPPERLIMIT": 60,
        "CWDASH2DOT": round(rng.uniform(2.6, 3.8), 1),
        "CWRISETIME": round(rng.uniform(1, 6), 1),
    }
    if speed < 15 and rng.random() < 0.5 and variant > 1:
        # Farnsworth: faster letters, with gaps that bring the whole down to the speed.
        return shape | {"CWUSEFARNSWORTH": 1, "CWSPEED": FARNSWORTH_WPM, "CWFARNSWORTH": speed}
    return shape | {"CWSPEED": speed}


def _rtty_settings(variant: int, rng: np.random.Generator) -> dict[str, float]:
    baud, shift = RTTY_COMMON[(variant - 1) % len(RTTY_COMMON)]
    ascii_code = baud >= 100 or rng.random() < 0.15
    return {
        "RTTYBAUD": RTTY_BAUD_SETTING[baud],
        "RTTYSHIFT": RTTY_CUSTOM_SHIFT,
        "RTTYCUSTOMSHIFT": shift,
        "shaped_rtty": int(variant % 4 == 0),  # most transmitters switch tones abruptly
        "RTTYBITS": int(rng.integers(1, 3)) if ascii_code else 0,
        "RTTYSTOP": int(rng.choice([0, 2] if ascii_code else [0, 1, 1, 1, 2])),
    }


def _hell_settings(variant: int, rng: np.random.Generator) -> dict[str, float]:
    return {
        "FELDFONTNBR": int(rng.integers(HELL_FONTS)),
        "HELLPULSEFAST": int(rng.integers(2)),
        "HELLXMTWIDTH": 1 + (variant % 4 == 0),
    }


VARIANT_SETTINGS = {"cw": _cw_settings, "rtty": _rtty_settings, "feldhell": _hell_settings}
MOST_VARIANTS = {"feldhell": 6}


def variant_count(mode: Mode, wanted: int) -> int:
    return min(wanted, MOST_VARIANTS.get(mode.id, wanted)) if mode.id in VARIANT_SETTINGS else 0


def record(session: Session, seed: int) -> list[NDArray[np.float32]]:
    """Return the audio of each of a session's takes."""
    mode = session.mode
    rng = session.rng(seed)
    settings = VARIANT_SETTINGS[mode.id](session.variant, rng) if session.variant else {}
    takes = [Take(seconds, _text(split, style, rng)) for split, style, seconds in session.takes]
    typed = session.takes[0][1] is Style.TYPING
    job = Job(
        mode.fldigi_modem, mode.fldigi_rate_hz, settings, takes, opening=typed, block=_block(mode)
    )
    audio = transmit(job)
    if typed and mode.id == "cw":
        audio[0] = key_by_hand(audio[0], rng.uniform(0.05, 0.25), rng)
    elif typed:
        (idle,) = transmit(replace(job, takes=takes[:1], idle=True))
        stop = len(idle) * 3 // 4  # here the typist stops altogether
        audio[0] = np.append(type_slowly(audio[0][:stop], idle[:stop], rng), idle[stop:])
    return audio


def _block(mode: Mode) -> int:
    """A slow Walsh block lasts many seconds, so a text that ends within one cannot be timed."""
    slow = mode.family in ("olivia", "contestia") and mode.baud < 20
    return round(np.log2(mode.bandwidth_hz / mode.baud)) if slow else 1


def _text(split: Split, style: Style, rng: np.random.Generator) -> str:
    if style is Style.RANDOM:
        return text.random_characters(rng, TEXT_LENGTH)
    if style is Style.CONTACTS:
        return text.contacts(rng, TEXT_LENGTH)
    return text.prose(rng, TEXT_LENGTH, split)
