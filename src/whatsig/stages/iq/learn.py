"""A user's data set to a model and a report, through the track's five stages, in a set time."""

import json
import math
import shutil
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import torch

from whatsig.bundle import CARD_FILE, GRAPH_FILE
from whatsig.errors import WhatsigError
from whatsig.params import iq, iq_sources
from whatsig.params.base import Tracking
from whatsig.stages.iq import augment, evaluate, ingest
from whatsig.stages.iq.budget import train
from whatsig.stages.iq.runs import MODEL_FOLDER
from whatsig.training import ranks
from whatsig.training.methods import find_method


@dataclass(frozen=True)
class Learned:
    """The model's scores on frames that it neither trained nor was chosen on."""

    accuracy: float
    kappa: float
    test_frames: int
    references: list[str]
    """The model's `models:/NAME/VERSION`, if it was registered."""


def learn(
    source: iq_sources.File,
    out: Path,
    *,
    method: str = "flacl",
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
    find_method(method)
    split = iq.Augment(labels=labels, seed=seed, policy=policy or iq.Policy())
    scoring = iq.Evaluate(register_as=register_as, threads=torch.get_num_threads())
    _require_empty(out)
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as scratch:
        frames, data, encoders, models, report = (Path(scratch, str(step)) for step in range(5))
        ingest.run(iq_sources.Ingest(source=source), out=frames)
        augment.run(split, frames, out=data)
        train(method, seed, data, encoders, models, deadline)
        evaluate.run(scoring, data, models, out=report, tracking=tracking or Tracking())
        registered = report / evaluate.REGISTERED_FILE
        references = [*json.loads(registered.read_bytes()).values()] if register_as else []

        _require_empty(out)
        out.mkdir(exist_ok=True)
        bundle = [f"{MODEL_FOLDER}/{GRAPH_FILE}", f"{MODEL_FOLDER}/{CARD_FILE}"]
        for name in (evaluate.REPORT_FILE, evaluate.METRICS_FILE, *bundle):
            shutil.move(report / name, out)
    metrics = json.loads((out / evaluate.METRICS_FILE).read_bytes())
    return Learned(metrics["accuracy"], metrics["kappa"], metrics["test_frames"], references)


def _require_empty(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise WhatsigError(f"{out}: exists and is not an empty folder; choose another")
