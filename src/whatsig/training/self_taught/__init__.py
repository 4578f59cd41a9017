"""Training of `invariant`: a perceptron learns the labels, then teaches pupils the other frames.

Each pupil sees frames with more noise than its teacher saw, so the strong frames, which are
easily named, come to label the weak ones. No weights are chosen on validation data.
"""

import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.channel.iq_views import Frames, weakest_snr_db
from whatsig.datasets.store import Dataset
from whatsig.models.iq.invariant import Invariant
from whatsig.models.iq.statistics import Statistics
from whatsig.params.base import Schedule
from whatsig.params.iq import SelfTraining
from whatsig.training import ranks
from whatsig.training.loop import fit, one_torch_thread
from whatsig.training.self_taught.carrier import is_nuisance
from whatsig.training.self_taught.pupil import Examples, Pupil
from whatsig.training.self_taught.table import Tabulator, measure

BATCH_SIZE, LEARNING_RATE, WEIGHT_DECAY = 256, 0.004, 0.1
FEWEST_STEPS, PASSES, PASSES_OVER_UNLABELLED = 200, 40, 2
NOISY_COPIES, FEWEST_COPIES, MOST_COPIES = 40_000, 2, 64
"""Of the labelled frames: in all, and of each."""
SURVEYED_SAMPLES, SURVEYED_PER_CLASS = 2**19, 12
MEASURING_SHARES = 0.3, 0.55
"""Of a budget: when the labelled frames must have been measured, and when the others."""


@dataclass(frozen=True)
class Lesson:
    data: Dataset
    labelled: NDArray[np.int64]
    unlabelled: NDArray[np.int64]
    validation: tuple[Frames, NDArray[Any]]
    """Frames and labels that only the report's curve is drawn from. There may be none."""
    symbol_periods: list[float]
    carrier: str


def teach(
    lesson: Lesson, params: SelfTraining, budget: Schedule, seed: int, checkpoint: Path
) -> tuple[Invariant, list[dict[str, float]]]:
    """Return the last pupil's network, and a row for each round, as `fit` does for each check."""
    clock = time.process_time if budget.clock == "cpu" else time.monotonic
    started, seconds = clock(), 60 * (budget.minutes or math.inf)

    def spent() -> float:
        return ranks.agreed(clock() - started)

    data, rng = lesson.data, np.random.default_rng(seed)
    x, classes = data["x"], len(data.metadata.classes)
    labelled = _by_turns(rng.permutation(lesson.labelled), data["y"])[: params.frames]
    unlabelled = rng.permutation(lesson.unlabelled)[: params.frames]
    surveyed = max(SURVEYED_SAMPLES // x.shape[2], SURVEYED_PER_CLASS * classes)
    statistics = _statistics(lesson, labelled[:surveyed])
    weakest_db = weakest_snr_db(x[np.r_[labelled[:surveyed], unlabelled[:surveyed]]])
    tabulate = Tabulator(x, statistics, weakest_db, checkpoint.parent, rng)
    copies = min(max(NOISY_COPIES // len(labelled), FEWEST_COPIES), MOST_COPIES)
    known = tabulate(labelled, copies, lambda: spent() > MEASURING_SHARES[0] * seconds)
    examples = Examples(known, data["y"][known.rows], classes)
    rounds = params.rounds if len(unlabelled) else 0
    pool = (
        tabulate(unlabelled, 1, lambda: spent() > MEASURING_SHARES[1] * seconds) if rounds else None
    )
    checked, truth = lesson.validation
    checked = measure(statistics, checked).numpy() if len(truth) else checked

    rows: list[dict[str, float]] = []
    for number in range(rounds + 1):
        pupil = Pupil(examples, params.width, np.random.default_rng([seed, number]))
        count = max(
            FEWEST_STEPS * BATCH_SIZE,
            PASSES * len(known.rows),
            PASSES_OVER_UNLABELLED * len(examples.guesses),
        )
        share = max(1.0, (seconds - spent()) / (rounds + 1 - number))
        schedule = Schedule(
            epochs=1,
            batch_size=BATCH_SIZE,
            learning_rate=LEARNING_RATE,
            weight_decay=WEIGHT_DECAY,
            warmup=0.1,
            minutes=share / 60 if budget.minutes else None,
            clock=budget.clock,
            device=budget.device,
        )
        with one_torch_thread():
            (row,) = fit(
                pupil,
                examples,
                examples=count,
                validate=None,
                schedule=schedule,
                seed=seed + number,
                checkpoint=checkpoint.with_stem(f"{checkpoint.stem}-round{number}"),
            ).checks
        score = float(np.mean(pupil.guess(checked).argmax(1) == truth)) if len(truth) else 0.0
        rows.append({**row, "seconds": spent(), "score": score})
        if pool and number < rounds:
            examples.unlabelled, examples.guesses = pool, pupil.guess(pool.views[:, 0])
    return Invariant(statistics, pupil.scale, pupil.finished_head()).eval(), rows


def _by_turns(rows: NDArray[np.int64], y: NDArray[Any]) -> NDArray[np.int64]:
    """Let the classes take turns, so that the first frames hold all of them."""
    order = np.argsort(y[rows], kind="stable")
    labels = y[rows[order]]
    turn = np.arange(len(rows)) - np.searchsorted(labels, labels)
    return rows[order[np.argsort(turn, kind="stable")]]


def _statistics(lesson: Lesson, rows: NDArray[np.int64]) -> Statistics:
    data = lesson.data
    received, retuned = (
        Statistics(data["x"].shape[2], lesson.symbol_periods, retune) for retune in (False, True)
    )
    nuisance = lesson.carrier == "nuisance"
    if lesson.carrier == "auto":
        x = data["x"][rows]
        both = measure(received, x), measure(retuned, x)
        nuisance = is_nuisance(*both, data["y"][rows], data["group"][rows])
    return retuned if nuisance else received
