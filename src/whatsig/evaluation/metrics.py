"""Scores of a classifier, from true and predicted class indices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def confusion(truth: NDArray[Any], predicted: NDArray[Any], classes: int) -> NDArray[np.int64]:
    """Count the decisions: rows are true classes, columns predicted ones."""
    cells = truth.astype(np.int64) * classes + predicted
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def accuracy(counts: NDArray[np.int64]) -> float:
    return float(np.trace(counts) / counts.sum())


def kappa(counts: NDArray[np.int64]) -> float:
    """Cohen's kappa: 0 for the agreement that chance gives, 1 for full agreement."""
    shares = counts / counts.sum()
    chance = float(shares.sum(axis=0) @ shares.sum(axis=1))
    return (accuracy(counts) - chance) / (1 - chance) if chance < 1 else 0.0


def calibration_error(confidence: NDArray[Any], right: NDArray[Any], bins: int = 10) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, bin by bin."""
    index = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(index, confidence - right)).sum() / len(confidence))
