"""Scores of the I/Q track's runs on one test set."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.evaluation.iq_cost import Cost
from whatsig.evaluation.metrics import accuracy, confusion, kappa

MOST_SNRS = 40


@dataclass(frozen=True)
class HeldOut:
    """The test split's labels and, where they are known, its SNRs."""

    classes: list[str]
    truth: NDArray[Any]
    snr_db: NDArray[Any] | None

    def counts(self, predicted: NDArray[Any], snr_db: float | None = None) -> NDArray[np.int64]:
        """Return the confusion matrix, of all frames or of those at one of `snrs`."""
        rows = slice(None) if snr_db is None else self._snr_of_each() == snr_db
        return confusion(self.truth[rows], predicted[rows], len(self.classes))

    @property
    def snrs(self) -> list[float]:
        return [] if self.snr_db is None else np.unique(self._snr_of_each()).tolist()

    def _snr_of_each(self) -> NDArray[Any]:
        """Measured SNRs, which hardly repeat, are rounded to even decibels."""
        assert self.snr_db is not None
        few = len(np.unique(self.snr_db)) <= MOST_SNRS
        return self.snr_db if few else 2 * np.round(self.snr_db / 2)


@dataclass(frozen=True)
class Result:
    """What one method, with one seed, answered."""

    method: str
    title: str
    seed: int
    parameters: int
    training_seconds: float
    predicted: NDArray[Any]
    cost: Cost | None = None


@dataclass(frozen=True)
class Summary:
    """One method over its seeds. Deviations are sample standard deviations, given two seeds.

    Without test frames there are no scores.
    """

    title: str
    seeds: list[int]
    parameters: int
    onnx_bytes: int | None
    latency_ms: float | None
    training_seconds: float
    accuracy: float | None
    accuracy_deviation: float | None
    kappa: float | None
    kappa_deviation: float | None
    accuracy_by_snr: dict[float, float]


def summarise(test: HeldOut, results: Sequence[Result]) -> dict[str, Summary]:
    """Return each method's summary, in the order in which the methods first appear."""
    methods = dict.fromkeys(result.method for result in results)
    return {name: _summary(test, [r for r in results if r.method == name]) for name in methods}


def _summary(test: HeldOut, runs: list[Result]) -> Summary:
    counts = [test.counts(run.predicted) for run in runs if len(test.truth)]
    costs = [run.cost for run in runs if run.cost]
    by_snr = {
        snr: float(np.mean([accuracy(test.counts(run.predicted, snr)) for run in runs]))
        for snr in test.snrs
    }
    return Summary(
        runs[0].title,
        [run.seed for run in runs],
        runs[0].parameters,
        costs[0].onnx_bytes if costs else None,
        min((cost.latency_ms for cost in costs), default=None),
        float(np.mean([run.training_seconds for run in runs])),
        *_mean_and_deviation([accuracy(each) for each in counts]),
        *_mean_and_deviation([kappa(each) for each in counts]),
        by_snr,
    )


def _mean_and_deviation(values: list[float]) -> tuple[float | None, float | None]:
    if not values:
        return None, None
    return float(np.mean(values)), float(np.std(values, ddof=1)) if len(values) > 1 else None


def ranked_classes(counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the classes that have test frames, from the best recall to the worst."""
    tested = np.flatnonzero(counts.sum(axis=1))
    return tested[np.argsort(-counts[tested, tested] / counts[tested].sum(axis=1), kind="stable")]


def with_others_pooled(counts: NDArray[np.int64], chosen: NDArray[np.int64]) -> NDArray[np.int64]:
    """Shrink a confusion matrix to the chosen classes and one more, for all the others."""
    place = np.full(len(counts), len(chosen))
    place[chosen] = np.arange(len(chosen))
    pooled = np.zeros((len(chosen) + 1,) * 2, np.int64)
    np.add.at(pooled, (place[:, None], place), counts)
    return pooled
