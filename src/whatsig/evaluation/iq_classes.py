"""How many examples each class has, and whether they are enough to judge it by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.datasets.store import UNLABELLED, Dataset, Split
from whatsig.evaluation.report import Section

FEWEST_TEST_FRAMES = 5


@dataclass(frozen=True)
class ClassScore:
    recordings: int
    """That have labelled frames of it, in any split."""
    labelled_frames: int
    test_recordings: int
    test_frames: int
    recall: float | None
    """Of its test frames. None if they are too few to judge."""


def class_scores(data: Dataset, predicted: NDArray[Any]) -> dict[str, ClassScore]:
    """`predicted` holds an answer for each frame of the test split."""
    y, group, count = np.asarray(data["y"]), np.asarray(data["group"]), len(data.metadata.classes)
    labelled, test = y != UNLABELLED, data["split"] == Split.TEST

    def recordings_and_frames(rows: NDArray[np.bool_]) -> list[NDArray[np.int64]]:
        distinct = np.unique(group[rows].astype(np.int64) * count + y[rows]) % count
        return [np.bincount(labels, minlength=count) for labels in (distinct, y[rows])]

    right = np.bincount(y[test][y[test] == predicted], minlength=count)
    columns = np.stack([*recordings_and_frames(labelled), *recordings_and_frames(test), right], 1)
    return {
        name: ClassScore(a, b, c, tested, hits / tested if tested >= FEWEST_TEST_FRAMES else None)
        for name, (a, b, c, tested, hits) in zip(
            data.metadata.classes, columns.tolist(), strict=True
        )
    }


def recording_accuracy(data: Dataset, predicted: NDArray[Any]) -> tuple[float | None, int]:
    """Return the share of test recordings whose commonest answer is right, and their number.

    A recording counts once for each class in it.
    """
    test = data["split"] == Split.TEST
    if not test.any():
        return None, 0
    rows = np.stack([data["group"][test], data["y"][test], predicted], axis=1)
    votes, counts = np.unique(rows, axis=0, return_counts=True)
    votes = votes[np.argsort(-counts, kind="stable")]
    won = votes[np.unique(votes[:, :2], axis=0, return_index=True)[1]]
    return float(np.mean(won[:, 1] == won[:, 2])), len(won)


def too_few(names: Sequence[str]) -> str:
    return (
        f"Too few examples to judge: {', '.join(names)}. A class needs three recordings, and "
        f"{FEWEST_TEST_FRAMES} frames among those that are held out."
    )


def classes_section(scores: dict[str, ClassScore]) -> Section:
    table = [
        {
            "Class": name,
            "Labelled recordings": f"{each.recordings:,}",
            "Labelled frames": f"{each.labelled_frames:,}",
            "Test recordings": f"{each.test_recordings:,}",
            "Test frames": f"{each.test_frames:,}",
            "Recall (%)": "too few examples" if each.recall is None else f"{100 * each.recall:.1f}",
        }
        for name, each in scores.items()
    ]
    unjudged = [name for name, each in scores.items() if each.recall is None]
    return Section("Classes", too_few(unjudged) if unjudged else "", table)
