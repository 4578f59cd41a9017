"""Whether the carrier offset is a nuisance, as for a modulation, or evidence, as for a transmitter.

Cross-validation within the labelled training frames decides, so it costs no further labels.
"""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import one_hot

from whatsig.models.iq.invariant import Scale
from whatsig.training.self_taught.whitening import whitening

FOLDS, PLENTY = 5, 10
"""With plenty of recordings a class, their offsets cannot match the classes by chance."""
GAIN_OVER_FEW, GAIN_WITHIN_ONE = 0.05, 0.25
"""The accuracy that the offset must add if a class has a few recordings, or only one."""


def is_nuisance(received: Tensor, retuned: Tensor, y: NDArray[Any], group: NDArray[Any]) -> bool:
    """Compare the statistics of some frames as they were received, and moved to their centres."""
    pairs, recording = np.unique(np.stack([y, group], 1), axis=0, return_inverse=True)
    recordings = np.median(np.unique(pairs[:, 0], return_counts=True)[1])
    fold = (recording if recordings >= 2 else np.argsort(np.argsort(y))) % FOLDS
    gained = _right(received, y, fold) - _right(retuned, y, fold)
    gains = np.bincount(recording, gained) / np.bincount(recording)
    gain, error = gains.mean(), gains.std() / math.sqrt(len(gains) - 1)
    if recordings >= PLENTY:
        return bool(gain < -error)
    return bool(gain < (max(GAIN_OVER_FEW, 2 * error) if recordings >= 2 else GAIN_WITHIN_ONE))


def _right(statistics: Tensor, y: NDArray[Any], fold: NDArray[Any]) -> NDArray[np.float64]:
    """Whether each frame is nearest to its own class, by the other folds' means."""
    x, labels = Scale(statistics)(statistics), torch.tensor(y).long()
    classes, right = one_hot(labels).float(), np.zeros(len(y))
    for held_out in (torch.tensor(fold == number) for number in np.unique(fold)):
        matrix, means = whitening(x[~held_out], classes[~held_out], 100 / len(y))
        nearest = torch.cdist(x[held_out] @ matrix, means).argmin(1)
        right[held_out.numpy()] = (nearest == labels[held_out]).numpy()
    return right
