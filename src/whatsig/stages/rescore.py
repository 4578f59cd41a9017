"""Score any model of a track on one set of test data, for the promotion gate."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.bundle import Bundle
from whatsig.catalog import family_of
from whatsig.channel.conditions import TEST_CONDITIONS
from whatsig.datasets.store import UNLABELLED, Split, open_dataset
from whatsig.errors import WhatsigError
from whatsig.evaluation.off_air import find_recordings
from whatsig.identify.frames import load_model, predict, reading
from whatsig.params import iq_sources
from whatsig.registry.gate import Scores, Tested
from whatsig.stages.iq import ingest
from whatsig.stages.iq.runs import Splits
from whatsig.stages.modes.augment import rows_of
from whatsig.stages.modes.evaluate import score


class ModeTest:
    """The four test conditions of modes.augment's output, and a folder of off-air recordings."""

    def __init__(self, data: Path, recordings: Path) -> None:
        self.sets, self.recordings = open_dataset(data), find_recordings(recordings)
        if "condition" not in self.sets.arrays:
            raise WhatsigError(f"{data}: not the output of modes.augment")
        truth = self.sets["y"][rows_of(self.sets, Split.TEST, *TEST_CONDITIONS)]
        counts = _counts(self.sets.metadata.classes, truth)
        self.tested = {name: Tested(family_of(name), count) for name, count in counts.items()}

    def score(self, bundle: Path) -> Scores:
        result = score(bundle, self.sets, self.recordings, only=TEST_CONDITIONS)
        conditions = list((result.all_classes or result.conditions).values())
        counts = np.sum([each.by_mode() for each in conditions], axis=0)
        right = dict(zip(conditions[0].classes, counts.diagonal().tolist(), strict=True))
        off_air = {
            label: float(np.mean([each.right for each in result.off_air if each.label == label]))
            for label in dict.fromkeys(each.label for each in result.off_air)
        }
        return Scores(Bundle(bundle).card.labels, _recall(self.tested, right), off_air)


class IqTest:
    """The test split of iq.augment's output, and labelled data sets of the user's own."""

    def __init__(self, data: Path, off_air: Sequence[Path]) -> None:
        self.splits, self.off_air = Splits.open(data), off_air
        self.truth = self.splits.data["y"][self.splits.test_rows]
        counts = _counts(self.splits.classes, self.truth)
        self.tested = {name: Tested(name, count) for name, count in counts.items()}

    def score(self, bundle: Path) -> Scores:
        model, classes = load_model(bundle, threads=0), self.splits.classes
        right = _right(model, classes, self.splits.data["x"][self.splits.test_rows], self.truth)
        recall = _recall(self.tested, _counts(classes, self.truth[right]))
        off_air = {str(path): _accuracy(model, path) for path in self.off_air}
        return Scores(model.card.labels, recall, off_air)


def _accuracy(model: Bundle, path: Path) -> float:
    source = iq_sources.File(
        kind="file", path=path, frame_length=model.card.frontend["frame_length"]
    )
    with tempfile.TemporaryDirectory(prefix="whatsig-") as folder, reading(path):
        ingest.run(iq_sources.Ingest(source=source), out=Path(folder, "frames"))
        data = open_dataset(Path(folder, "frames"))
        labelled, classes = data["y"] != UNLABELLED, data.metadata.classes
        if not labelled.any() or not set(classes) & set(model.card.labels):
            raise WhatsigError("no frame in it is labelled with a class of the model")
        accuracy = float(_right(model, classes, data["x"], data["y"])[labelled].mean())
        del data  # Windows cannot remove a file that is still mapped.
    return accuracy


def _right(
    model: Bundle, classes: list[str], x: NDArray[Any], y: NDArray[Any]
) -> NDArray[np.bool_]:
    """Compare by name: the model may order its classes otherwise, or have other ones."""
    return np.array([each.label for each in predict(model, x)]) == np.array(classes)[y]


def _counts(classes: list[str], y: NDArray[Any]) -> dict[str, int]:
    present, counts = np.unique(y, return_counts=True)
    return {classes[index]: int(count) for index, count in zip(present, counts, strict=True)}


def _recall(tested: Mapping[str, Tested], right: Mapping[str, int]) -> dict[str, float]:
    return {name: right.get(name, 0) / each.examples for name, each in tested.items()}
