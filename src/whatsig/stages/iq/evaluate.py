"""evaluate: score every run's exported model on the test split, and report.

The output holds `report.html`, `metrics.json`, and in `model` the bundle of the run with the
best validation accuracy. The test split has no say in that choice.
"""

import shutil
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.bundle import Bundle
from whatsig.datasets.store import Split
from whatsig.evaluation.iq_classes import class_scores, classes_section, recording_accuracy
from whatsig.evaluation.iq_cost import measure_cost
from whatsig.evaluation.iq_report import sections
from whatsig.evaluation.iq_scores import HeldOut, Result, summarise
from whatsig.evaluation.label_next import label_next_section
from whatsig.evaluation.metrics import accuracy, kappa
from whatsig.evaluation.report import Section, curves, write_report
from whatsig.identify.frames import frame_logits, load_model
from whatsig.identify.unknown import FRONTEND_KEY, Reference
from whatsig.params.base import Tracking
from whatsig.params.iq import Evaluate
from whatsig.registry.register import register
from whatsig.stages.delivery import METRICS_FILE as METRICS_FILE
from whatsig.stages.delivery import REPORT_FILE as REPORT_FILE
from whatsig.stages.iq.runs import MODEL_FOLDER, Run, Splits, read_runs
from whatsig.stages.iq.survey import survey
from whatsig.stages.output import publish, write_json

REGISTERED_FILE = "registered.json"


def run(params: Evaluate, data: Path, models: Path, *, out: Path, tracking: Tracking) -> None:
    with publish(out, params, data, models) as folder:
        splits, runs = Splits.open(data), read_runs(models, data)
        test = held_out_set(splits)
        results = {
            r.name: result(r, answer(r, splits, models, params.threads), models) for r in runs
        }
        summaries = summarise(test, list(results.values()))
        best = max(runs, key=lambda record: record.validation_accuracy)
        shutil.copytree(
            models / best.name / MODEL_FOLDER, folder / MODEL_FOLDER, dirs_exist_ok=True
        )

        found = survey(load_model(folder / MODEL_FOLDER, params.threads), splits)
        _complete_card(folder / MODEL_FOLDER, splits, found.reference)

        predicted, scores = results[best.name].predicted, {}
        if len(predicted):
            counts = test.counts(predicted)
            scores = {"accuracy": accuracy(counts), "kappa": kappa(counts)}
        by_recording, recordings = recording_accuracy(splits.data, predicted)
        classes = class_scores(splits.data, predicted)
        skipped: Any = splits.data.metadata.notes.get("skipped", [])
        metrics = {
            "model": best.name,
            **{"accuracy": None, "kappa": None, **scores},
            "test_frames": len(predicted),
            "unknown_share": found.unknown_share,
            "recording_accuracy": by_recording,
            "test_recordings": recordings,
            "methods": {name: asdict(summary) for name, summary in summaries.items()},
            "classes": {name: asdict(score) for name, score in classes.items()},
            "too_few_examples": [name for name, score in classes.items() if score.recall is None],
            "label_next": [asdict(each) for each in found.label_next],
            "skipped": skipped,
        }
        write_json(folder / METRICS_FILE, metrics)
        first, *figures = sections(test, summaries, results[best.name])
        parts = [
            first,
            _model(best, found.unknown_share),
            *([label_next_section(found.label_next)] if found.label_next else []),
        ]
        parts += [classes_section(classes), *figures, *_training(runs, splits), _data(splits)]
        if skipped:
            parts.append(Section("Left out", table=[{"What, and why": line} for line in skipped]))
        write_report(folder / REPORT_FILE, "I/Q classification", parts)
        if params.register_as:
            files = [folder / REPORT_FILE, folder / METRICS_FILE]
            reference = register(tracking, params.register_as, folder / MODEL_FOLDER, scores, files)
            write_json(folder / REGISTERED_FILE, {best.name: reference})


def _complete_card(bundle: Path, splits: Splits, reference: Reference) -> None:
    """Add how recordings were cut into frames, and what the model knows."""
    card = Bundle(bundle).card
    framing: Any = splits.data.metadata.notes.get("frontend", {})
    frontend = {**card.frontend, **framing, FRONTEND_KEY: reference.to_json()}
    replace(card, frontend=frontend).write(bundle)


def held_out_set(splits: Splits) -> HeldOut:
    rows, snr_db = splits.test_rows, splits.data.arrays.get("snr_db")
    return HeldOut(splits.classes, splits.data["y"][rows], None if snr_db is None else snr_db[rows])


def answer(record: Run, splits: Splits, models: Path, threads: int) -> NDArray[np.int64]:
    """Label the test frames just as `predict --forced` would."""
    model = Bundle(models / record.name / MODEL_FOLDER, threads)
    batches = frame_logits(model, splits.data["x"][splits.test_rows])
    return np.concatenate([np.zeros(0, np.int64), *(logits.argmax(axis=1) for logits in batches)])


def result(record: Run, predicted: NDArray[np.int64], models: Path | None = None) -> Result:
    """Given the output of `finetune`, this also measures the model's size and latency."""
    seconds = record.pretraining_seconds + record.finetuning[-1]["seconds"]
    cost = measure_cost(models / record.name / MODEL_FOLDER) if models else None
    identity = record.method, record.title, record.seed
    return Result(*identity, record.parameters, seconds, predicted, cost)


def _model(record: Run, unknown_share: float | None) -> Section:
    sentences = [f"{record.title}, seed {record.seed}."]
    if record.retuned is not None:
        use = "ignores" if record.retuned else "takes as evidence"
        sentences.append(f"It {use} a signal's offset from the centre.")
    if periods := " and ".join(f"{period:.3g}" for period in record.symbol_periods):
        sentences.append(f"It found symbols of {periods} samples.")
    if unknown_share is not None:
        sentences.append(
            f"The scores are for a forced choice; left free, it calls {100 * unknown_share:.2f} % "
            "of the test frames unknown."
        )
    return Section("The model", " ".join(sentences))


def _training(runs: list[Run], splits: Splits) -> Iterator[Section]:
    if not len(splits.labelled(Split.VALIDATION)):
        return
    lines = {
        record.title: (
            [record.pretraining_seconds + check["seconds"] for check in record.finetuning],
            [100 * check["score"] for check in record.finetuning],
        )
        for record in runs
        if record.seed == runs[0].seed
    }
    figure = curves(lines, "Training time, with pre-training (s)", "Validation accuracy (%)")
    text = (
        f"Seed {runs[0].seed}. The papers' methods keep their best point, and Invariant its last."
    )
    yield Section("Training", text, (), [figure])


def _data(splits: Splits) -> Section:
    data = splits.data
    table = [
        {
            "Split": split.name.capitalize(),
            "Frames": f"{(data['split'] == split).sum():,}",
            "With labels": f"{len(splits.labelled(split)):,}",
            "Recordings": f"{len(np.unique(data['group'][data['split'] == split])):,}",
        }
        for split in Split
    ]
    rate = f" at {hz:.10g} Hz" if (hz := data.metadata.sample_rate_hz) else ""
    text = (
        f"{len(splits.classes)} classes, in frames of {splits.frame_length} samples{rate}. "
        f"Origin: {data.metadata.origin}."
    )
    return Section("Data", text, table)
