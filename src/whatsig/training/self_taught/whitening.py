"""Rescaling statistics so that what varies within a class counts least."""

import torch
from torch import Tensor


def whitening(x: Tensor, weights: Tensor, shrinkage: float) -> tuple[Tensor, Tensor]:
    """Return the matrix that makes the spread within classes alike in every direction, and the
    classes' means after it. Row i of `weights` says how much row i of `x` counts for each class.

    `shrinkage` damps each statistic, the more the less it has to do with the class. With few
    labels, that keeps hundreds of irrelevant ones from drowning the rest.
    """
    counts = weights.sum(0).double().clamp(min=1e-9)
    means = (weights.T @ x).double() / counts[:, None]
    total = ((x.T * weights.sum(1)).double() @ x.double()) / counts.sum()
    between = (means.T * counts) @ means / counts.sum()
    within, centre = total - between, counts @ means / counts.sum()
    spread = within.diag().clamp(min=0) + 1e-4
    separation = (between.diag() - centre.square()).clamp(min=1e-6)
    relevance = separation / (separation + spread)
    ridge = shrinkage * spread * relevance.mean() / relevance
    values, vectors = torch.linalg.eigh(within + (ridge + 1e-4).diag())
    matrix = (vectors * values.clamp(min=1e-4).rsqrt()) @ vectors.T
    return matrix.float(), (means @ matrix).float()
