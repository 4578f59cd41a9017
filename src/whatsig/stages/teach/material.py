"""Read a user's labelled recordings into clips."""

import math
import time
from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from whatsig.catalog import NOISE, id_for
from whatsig.errors import WhatsigError
from whatsig.identify.classify import Classifier
from whatsig.identify.frames import reading
from whatsig.identify.isolate import HZ
from whatsig.identify.measure import Band
from whatsig.identify.stream import SHORTEST
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.recordings.examples import Item, open_example
from whatsig.recordings.recording import Hints
from whatsig.sources.collection import Collection
from whatsig.stages.teach.clips import Clip
from whatsig.stages.teach.survey import Find, Survey, common

LONGEST_S = 120
"""Of a longer item, only the start is heard."""
MOST_S = 2 * 3600
"""Of all the items together."""
FEWEST = 3
"""So many items of each class are read, however little time there is."""


@dataclass(frozen=True)
class Lesson:
    """One class, and the clips that show it."""

    name: str
    label: str
    items: list[Item]
    finds: list[Find]
    clips: list[Clip]


def describe(item: Item) -> str:
    return item.name(Path())


def read(item: Item, hints: Hints | None) -> NDArray[np.float32]:
    """Return the audio of an item, at unit power."""
    first = round((item.start_s or 0) * AUDIO_RATE_HZ)
    stop = round(min((item.end_s or math.inf) * AUDIO_RATE_HZ, first + LONGEST_S * AUDIO_RATE_HZ))
    pieces, done = [np.zeros(0, np.float32)], 0
    with reading(item.file):
        for chunk in open_example(item.file, hints).recording.audio():
            if done + len(chunk) > first:
                pieces.append(chunk[max(first - done, 0) : stop - done])
            if (done := done + len(chunk)) >= stop:
                break
    audio = np.concatenate(pieces)
    if len(audio) < SHORTEST:
        seconds = len(audio) / AUDIO_RATE_HZ
        raise WhatsigError(f"{describe(item)}: too short: {seconds:.2f} s, and 1 s is needed")
    return audio / np.float32(audio.std(dtype=float) or 1)


def lessons_in(
    collection: Collection, model: Classifier, deadline: float
) -> tuple[list[Lesson], list[str]]:
    """Return the classes, and a line on anything that was left out.

    The classes take turns until the `time.monotonic()` of `deadline`.
    """
    by_label: dict[str, list[Item]] = defaultdict(list)
    labels = {name: id_for(name) for name in collection.classes}
    for item in collection.items:
        if item.label:
            by_label[labels[item.label]].append(item)
    turns = [item for item in chain(*zip_longest(*by_label.values())) if item]
    surveys: dict[str, dict[Item, Survey]] = {label: {} for label in by_label}
    empty, unread, seconds = [], 0, 0.0
    for item in turns:
        own = surveys[label := labels[str(item.label)]]
        if len(own) >= FEWEST and (time.monotonic() > deadline or seconds > MOST_S):
            unread += 1
            continue
        survey = Survey(
            read(item, collection.hints), model, (0, HZ[-1]) if label == NOISE else _band(item)
        )
        if survey.finds:
            own[item], seconds = survey, seconds + len(survey.audio) / AUDIO_RATE_HZ
        elif label != NOISE:
            empty.append(f"{describe(item)}: no signal was found in it")
            if len(by_label[label]) <= FEWEST:
                raise WhatsigError(f"{empty[-1]}; replace it, or take it out")

    lessons = []
    for label, own in surveys.items():
        name = str(by_label[label][0].label)
        if not own and label != NOISE:
            raise WhatsigError(f"no signal was found in any recording of {name!r}")
        finds = common(list(own.values()), label) if own else []
        clips = [each.cut(find, label) for each, find in zip(own.values(), finds, strict=True)]
        lessons.append(Lesson(name, label, list(own), finds, clips))
    notes = [f"Left out: {line}" for line in empty]
    return lessons, notes + [
        f"{unread} labelled recordings were left out, for lack of time or room"
    ] * bool(unread)


def _band(item: Item) -> Band | None:
    if item.low_hz is None or item.high_hz is None:
        return None
    if not (item.low_hz < HZ[-1] and item.high_hz > 0):
        raise WhatsigError(f"{describe(item)}: its band is outside 0 to {HZ[-1]:.0f} Hz")
    return max(item.low_hz, 0), min(item.high_hz, HZ[-1])
