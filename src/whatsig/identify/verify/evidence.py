"""What every check returns, and the arithmetic of evidence. All logarithms are natural."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Soft = NDArray[np.float32]
Nats = NDArray[np.float64]

SETTLED = 25.0
"""Evidence past which a check stops looking."""
TINY = np.float32(1e-20)


@dataclass(frozen=True)
class Findings:
    log_likelihoods: Nats
    """(mode, sideband), the normal sideband first. Only their differences have a meaning."""
    proof: float
    """The best-fitting mode's evidence for its error-correcting code, against arbitrary bits.

    Below zero, each mode's code should have shown and did not. A mode without one scores zero.
    """
    disproof: float = -40.0
    """Below this `proof`, the code is plainly absent."""
    fit: float = 0.0
    """The best-fitting mode's evidence for its tones and their payload, against any tones."""


def log_mean(values: ArrayLike, axis: int = 0, weights: ArrayLike | None = None) -> Nats:
    """Return the evidence for one of several alternatives, equally likely unless weighted."""
    values = np.asarray(values, np.float64)
    if weights is None:
        return np.logaddexp.reduce(values, axis) - math.log(values.shape[axis])
    prior = np.log(weights).reshape(-1, *[1] * (values.ndim - 1 - axis % values.ndim))
    return np.logaddexp.reduce(values + prior, axis)


def unless_misread(evidence: Nats, chance: float) -> Nats:
    """Allow for a chance that the symbols were misread, which would hide any code."""
    return np.asarray(np.logaddexp(evidence + math.log1p(-chance), math.log(chance)))


def signs(values: NDArray[np.integer], bits: int) -> Soft:
    """Return (bit, value): 1 for a zero and -1 for a one, the lowest bit first."""
    return (1 - 2 * (values >> np.arange(bits)[:, None] & 1)).astype(np.float32)
