"""Judge a class: by recordings that the head did not learn from, and by what it is like."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from whatsig.bundle import softmax
from whatsig.catalog import MODES, NOISE
from whatsig.identify.classes import lasting
from whatsig.identify.classify import Classifier
from whatsig.identify.isolate import WINDOW, isolate
from whatsig.identify.stream import identify_audio
from whatsig.identify.taught import check
from whatsig.stages.teach.clips import Clip
from whatsig.stages.teach.examples import Example
from whatsig.stages.teach.material import Lesson

FOLDS = 3
PROOF_WINDOWS, PROOF_MARGIN = 12, 1.0


def folds_of(lessons: Sequence[Lesson]) -> list[list[Clip]]:
    """Deal out whole recordings, of the classes that have more than one."""
    fold_of: dict[object, int] = {}
    folds: list[list[Clip]] = [[] for _ in range(FOLDS)]
    for lesson in lessons:
        for number, file in enumerate(dict.fromkeys(item.file for item in lesson.items)):
            fold_of.setdefault(file, number % FOLDS)
        if len({fold_of[item.file] for item in lesson.items}) > 1:
            for item, clip in zip(lesson.items, lesson.clips, strict=True):
                folds[fold_of[item.file]].append(clip)
    return [fold for fold in folds if fold]


def name_of(clip: Clip, model: Classifier) -> str:
    """Return what `identify` calls a clip's signal."""
    signals = identify_audio([clip.recorded], model)
    own = lasting(
        [each for each in signals if clip.band[0] - 5 < each.center_hz < clip.band[1] + 5]
    )
    return own[0].mode if own else NOISE


def proofs_of(lesson: Lesson, model: Classifier, rng: np.random.Generator) -> dict[str, float]:
    """Return how far a new mode's own clips pass the code checks of the modes that it is like."""
    found: dict[str, list[float]] = {}
    for number in range(PROOF_WINDOWS if lesson.label not in MODES else 0):
        window = isolate(lesson.clips[number % len(lesson.clips)].stretch(WINDOW, rng))
        checked = check(window, model.labels, softmax(model.outputs(window)["scores"][0]))
        if checked.proof > PROOF_MARGIN:
            found.setdefault(model.labels[checked.probabilities.argmax()], []).append(checked.proof)
    return {mode: round(max(nats) + PROOF_MARGIN, 1) for mode, nats in found.items() if nats[1:]}


def near(lesson: Lesson, examples: Iterable[Example]) -> dict[str, float]:
    """Return the labels that the untaught model gave most to a class's examples, with shares."""
    clips = set(lesson.clips)
    guesses = Counter(each.guess for each in examples if each.source in clips)
    shares = {label: round(count / guesses.total(), 2) for label, count in guesses.most_common(4)}
    return {label: share for label, share in shares.items() if share >= 0.03}
