"""A user's data set to a model and a report, through the track's five stages, in a set time."""

import json
import math
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from whatsig.bundle import CARD_FILE, GRAPH_FILE
from whatsig.errors import WhatsigError
from whatsig.evaluation.iq_classes import too_few
from whatsig.params import iq, iq_sources
from whatsig.params.base import Tracking
from whatsig.registry.register import register
from whatsig.sources.iq.layouts import collection_of
from whatsig.stages.iq import augment, evaluate, ingest
from whatsig.stages.iq.budget import train, validation_share
from whatsig.stages.iq.runs import MODEL_FOLDER
from whatsig.stages.output import digest, receipt
from whatsig.stages.workspace import SCRATCH, workspace
from whatsig.training import ranks
from whatsig.training.methods import DEFAULT_METHOD, find_method

SAMPLES_A_MINUTE = 2**23
"""No more than this is cut from recordings, so that reading them takes little of the time."""


@dataclass(frozen=True)
class Learned:
    """The model's scores on frames that it neither trained nor was chosen on, if there were any."""

    accuracy: float | None
    kappa: float | None
    test_frames: int
    references: list[str]
    """The model's `models:/NAME/VERSION`, if it was registered."""
    summary: list[str]
    """What a user should know first, a line each. `metrics.json` has the rest."""


def learn(
    source: iq_sources.File,
    out: Path,
    *,
    method: str | None = None,
    labels: float = 1.0,
    minutes: float = 10.0,
    seed: int = 0,
    policy: iq.Policy | None = None,
    register_as: str | None = None,
    tracking: Tracking | None = None,
    started: float | None = None,
) -> Learned:
    """Write a model bundle, `report.html` and `metrics.json` into `out`, a new or empty folder.

    `labels` is the share of the training split's labels that is kept. The whole call takes
    about `minutes` at most, counted from `started` (a `time.monotonic()`; now, if not given).
    MLflow is used only with `register_as`.
    """
    if not 0 < minutes < math.inf:
        raise WhatsigError("minutes: must be a positive number")
    if ranks.count() > 1:
        raise WhatsigError("learn is one process; under torchrun, use `whatsig stage`")
    deadline = (started or time.monotonic()) + 60 * minutes
    find_method(method := method or DEFAULT_METHOD)
    policy, validation = policy or iq.Policy(), validation_share(method)
    split = iq.Augment(validation=validation, labels=labels, seed=seed, policy=policy)
    iq.Evaluate(register_as=register_as)  # Refuses a bad name now, and not after the training.
    _require_empty(out)
    collection = collection_of(source)
    if collection and len(collection.classes) < 2:
        raise WhatsigError(
            f"{source.path}: all its labels are {collection.classes[0]!r}; two classes are needed"
        )
    if "most_samples" not in source.model_fields_set:
        most = min(source.most_samples, max(2**16, int(minutes * SAMPLES_A_MINUTE)))
        source = source.model_copy(update={"most_samples": most})
    out, job = out.resolve(), [source.model_dump_json(), split.model_dump_json(), method, minutes]
    with workspace(out, job) as work:
        frames, data, encoders, trained, report = (work / str(step) for step in range(5))
        models = work / SCRATCH / "models"  # The next run takes these, if this one dies later on.
        ingest.run(iq_sources.Ingest(source=source), out=frames, collection=collection)
        augment.run(split, frames, out=data)
        shutil.rmtree(frames)
        if not (models.exists() and digest(data) in receipt(models)["inputs"]):
            train(method, seed, data, encoders, trained, deadline)
            shutil.rmtree(models, ignore_errors=True)
            trained.rename(models)
        scoring = iq.Evaluate(threads=torch.get_num_threads())
        evaluate.run(scoring, data, models, out=report, tracking=Tracking())
        _deliver(report, report / MODEL_FOLDER, out)
    metrics = json.loads((out / evaluate.METRICS_FILE).read_bytes())
    references = [_register(out, register_as, metrics, tracking)] if register_as else []
    scores = metrics["accuracy"], metrics["kappa"], metrics["test_frames"]
    return Learned(*scores, references, list(_summary(metrics)))


def _deliver(report: Path, bundle: Path, out: Path) -> None:
    """The card comes last: a folder that has one is whole."""
    _require_empty(out)
    out.mkdir(exist_ok=True)
    files = report / evaluate.REPORT_FILE, report / evaluate.METRICS_FILE
    for file in (*files, bundle / GRAPH_FILE, bundle / CARD_FILE):
        shutil.move(file, out)


def _register(out: Path, name: str, metrics: dict[str, Any], tracking: Tracking | None) -> str:
    scores = {key: metrics[key] for key in ("accuracy", "kappa") if metrics.get(key) is not None}
    files = [out / evaluate.REPORT_FILE, out / evaluate.METRICS_FILE]
    try:
        return register(tracking or Tracking(), name, out, scores, files)
    except (WhatsigError, OSError) as error:
        raise WhatsigError(f"the model is in {out}, but is not registered: {error}") from error


def _summary(metrics: dict[str, Any]) -> Iterator[str]:
    frames, recordings = metrics["test_frames"], metrics["test_recordings"]
    if not frames:
        yield "No score: there were too few recordings to hold any out for a test."
    else:
        scores = f"Accuracy {100 * metrics['accuracy']:.1f} %, kappa {metrics['kappa']:.3f}"
        yield f"{scores}, on {frames:,} test frames."
    if recordings < frames:
        right = round(metrics["recording_accuracy"] * recordings)
        yield f"Right for {right:,} of the {recordings:,} test recordings, each taken whole."
    if names := metrics["too_few_examples"]:
        yield too_few(names)
    if skipped := metrics["skipped"]:
        more = f" (and {len(skipped) - 1:,} more, in the report)" if skipped[1:] else ""
        yield f"Left out: {skipped[0]}{more}."
    if suggestions := metrics["label_next"]:
        yield f"Label next: {'; '.join(each['recording'] for each in suggestions[:3])}."


def _require_empty(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise WhatsigError(f"{out}: exists and is not an empty folder; choose another")
