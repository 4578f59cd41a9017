"""A user's data set to a model and a report, in a set time."""

import json
import math
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from whatsig.errors import WhatsigError
from whatsig.evaluation.iq_classes import too_few
from whatsig.params import iq, iq_sources
from whatsig.params.base import Tracking
from whatsig.registry.register import register
from whatsig.sources.collection import Collection
from whatsig.sources.iq.layouts import collection_of
from whatsig.stages.delivery import METRICS_FILE, REPORT_FILE, deliver, require_empty
from whatsig.stages.iq import augment, evaluate, ingest
from whatsig.stages.iq.budget import affordable_test, train, validation_share
from whatsig.stages.iq.runs import MODEL_FOLDER
from whatsig.stages.output import digest, receipt
from whatsig.stages.workspace import SCRATCH, workspace
from whatsig.training import ranks
from whatsig.training.methods import DEFAULT_METHOD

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
    base: Path | None = None,
    register_as: str | None = None,
    tracking: Tracking | None = None,
    started: float | None = None,
) -> Learned:
    """Write a model bundle, `report.html` and `metrics.json` into `out`, a new or empty folder.

    Without a `method`, audio is taught to the identifier in `base`, or to the bundled one.
    `labels` is the share of the training split's labels that is kept. The whole call takes
    about `minutes` at most, counted from `started` (a `time.monotonic()`; now, if not given).
    MLflow is used only with `register_as`.
    """
    if not 0 < minutes < math.inf:
        raise WhatsigError("minutes: must be a positive number")
    if ranks.count() > 1:
        raise WhatsigError("learn is one process; under torchrun, use `whatsig stage`")
    started, policy = started or time.monotonic(), policy or iq.Policy()
    validation = validation_share(method or DEFAULT_METHOD)
    split = iq.Augment(validation=validation, labels=labels, seed=seed, policy=policy)
    iq.Evaluate(register_as=register_as)  # Refuses a bad name now, and not after the training.
    require_empty(out)
    collection = collection_of(source)
    if collection and collection.audio and not method:
        from whatsig.stages.teach import teach

        if labels != 1 or policy != iq.Policy() or source.frame_length:
            raise WhatsigError(
                "for audio, --labels, --augment, --carrier and --frame-length need a --method"
            )
        lines = teach(
            collection, out, base=base, minutes=minutes, seed=seed, started=started
        ).lines()
    elif base:
        raise WhatsigError("--base is an identifier to teach: it takes audio, and no --method")
    else:
        _classify(source, collection, out, method or DEFAULT_METHOD, split, minutes, started)
        lines = []
    metrics = json.loads((out / METRICS_FILE).read_bytes())
    references = [_register(out, register_as, metrics, tracking)] if register_as else []
    scores = metrics["accuracy"], metrics.get("kappa"), metrics.get("test_frames", 0)
    return Learned(*scores, references, lines or list(_summary(metrics)))


def _classify(
    source: iq_sources.File,
    collection: Collection | None,
    out: Path,
    method: str,
    split: iq.Augment,
    minutes: float,
    started: float,
) -> None:
    if collection and len(collection.classes) < 2:
        raise WhatsigError(
            f"{source.path}: all its labels are {collection.classes[0]!r}; two classes are needed"
        )
    if split.policy.carrier != "auto":
        source = source.model_copy(update={"carrier": split.policy.carrier})
    if "most_samples" not in source.model_fields_set:
        most = min(source.most_samples, max(2**16, int(minutes * SAMPLES_A_MINUTE)))
        source = source.model_copy(update={"most_samples": most})
    out, job = out.resolve(), [source.model_dump_json(), split.model_dump_json(), method, minutes]
    with workspace(out, job) as work:
        frames, data, encoders, trained, report = (work / str(step) for step in range(5))
        models = work / SCRATCH / "models"  # The next run takes these, if this one dies later on.
        ingest.run(iq_sources.Ingest(source=source), out=frames, collection=collection)
        split = split.model_copy(update={"test": affordable_test(split.test, frames, minutes)})
        augment.run(split, frames, out=data)
        shutil.rmtree(frames)
        if not (models.exists() and digest(data) in receipt(models)["inputs"]):
            train(method, split.seed, data, encoders, trained, started + 60 * minutes)
            shutil.rmtree(models, ignore_errors=True)
            trained.rename(models)
        scoring = iq.Evaluate(threads=torch.get_num_threads())
        evaluate.run(scoring, data, models, out=report, tracking=Tracking())
        deliver(report, report / MODEL_FOLDER, out)


def _register(out: Path, name: str, metrics: dict[str, Any], tracking: Tracking | None) -> str:
    scores = {key: metrics[key] for key in ("accuracy", "kappa") if metrics.get(key) is not None}
    files = [out / REPORT_FILE, out / METRICS_FILE]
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
