"""Dividing frames between splits, in proportion within each class and SNR."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from whatsig.datasets.store import UNLABELLED, Split

MIXED = -2


def draw(
    stratum: NDArray[Any], level: NDArray[Any], share: float, rng: Generator, leave: int = 0
) -> NDArray[np.bool_]:
    """Choose a share of each stratum's items, spread evenly over their levels (such as SNRs).

    At least one item of a stratum is chosen, unless that would leave fewer than `leave`, or the
    share is zero.
    """
    order = np.lexsort((rng.random(len(stratum)), level, stratum))
    chosen = np.zeros(len(stratum), bool)
    for members in np.split(order, np.flatnonzero(np.diff(stratum[order])) + 1):
        count = min(max(share > 0, round(share * len(members))), len(members) - leave)
        if count > 0:
            places = (np.arange(count) + rng.random()) * len(members) / count
            chosen[members[places.astype(int)]] = True
    return chosen


def split_by_group(
    y: NDArray[Any],
    group: NDArray[Any],
    level: NDArray[Any],
    validation: float,
    test: float,
    rng: Generator,
) -> NDArray[np.int8]:
    """Return each frame's `Split`. The frames of a group, such as a recording, stay together.

    Groups are divided class by class, and those that hold several classes as one more class.
    Training gets the groups without a label, and the classes with fewer than three groups.
    """
    _, first, member = np.unique(group, return_index=True, return_inverse=True)
    stratum = np.full(len(first), UNLABELLED)
    np.maximum.at(stratum, member, y)
    stratum[member[(y != UNLABELLED) & (y != stratum[member])]] = MIXED
    split = np.full(len(first), Split.TRAIN, np.int8)
    for name, share, leave in (Split.TEST, test, 2), (Split.VALIDATION, validation / (1 - test), 1):
        eligible = (split == Split.TRAIN) & (stratum != UNLABELLED)
        if name == Split.VALIDATION:
            eligible &= np.isin(stratum, stratum[split == Split.TEST])
        free = np.flatnonzero(eligible)
        split[free[draw(stratum[free], level[first][free], share, rng, leave)]] = name
    return split[member]


def hold_out(group: NDArray[Any], share: float, rng: Generator) -> NDArray[np.bool_]:
    """Mark the frames of a random share of the groups, without regard to labels."""
    groups, member = np.unique(group, return_inverse=True)
    alike = np.zeros(len(groups))
    return draw(alike, alike, share, rng, leave=1)[member]


def thin_labels(y: NDArray[Any], level: NDArray[Any], share: float, rng: Generator) -> NDArray[Any]:
    """Keep a share of each class's labels, and at least one; the other frames become unlabelled."""
    return np.where(draw(y, level, share, rng), y, UNLABELLED)
