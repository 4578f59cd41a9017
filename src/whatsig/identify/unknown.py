"""Tell a signal that is unlike all that a model of frames learned from, by its embedding."""

import base64
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.errors import WhatsigError

UNKNOWN = "unknown"
FRONTEND_KEY = "reference"


@dataclass(frozen=True)
class Reference:
    """Each class as a Gaussian. They share a covariance, which is round but along a few axes."""

    scale: NDArray[Any]
    """(width,). Embeddings are divided by this first."""
    axes: NDArray[Any]
    """(axes, width). Orthogonal; each one's length is the share that whitening takes off it."""
    means: NDArray[Any]
    """(classes, width), whitened."""
    limits: NDArray[Any]
    """(classes,). The log squared distance within which a class's recordings lie."""
    allowance: float = 0.0
    """How much further a lone frame may lie."""

    def whitened(self, embeddings: NDArray[Any]) -> NDArray[np.float64]:
        scaled = embeddings / self.scale.astype(np.float64)
        lengths = np.linalg.norm(self.axes, axis=1) + 1e-12
        return scaled - (scaled @ self.axes.T / lengths) @ self.axes

    def distances(self, embeddings: NDArray[Any]) -> NDArray[np.float64]:
        """Return the logarithm of each embedding's squared distance from each class."""
        return np.log(squared_distances(self.whitened(embeddings), self.means) + 1e-6)

    def novelty(self, embeddings: NDArray[Any]) -> NDArray[np.float64]:
        """Return how far each frame lies beyond the limit of every class."""
        return (self.distances(embeddings) - self.limits).min(axis=1)

    def excess(self, novelty: NDArray[Any]) -> NDArray[np.float64]:
        """Pool the novelty of frames, along the last axis. A result above zero means unknown."""
        return np.median(novelty, axis=-1) - self.allowance / novelty.shape[-1]

    def to_json(self) -> dict[str, Any]:
        arrays = {each.name: getattr(self, each.name) for each in fields(self)[:-1]}
        encoded = {
            k: base64.b64encode(v.astype("<f4").tobytes()).decode() for k, v in arrays.items()
        }
        return {**encoded, "allowance": self.allowance}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Reference":
        try:
            scale, axes, means, limits = (
                np.frombuffer(base64.b64decode(stored[each.name]), "<f4")
                for each in fields(cls)[:-1]
            )
            axes, means = axes.reshape(-1, len(scale)), means.reshape(len(limits), len(scale))
            return cls(scale, axes, means, limits, float(stored["allowance"]))
        except (LookupError, TypeError, ValueError) as error:
            raise WhatsigError(f"not a model bundle: its reference is damaged: {error}") from error


def squared_distances(points: NDArray[Any], others: NDArray[Any]) -> NDArray[np.float64]:
    points, others = points.astype(np.float64), others.astype(np.float64)
    squares = np.square(points).sum(axis=1)[:, None] + np.square(others).sum(axis=1)
    return np.maximum(squares - 2 * points @ others.T, 0)


def sureness(excess: NDArray[Any] | float) -> NDArray[np.float64]:
    """Map an excess to a confidence in `unknown`, which is one half at the limit."""
    return (1 + np.tanh(2 * excess)) / 2
