"""Which of the unlabelled recordings to label next."""

import time
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from whatsig.bundle import softmax
from whatsig.catalog import NOISE, UNKNOWN
from whatsig.errors import WhatsigError
from whatsig.evaluation.label_next import Suggestion, worth_labelling
from whatsig.identify.classify import Classifier
from whatsig.identify.isolate import WINDOW, isolate
from whatsig.sources.collection import Collection
from whatsig.stages.teach.clips import Clip
from whatsig.stages.teach.material import describe, read

MOST_SUGGESTIONS = 20


def suggest(
    collection: Collection, clips: Iterable[Clip], model: Classifier, deadline: float
) -> tuple[list[Suggestion], list[str]]:
    """Return the unlabelled items most worth labelling, and a line on any that were not heard.

    An empty recording is worth nothing, and one of the catalogue's modes little.
    """
    items = [item for item in collection.items if not item.label]
    names = {each.label: each.name for each in model.taught}
    unknown = model.labels.index(UNKNOWN)
    heard, embeddings, doubts, notes = [], [], [], []
    for number, item in enumerate(items):
        if time.monotonic() > deadline:
            notes.append(f"There was no time to hear {len(items) - number} unlabelled recordings")
            break
        try:
            outputs = list(_outputs(read(item, collection.hints), model))
        except WhatsigError as error:
            notes.append(f"Left out: {error}")
            continue
        if outputs:
            chances = np.mean([softmax(each["scores"][0]) for each in outputs], axis=0)
            unlike, chances[unknown] = chances[unknown], 0
            label, confidence = model.labels[chances.argmax()], chances.max()
            heard.append(Suggestion.of(describe(item), names.get(label, label), confidence, unlike))
            embeddings.append(np.mean([each["embedding"][0] for each in outputs], axis=0))
            doubts.append(1 - confidence)
    if not heard:
        return [], notes
    known = (each for clip in clips for each in islice(_outputs(clip.audio, model), 2))
    labelled = np.array([each["embedding"][0] for each in known])
    chosen = worth_labelling(np.array(embeddings), np.array(doubts), labelled, MOST_SUGGESTIONS)
    return [heard[number] for number in chosen], notes


def _outputs(
    audio: NDArray[np.float32], model: Classifier
) -> Iterator[dict[str, NDArray[np.float32]]]:
    """Yield what the graph makes of the strongest signal of each window that has one."""
    for window in np.array_split(audio, -(-len(audio) // WINDOW)):
        if np.ptp(window):
            outputs = model.outputs(isolate(window))
            if model.labels[outputs["scores"].argmax()] != NOISE:
                yield outputs
