"""The corpus: which recordings each mode gets, and making them.

fldigi's text modems send all of a session in one go. Any other mode has a source module, named in
the catalogue, with a function `send(Request)` and, if it needs them:

    PROGRAMS   the commands that it runs
    VARIETY    a factor on the number of its further recordings; above 1 they get as much shorter
    SLOTTED    true if its transmissions have a fixed length
"""

import importlib
import shutil
from collections.abc import Iterator
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from whatsig.catalog import PAPER_IDS, Mode
from whatsig.datasets.audio import Style
from whatsig.datasets.store import Split
from whatsig.errors import WhatsigError
from whatsig.params.corpus import SHORTEST_S, Ingest
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.sources.fldigi import corpus as fldigi
from whatsig.sources.fldigi import transmit
from whatsig.sources.fldigi.isolation import FldigiError
from whatsig.sources.session import Request, Session

GAP_S = (0.3, 2.0)
"""The silence between two transmissions."""


def _module(mode: Mode) -> ModuleType | None:
    if mode.source in ("", "fldigi"):
        return None
    return importlib.import_module(f"whatsig.sources.{mode.source}")


def check_host(modes: list[Mode]) -> None:
    """Raise an error that names what this machine lacks to generate the modes."""
    programs = {name for mode in modes for name in getattr(_module(mode), "PROGRAMS", ())}
    if missing := sorted(name for name in programs if not shutil.which(name)):
        raise WhatsigError(f"ingest needs {', '.join(missing)}; `make setup` installs them")
    if any(mode.fldigi_modem for mode in modes):
        transmit.check_host()


def plan(params: Ingest, modes: list[Mode]) -> Iterator[Session]:
    """List the sessions of a corpus. `Style.TYPING` comes first in each: it has the preamble."""
    air, more = params.air, params.more
    for mode in modes:
        usual = _usual_takes(params, 1 if mode.id in PAPER_IDS else more.training_share)
        if source := _module(mode):
            variety = getattr(source, "VARIETY", 1)
            seconds = max(round(more.recording_s / max(variety, 1)), SHORTEST_S)
            yield from (Session(mode, 0, [take]) for take in usual)
            for variant in range(round(more.recordings * variety)):
                yield Session(mode, variant + 1, [(Split.TRAIN, Style.CONTACTS, seconds)])
        else:
            varied = [
                (Split.TRAIN, style, air.variant_s) for style in (Style.TYPING, Style.CONTACTS)
            ]
            yield Session(mode, 0, usual)
            for variant in range(fldigi.variant_count(mode, air.variants)):
                yield Session(mode, variant + 1, varied)


def _usual_takes(params: Ingest, training_share: float) -> list[tuple[Split, Style, int]]:
    paper, air = params.paper, params.air
    takes = [
        (Split.TRAIN, Style.TYPING, air.typing_s),
        (Split.TRAIN, Style.RANDOM, paper.train_s),
        (Split.VALIDATION, Style.RANDOM, paper.validation_s),
        (Split.TEST, Style.PROSE, paper.test_s),
        (Split.TRAIN, Style.PROSE, air.prose_s),
        (Split.VALIDATION, Style.PROSE, air.validation_s),
        (Split.TRAIN, Style.CONTACTS, air.contacts_s),
    ]
    share = {Split.TRAIN: training_share}
    return [
        (split, style, max(round(seconds * share.get(split, 1)), SHORTEST_S))
        for split, style, seconds in takes
        if seconds
    ]


def record(session: Session, seed: int) -> list[NDArray[np.float32]]:
    """Return the audio of each of a session's takes, or raise an error that names the session."""
    source = _module(session.mode)
    try:
        if source is None:
            return fldigi.record(session, seed)
        return [_fill(source, session, take, seed) for take in session.takes]
    except FldigiError as error:
        message = f"could not record {session.name} in {transmit.ATTEMPTS} attempts: {error}"
        raise WhatsigError(message) from error


def _fill(
    source: ModuleType, session: Session, take: tuple[Split, Style, int], seed: int
) -> NDArray[np.float32]:
    """Join transmissions, with exact silence between them, until the recording is full."""
    split, style, seconds = take
    rng, opening = session.rng(seed, split, style), style is Style.TYPING
    audio, start = np.zeros(seconds * AUDIO_RATE_HZ, np.float32), 0
    while (left := len(audio) - start) > 0:
        request = Request(session.mode, session.variant, split, opening, left / AUDIO_RATE_HZ, rng)
        sent = source.send(request)
        if getattr(source, "SLOTTED", False) and not start and not opening:
            # Tune in at any time, or short recordings would all hold the same first symbols.
            sent = sent[rng.integers(max(len(sent) - left, len(sent) // 2)) :]
        audio[start : start + len(sent)] = sent[:left]
        start += len(sent) + int(rng.uniform(*GAP_S) * AUDIO_RATE_HZ)
    return audio
