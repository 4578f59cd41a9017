"""evaluate: score every run's exported model on the test split, and report.

The output holds `report.html`, `metrics.json`, and in `model` the bundle of the run with the
best validation accuracy. The test split has no say in that choice.
"""

import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from whatsig.bundle import Bundle
from whatsig.datasets.store import Split
from whatsig.evaluation.iq_report import sections
from whatsig.evaluation.iq_scores import HeldOut, Result, summarise
from whatsig.evaluation.metrics import accuracy, kappa
from whatsig.evaluation.report import Section, curves, write_report
from whatsig.identify.frames import frame_logits
from whatsig.params.base import Tracking
from whatsig.params.iq import Evaluate
from whatsig.registry.register import register
from whatsig.stages.iq.runs import MODEL_FOLDER, Run, Splits, read_runs
from whatsig.stages.output import publish, write_json

REPORT_FILE, METRICS_FILE, REGISTERED_FILE = "report.html", "metrics.json", "registered.json"


def run(params: Evaluate, data: Path, models: Path, *, out: Path, tracking: Tracking) -> None:
    with publish(out, params, data, models) as folder:
        splits, runs = Splits.open(data), read_runs(models, data)
        test = held_out_set(splits)
        results = {r.name: result(r, answer(r, splits, models, params.threads)) for r in runs}
        summaries = summarise(test, list(results.values()))
        best = max(runs, key=lambda record: record.validation_accuracy)
        shutil.copytree(
            models / best.name / MODEL_FOLDER, folder / MODEL_FOLDER, dirs_exist_ok=True
        )

        counts = test.counts(results[best.name].predicted)
        scores = {"accuracy": accuracy(counts), "kappa": kappa(counts)}
        methods = {name: asdict(summary) for name, summary in summaries.items()}
        metrics = {"model": best.name, **scores, "test_frames": len(test.truth), "methods": methods}
        write_json(folder / METRICS_FILE, metrics)
        parts = [*sections(test, summaries, results[best.name]), _training(runs), _data(splits)]
        write_report(folder / REPORT_FILE, "I/Q classification", parts)
        if params.register_as:
            files = [folder / REPORT_FILE, folder / METRICS_FILE]
            reference = register(tracking, params.register_as, folder / MODEL_FOLDER, scores, files)
            write_json(folder / REGISTERED_FILE, {best.name: reference})


def held_out_set(splits: Splits) -> HeldOut:
    rows, snr_db = splits.test_rows, splits.data.arrays.get("snr_db")
    return HeldOut(splits.classes, splits.data["y"][rows], None if snr_db is None else snr_db[rows])


def answer(record: Run, splits: Splits, models: Path, threads: int) -> NDArray[np.int64]:
    """Label the test frames just as `predict` would."""
    model = Bundle(models / record.name / MODEL_FOLDER, threads)
    batches = frame_logits(model, splits.data["x"][splits.test_rows])
    return np.concatenate([logits.argmax(axis=1) for logits in batches])


def result(record: Run, predicted: NDArray[np.int64]) -> Result:
    seconds = record.pretraining_seconds + record.finetuning[-1]["seconds"]
    return Result(record.method, record.title, record.seed, record.parameters, seconds, predicted)


def _training(runs: list[Run]) -> Section:
    lines = {
        record.title: (
            [record.pretraining_seconds + check["seconds"] for check in record.finetuning],
            [100 * check["score"] for check in record.finetuning],
        )
        for record in runs
        if record.seed == runs[0].seed
    }
    figure = curves(lines, "Training time, with pre-training (s)", "Validation accuracy (%)")
    return Section("Training", f"Seed {runs[0].seed}. Each run keeps its best point.", (), [figure])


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
    text = (
        f"{len(splits.classes)} classes, in frames of {splits.frame_length} samples. "
        f"Origin: {data.metadata.origin}."
    )
    if untested := set(range(len(splits.classes))) - set(data["y"][splits.test_rows].tolist()):
        names = ", ".join(splits.classes[index] for index in sorted(untested))
        text += f" No test frames, for want of recordings: {names}."
    return Section("Data", text, table)
