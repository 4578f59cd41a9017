"""A user's labelled audio to a taught identifier and a report, in a set time."""

import hashlib
import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import whatsig
from whatsig.catalog import MODES
from whatsig.errors import WhatsigError
from whatsig.identify.classify import BUNDLED_MODEL
from whatsig.identify.taught import Taught
from whatsig.sources.collection import Collection
from whatsig.sources.specimens import load_specimens
from whatsig.stages.code import code_hash
from whatsig.stages.delivery import METRICS_FILE, REPORT_FILE, deliver, require_empty
from whatsig.stages.output import write_json
from whatsig.stages.provenance import commit
from whatsig.stages.teach import exam
from whatsig.stages.teach.clips import Clip
from whatsig.stages.teach.cost import Cost
from whatsig.stages.teach.examples import Ear
from whatsig.stages.teach.homework import suggest
from whatsig.stages.teach.material import Lesson, lessons_in
from whatsig.stages.teach.pupil import Pupil
from whatsig.stages.teach.report import Outcome, Result
from whatsig.stages.teach.study import Study
from whatsig.stages.workspace import workspace

MOST_CLASSES = 200
READ, SURVEYED, REVISED, COSTED, EXAMINED, SUGGESTED = 0.2, 0.48, 0.58, 0.7, 0.82, 0.88
"""The share of the time by which each step ends."""
CONFUSED = 0.25
"""A class that takes more of a mode's windows cannot be told from it."""


def teach(
    collection: Collection,
    out: Path,
    *,
    base: Path | None = None,
    minutes: float = 10.0,
    seed: int = 0,
    started: float | None = None,
) -> Outcome:
    """Write a taught bundle, `report.html` and `metrics.json` into `out`, a new or empty folder.

    `base` is the identifier to teach, which may have been taught before; by default the bundled
    one. The call takes about `minutes` at most, counted from `started` (a `time.monotonic()`).
    """
    if not 0 < minutes < math.inf:
        raise WhatsigError("minutes: must be a positive number")
    if not collection.audio:
        raise WhatsigError("the identifier is taught from audio, and these recordings are I/Q")
    if len(collection.classes) > MOST_CLASSES:
        raise WhatsigError(f"{len(collection.classes)} classes are over the limit, {MOST_CLASSES}")
    require_empty(out)
    deadline = (started or time.monotonic()) + 60 * minutes
    with workspace(out, "teach") as work:
        pupil = Pupil.open(base or BUNDLED_MODEL, work / "untaught")
        outcome = _teach(collection, pupil, work, deadline, seed)
        outcome.write(work / REPORT_FILE)
        write_json(work / METRICS_FILE, outcome.metrics())
        deliver(work, work, out)
    return outcome


def _teach(collection: Collection, pupil: Pupil, work: Path, deadline: float, seed: int) -> Outcome:
    began, rng, model = time.monotonic(), np.random.default_rng(seed), pupil.untaught

    def by(share: float) -> float:
        return began + share * (deadline - began)

    lessons, notes = lessons_in(collection, model, by(READ))
    classes = {each.label: each for each in pupil.taught}
    for lesson in lessons:
        proofs = exam.proofs_of(lesson, model, rng)
        classes[lesson.label] = _describe(lesson, proofs, classes.get(lesson.label))
    others = [s for s in load_specimens() if s.label in model.labels and s.label not in classes]
    if not others:
        raise WhatsigError("the model knows no other mode of the catalogue to tell these from")
    study = Study(Ear(model, others, rng), lessons, list(classes), pupil.kept, seed)
    study.survey(by(SURVEYED))
    study.revise(by(REVISED))
    head, kept, facts = study.head(), study.kept(), _provenance(lessons, pupil, seed)
    cost = Cost.of(head, study.labels, study.ear, by(COSTED))

    answers: dict[Clip, str] = {}
    for fold in exam.folds_of(lessons):
        if time.monotonic() < by(EXAMINED):
            ignorant = study.head(set(fold)).favouring(cost.benefits)
            trial = pupil.write(ignorant, list(classes.values()), kept, facts, work)
            timely = (clip for clip in fold if time.monotonic() < by(EXAMINED))
            answers |= {clip: exam.name_of(clip, trial) for clip in timely}
    results = []
    for lesson in lessons:
        own = {clip: answers[clip] for clip in lesson.clips if clip in answers}
        near = exam.near(lesson, study.examples)
        taught = classes[lesson.label]
        also = sorted({*taught.also, *_confused(lesson, own, cost)})
        classes[lesson.label] = replace(taught, also=also)
        results.append(Result(lesson, classes[lesson.label], near, own))

    final = pupil.write(head.favouring(cost.benefits), list(classes.values()), kept, facts, work)
    clips = [clip for lesson in lessons for clip in lesson.clips]
    suggestions, unheard = suggest(collection, clips, final, by(SUGGESTED))
    notes += ["Time ran short, so there were fewer examples than usual"] * study.hurried
    skipped = [f"Left out: {line}" for line in collection.skipped]
    return Outcome(results, cost, suggestions, [*notes, *unheard, *skipped])


def _describe(lesson: Lesson, proofs: dict[str, float], earlier: Taught | None) -> Taught:
    width_hz = round(float(np.median([np.ptp(clip.band) for clip in lesson.clips] or [0])))
    earlier = earlier or Taught(lesson.name, lesson.label, 0, width_hz)
    clips, proofs = earlier.clips + len(lesson.clips), earlier.proofs | proofs
    return Taught(lesson.name, lesson.label, clips, width_hz, earlier.also, proofs)


def _confused(lesson: Lesson, answers: dict[Clip, str], cost: Cost) -> list[str]:
    """Return the modes that a class's clips often passed for, and that it is still taken for."""
    heard = Counter(find.heard_as for find in lesson.finds)
    usual = {mode for mode, count in heard.items() if 3 * count > heard.total()}
    return [
        mode
        for mode in usual & MODES.keys() - {lesson.label}
        if mode in answers.values() or cost.taken[mode, lesson.label] > CONFUSED * cost.heard[mode]
    ]


def _provenance(lessons: Sequence[Lesson], pupil: Pupil, seed: int) -> dict[str, Any]:
    digest = hashlib.sha256()
    for lesson in lessons:
        for clip in lesson.clips:
            digest.update(lesson.name.encode() + clip.recorded.tobytes())
    return {
        "data_hash": digest.hexdigest(),
        "params": {"method": "teach", "seed": seed},
        "commit": commit(),
        "code_hash": code_hash(),
        "whatsig": whatsig.__version__,
        "base": {key: pupil.card.provenance.get(key) for key in ("data_hash", "commit")},
    }
