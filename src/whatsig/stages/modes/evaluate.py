"""evaluate: score every audio model on the test sets, report, and register it."""

import csv
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from whatsig.bundle import CARD_FILE, softmax
from whatsig.channel.conditions import TEST_CONDITIONS
from whatsig.datasets.store import Dataset, Split, open_dataset
from whatsig.evaluation import modes_report, off_air
from whatsig.evaluation.modes import Decisions, Result
from whatsig.evaluation.report import write_report
from whatsig.identify.classify import Classifier
from whatsig.params.base import Tracking
from whatsig.params.modes import Evaluate
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.recordings.wav import write_wav
from whatsig.registry.register import register
from whatsig.stages.modes.augment import SWEEP, WINDOW_S, rows_of
from whatsig.stages.output import publish, write_json

ROWS_A_JOB = 512


def run(
    params: Evaluate,
    augmented: Path,
    models: Path,
    recordings: Path,
    *,
    out: Path,
    tracking: Tracking,
) -> None:
    """Write metrics.json, CSV files for DVC's plots, report.html and registered.json.

    `recordings` is a folder of labelled off-air audio, which may be empty. example.wav is one
    test signal, to try the models on.
    """
    sets = open_dataset(augmented)
    labelled = off_air.find_recordings(recordings)
    with publish(out, params, augmented, models) as folder:
        bundles = {card.parent.name: card.parent for card in sorted(models.glob(f"*/{CARD_FILE}"))}
        results = {name: _score(bundle, sets, labelled) for name, bundle in bundles.items()}
        metrics = {name: result.metrics() for name, result in results.items()}
        write_json(folder / "metrics.json", metrics)
        for name, rows in modes_report.plot_tables(results).items():
            with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                table = csv.DictWriter(file, list(rows[0]))
                table.writeheader()
                table.writerows(rows)
        report = folder / "report.html"
        write_report(report, "whatsig: digital modes", modes_report.sections(results))
        example = sets["x"][rows_of(sets, Split.TEST, "hf")[0], 0]
        write_wav(folder / "example.wav", example.astype(np.float32))
        references = {
            name: register(
                tracking, f"{params.register_as}-{name}", bundle, metrics[name], [report]
            )
            for name, bundle in bundles.items()
        }
        write_json(folder / "registered.json", references)


def _score(bundle: Path, sets: Dataset, labelled: list[off_air.Labelled]) -> Result:
    rows = rows_of(sets, Split.TEST, *TEST_CONDITIONS, SWEEP)
    jobs = np.array_split(rows, -(-len(rows) // ROWS_A_JOB))
    chances = np.concatenate(Parallel(-1)(delayed(_choose)(bundle, sets, job) for job in jobs))

    def decisions(wanted: NDArray[np.intp]) -> Decisions:
        return Decisions(sets.metadata.classes, sets["y"][wanted], chances[np.isin(rows, wanted)])

    sweep, classifier = rows_of(sets, Split.TEST, SWEEP), Classifier(bundle)
    return Result(
        seconds=classifier.duration_s or WINDOW_S,
        conditions={name: decisions(rows_of(sets, Split.TEST, name)) for name in TEST_CONDITIONS},
        sweep={
            float(snr_db): decisions(sweep[sets["snr_db"][sweep] == snr_db])
            for snr_db in np.unique(sets["snr_db"][sweep])
        },
        off_air=[off_air.judge(recording, classifier) for recording in labelled],
    )


def _choose(bundle: Path, sets: Dataset, rows: NDArray[np.intp]) -> NDArray[np.float64]:
    """Make the forced choice that `identify --among` makes, on as much audio as the model takes."""
    classifier = Classifier(bundle)
    length = round((classifier.duration_s or WINDOW_S) * AUDIO_RATE_HZ)
    windows = (sets["x"][row, 0, :length].astype(np.float32) for row in rows)
    chances = np.array([classifier.decide(window).log_probabilities for window in windows])
    among = [classifier.labels.index(name) for name in sets.metadata.classes]
    return softmax((chances - classifier.log_prior)[:, among])
