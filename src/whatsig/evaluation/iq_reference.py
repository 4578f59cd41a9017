"""Fit the reference by which `predict` answers unknown. Only training frames are used."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.identify.frames import unit_power
from whatsig.identify.unknown import Reference

AXES, FOLDS = 48, 4
ADDED_NOISE_DB, LARGEST_SHIFT = (3, 20), 0.01
"""The labelled frames' copies get noise this far below them, and a shift in cycles a sample."""
MARGIN, LONE_MARGIN = 0.15, 1.4
"""In log squared distance. A class of n recordings gets MARGIN + LONE_MARGIN / n ** 1.5."""
KEPT_FRAMES = 0.999
"""The share of training frames that is not unknown."""
FARTHEST = 1.5
"""Unlabelled frames so far beyond every labelled one may be a class that has no label."""
SMALLEST_CLASS = 0.03
"""But as lone frames, a smaller share than this is only the tail of the others."""
OTHERS_SPREAD = 0.25
"""What varies among unlabelled frames is taken to vary at least this share as much in a class."""


def disturbed(frames: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return frames of unit power as they might be received another day."""
    rng, (count, _, length) = np.random.default_rng(0), frames.shape
    shift = rng.uniform(-LARGEST_SHIFT, LARGEST_SHIFT, (count, 1)) * min(1, 128 / length)
    z = (frames[:, 0] + 1j * frames[:, 1]) * np.exp(2j * np.pi * shift * np.arange(length))
    deviation = 10 ** (-rng.uniform(*ADDED_NOISE_DB, (count, 1, 1)) / 20) / np.sqrt(2)
    noisy = np.stack([z.real, z.imag], axis=1) + deviation * rng.standard_normal(frames.shape)
    return unit_power(noisy.astype(np.float32))


def fit_reference(
    views: NDArray[Any],
    y: NDArray[Any],
    group: NDArray[Any],
    others: NDArray[Any],
    other_group: NDArray[Any],
) -> Reference:
    """`views` (2, N, width) embeds labelled frames and their `disturbed` copies.

    `others` embeds further frames, whose labels are not known. Groups are recordings.
    """
    y = np.unique(y, return_inverse=True)[1]
    recording = np.unique(np.stack([y, group], axis=1), axis=0, return_inverse=True)[1].ravel()
    least = OTHERS_SPREAD * others.std(axis=0) if len(others) else np.zeros(views.shape[2])
    reference = _gaussians(views, y, least)
    distances = np.take_along_axis(
        np.stack([reference.distances(view) for view in views]), y[None, :, None], axis=2
    )[..., 0]
    # A recording that was not fitted lies further out, as a new one will.
    unseen = distances[0].copy()
    for fold in range(FOLDS):
        kept = recording % FOLDS != fold
        if (scored := ~kept & np.isin(y, y[kept])).any():
            column = np.searchsorted(np.unique(y[kept]), y[scored])
            found = _gaussians(views[:, kept], y[kept], least).distances(views[0, scored])
            unseen[scored] = found[np.arange(len(found)), column]
    limits = []
    for label in range(y.max() + 1):
        medians = medians_by(recording[y == label], unseen[y == label])
        usual = max(np.quantile(medians, 0.9), np.quantile(distances[:, y == label], 0.75))
        limits.append(usual + MARGIN + LONE_MARGIN / len(medians) ** 1.5)
    reference = replace(reference, limits=np.array(limits))

    labelled, novelty = unseen - reference.limits[y], reference.novelty(others)
    _, member, sizes = np.unique(other_group, return_inverse=True, return_counts=True)
    farthest = max(labelled.max(), 0) + FARTHEST + 4 / np.sqrt(len(labelled))
    familiar = medians_by(member, novelty) < farthest / np.sqrt(sizes)
    familiar[member[novelty > farthest]] = False
    if np.sum(~familiar & (sizes == 1)) < SMALLEST_CLASS * np.sum(sizes == 1):
        familiar |= sizes == 1
    pool = np.concatenate([labelled, novelty[familiar[member]]])
    allowance = np.quantile(pool, KEPT_FRAMES, method="higher") + 4 / np.sqrt(len(pool))
    return replace(reference, allowance=max(0.0, float(allowance)))


def medians_by(key: NDArray[Any], values: NDArray[Any]) -> NDArray[np.float64]:
    """Return the median of the values of each key, in the keys' order."""
    order = np.lexsort((values, key))
    _, firsts, counts = np.unique(key[order], return_index=True, return_counts=True)
    return (values[order][firsts + counts // 2] + values[order][firsts + (counts - 1) // 2]) / 2


def _gaussians(views: NDArray[Any], y: NDArray[Any], least: NDArray[Any]) -> Reference:
    labels, y = np.unique(y, return_inverse=True)
    means = np.stack([views[:, y == label].mean(axis=(0, 1)) for label in range(len(labels))])
    residuals = (views - means[y]).reshape(-1, views.shape[2])
    spread = np.maximum(residuals.std(axis=0), least)
    scale = spread + 0.05 * spread.mean() + 1e-6
    residuals = residuals / scale
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    count = min(AXES, len(scale) // 2, len(residuals) // 8)
    rest = len(scale) - count
    floor = max(variances[:rest].mean() + 0.02 * variances.mean(), 1e-6)
    taken = 1 - np.sqrt(floor / np.maximum(variances[rest:], floor))
    reference = Reference(scale * np.sqrt(floor), (axes[:, rest:] * taken).T, means, labels)
    return replace(reference, means=reference.whitened(means))
