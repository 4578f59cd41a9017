"""Scores of an audio model, by mode and by family."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.catalog import family_of
from whatsig.evaluation.metrics import accuracy, calibration_error, confusion, kappa
from whatsig.evaluation.off_air import Verdict


@dataclass(frozen=True)
class Decisions:
    """Forced choices: the true class of each window, and the model's (window, class) chances."""

    classes: list[str]
    truth: NDArray[Any]
    chances: NDArray[np.float64]

    @property
    def families(self) -> list[str]:
        return list(dict.fromkeys(map(family_of, self.classes)))

    def by_mode(self) -> NDArray[np.int64]:
        return confusion(self.truth, self.chances.argmax(axis=1), len(self.classes))

    def by_family(self) -> NDArray[np.int64]:
        """As in the paper, the predicted family is that of the predicted mode."""
        family = np.array([self.families.index(family_of(name)) for name in self.classes])
        return confusion(
            family[self.truth], family[self.chances.argmax(axis=1)], len(self.families)
        )

    def scores(self) -> dict[str, float]:
        right = self.chances.argmax(axis=1) == self.truth
        return {
            "mode_accuracy": accuracy(self.by_mode()),
            "family_accuracy": accuracy(self.by_family()),
            "mode_kappa": kappa(self.by_mode()),
            "family_kappa": kappa(self.by_family()),
            "calibration_error": calibration_error(self.chances.max(axis=1), right),
        }


@dataclass(frozen=True)
class Result:
    """Everything measured of one model."""

    seconds: float
    """The audio behind each decision."""
    conditions: dict[str, Decisions]
    sweep: dict[float, Decisions]
    """By SNR in dB."""
    off_air: list[Verdict]

    def metrics(self) -> dict[str, float]:
        metrics = {
            f"simulated/{condition}/{name}": round(score, 4)
            for condition, decisions in self.conditions.items()
            for name, score in decisions.scores().items()
        }
        if self.off_air:
            metrics["off_air/recordings"] = len(self.off_air)
            metrics["off_air/accuracy"] = round(
                float(np.mean([each.right for each in self.off_air])), 4
            )
        return metrics
