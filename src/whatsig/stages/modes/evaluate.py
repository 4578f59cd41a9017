"""evaluate: score every audio model on the test sets, report, and register it."""

import csv
import json
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from joblib import cpu_count, delayed
from numpy.typing import NDArray

from whatsig.bundle import CARD_FILE
from whatsig.channel.conditions import TEST_CONDITIONS
from whatsig.channel.link import RECEIVERS
from whatsig.datasets.store import Dataset, Split, open_dataset
from whatsig.errors import WhatsigError
from whatsig.evaluation import modes_report, off_air, paper_report
from whatsig.evaluation.modes import Heard, Result, paper_classes
from whatsig.evaluation.report import write_report
from whatsig.identify.classify import Classifier
from whatsig.params.base import Tracking
from whatsig.params.modes import Evaluate
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.recordings.wav import write_wav
from whatsig.registry.register import register
from whatsig.stages.modes.augment import LINK_FOLDER, SWEEP, WINDOW_S, rows_of
from whatsig.stages.output import publish, write_json
from whatsig.workers import processes

ROWS_A_JOB = 32, 512
"""At least, since each job loads the model; and at most, so that the cores end together."""
LINK_HOP = AUDIO_RATE_HZ // 2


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
    test signal, to try the models on. The paper's experiments add table2.csv, table3.csv and
    figure2.csv, as far as their models were trained.
    """
    sets = open_dataset(augmented)
    labelled = off_air.find_recordings(recordings)
    with publish(out, params, augmented, models) as folder:
        bundles = {card.parent.name: card.parent for card in sorted(models.glob(f"*/{CARD_FILE}"))}
        results = {name: score(bundle, sets, labelled) for name, bundle in bundles.items()}
        metrics = {name: result.metrics() for name, result in results.items()}
        write_json(folder / "metrics.json", metrics)
        for name, rows in (
            modes_report.plot_tables(results) | paper_report.tables(results)
        ).items():
            with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                table = csv.DictWriter(file, list(rows[0]))
                table.writeheader()
                table.writerows(rows)
        report = folder / "report.html"
        sections = modes_report.sections(results, paper_report.sections(results))
        write_report(report, "whatsig: digital modes", sections)
        example = sets["x"][rows_of(sets, Split.TEST, "hf")[0], 0]
        write_wav(folder / "example.wav", example.astype(np.float32))
        references = {
            name: register(
                tracking, f"{params.register_as}-{name}", bundle, metrics[name], [report]
            )
            for name, bundle in bundles.items()
        }
        write_json(folder / "registered.json", references)


def score(
    bundle: Path,
    sets: Dataset,
    labelled: Sequence[off_air.Labelled],
    only: Collection[str] = (*TEST_CONDITIONS, SWEEP, *RECEIVERS),
) -> Result:
    """Score a model on the augment stage's data set, and on labelled recordings.

    `only` names the conditions and receivers to score.
    """
    classifier, classes = Classifier(bundle), sets.metadata.classes
    headline = paper_classes(classes)
    known = [name for name in classes if name in classifier.labels]
    if not set(known) & set(headline):
        raise WhatsigError(f"{bundle}: this model has none of the classes that it is tested on")

    def hear(data: Dataset, starts: NDArray[np.intp], wanted: Sequence[str]) -> Heard:
        """Run the model on those windows that are of the wanted classes."""
        truth = np.array(classes)[data["y"][starts // data["x"].shape[2]]]
        kept = np.isin(truth, wanted)
        size = np.clip(kept.sum() // cpu_count() + 1, *ROWS_A_JOB)
        jobs = np.split(starts[kept], range(size, kept.sum(), size))
        parts = processes()(delayed(_evidence)(bundle, data, job) for job in jobs)
        return Heard(classifier.labels, truth[kept], np.concatenate(parts))

    def start_of(rows: NDArray[np.intp]) -> NDArray[np.intp]:
        return rows * sets["x"].shape[2]

    heard = {
        name: hear(sets, start_of(rows_of(sets, Split.TEST, name)), headline + known)
        for name in TEST_CONDITIONS
        if name in only
    }
    sweep = rows_of(sets, Split.TEST, *{SWEEP}.intersection(only))
    link = {}
    if (sets.folder / LINK_FOLDER).exists():
        data = open_dataset(sets.folder / LINK_FOLDER)
        link = {
            name: hear(data, _link_starts(data, index), headline).among(headline)
            for index, name in enumerate(RECEIVERS)
            if name in only
        }
    more = not set(known) <= set(headline)
    return Result(
        seconds=classifier.duration_s or WINDOW_S,
        conditions={name: each.among(headline) for name, each in heard.items()},
        sweep={
            float(snr_db): hear(
                sets, start_of(sweep[sets["snr_db"][sweep] == snr_db]), headline
            ).among(headline)
            for snr_db in np.unique(sets["snr_db"][sweep])
        },
        off_air=[off_air.judge(recording, classifier) for recording in labelled],
        all_classes={name: each.among(known) for name, each in heard.items() if more},
        link=link,
        provenance=json.loads((bundle / CARD_FILE).read_bytes()).get("provenance", {}),
    )


def _link_starts(link: Dataset, receiver: int) -> NDArray[np.intp]:
    """Start a decision every half second, at the same places whatever a model's duration."""
    _, first_rows, seconds = np.unique(link["group"], return_index=True, return_counts=True)
    return np.concatenate(
        [
            np.arange(row * AUDIO_RATE_HZ, (row + count - WINDOW_S) * AUDIO_RATE_HZ + 1, LINK_HOP)
            for row, count in zip(first_rows.tolist(), seconds.tolist(), strict=True)
            if link["receiver"][row] == receiver
        ]
    )


def _evidence(bundle: Path, data: Dataset, starts: NDArray[np.intp]) -> NDArray[np.float64]:
    """Decide on as much audio as the model takes, and take out its prior, as `--among` does."""
    classifier, samples = Classifier(bundle), data["x"].reshape(-1)
    length = round((classifier.duration_s or WINDOW_S) * AUDIO_RATE_HZ)
    windows = (np.array(samples[start : start + length], np.float32) for start in starts)
    chances = np.array([classifier.decide(window).log_probabilities for window in windows])
    return chances - classifier.log_prior
