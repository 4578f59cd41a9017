"""Score any model of a track on one set of test data, for the promotion gate."""

import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.bundle import Bundle, Card
from whatsig.catalog import family_of
from whatsig.channel.conditions import TEST_CONDITIONS
from whatsig.datasets.store import METADATA_FILE, UNLABELLED, Split, open_dataset
from whatsig.errors import WhatsigError
from whatsig.evaluation.off_air import find_recordings
from whatsig.identify.frames import load_model, predict, reading
from whatsig.identify.labelling import open_model, predict_recording
from whatsig.identify.taught import taught_in
from whatsig.params import iq_sources
from whatsig.params.file import Params
from whatsig.registry.gate import Scores, Tested
from whatsig.sources.collection import Collection
from whatsig.sources.iq.layouts import collection_of
from whatsig.sources.iq.source import in_chunks
from whatsig.stages.iq import ingest
from whatsig.stages.iq.runs import Splits
from whatsig.stages.modes.augment import rows_of
from whatsig.stages.modes.evaluate import score
from whatsig.stages.output import content_digest, digest


class ModeTest:
    """The four test conditions of modes.augment's output, and a folder of off-air recordings."""

    def __init__(self, data: Path, recordings: Path) -> None:
        self.sets, self.recordings = open_dataset(data), find_recordings(recordings)
        if "condition" not in self.sets.arrays:
            raise WhatsigError(f"{data}: not the output of modes.augment")
        truth = self.sets["y"][rows_of(self.sets, Split.TEST, *TEST_CONDITIONS)]
        counts = _counts(self.sets.metadata.classes, truth)
        self.tested = {name: Tested(family_of(name), count) for name, count in counts.items()}
        self.digest = digest(data)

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


class SplitTest:
    """The test split of iq.augment's output."""

    def __init__(self, data: Path) -> None:
        splits = Splits.open(data)
        self._frames, self.digest = splits.data["x"][splits.test_rows], digest(data)
        self.truth = np.array(splits.classes)[splits.data["y"][splits.test_rows]]

    def answers(self, bundle: Path) -> list[str]:
        return [each.label for each in predict(load_model(bundle, threads=0), self._frames)]


class FramesTest:
    """All the labelled frames of a data set of arrays."""

    def __init__(self, source: iq_sources.File) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="whatsig-", ignore_cleanup_errors=True)
        ingest.run(iq_sources.Ingest(source=source), out=(out := Path(self._folder.name, "frames")))
        self._data, self.digest = open_dataset(out), digest(out)
        self._rows = np.flatnonzero(self._data["y"] != UNLABELLED)
        self.truth = np.array(self._data.metadata.classes)[self._data["y"][self._rows]]

    def answers(self, bundle: Path) -> list[str]:
        model, x = load_model(bundle, threads=0), self._data["x"]
        return [each.label for rows in in_chunks(self._rows) for each in predict(model, x[rows])]


class RecordingsTest:
    """The labelled recordings of a collection, each answered once, as `predict` does."""

    def __init__(self, path: Path, collection: Collection) -> None:
        self._items = [item for item in collection.items if item.label]
        self.truth = np.array([item.label for item in self._items])
        self.digest = content_digest(path)

    def answers(self, bundle: Path) -> list[str]:
        model, labels = open_model(bundle), []
        for file, items in groupby(self._items, lambda item: item.file):
            with reading(file):
                labels += [each.label for _, each in predict_recording(model, file, items=[*items])]
        return labels


class LabelledTest:
    """Any labelled data, and the user's own test sets beside it. Classes are compared by name."""

    def __init__(self, data: Path, off_air: Sequence[Path]) -> None:
        self._main, *others = map(_labelled, (data, *off_air))
        self._off_air, self._data = dict(zip(off_air, others, strict=True)), data
        self.tested = {
            name: Tested(name, n) for name, n in Counter(self._main.truth.tolist()).items()
        }
        self.digest = self._main.digest

    def score(self, bundle: Path) -> Scores:
        opened = Bundle(bundle)
        labels = [each.name for each in taught_in(opened)] or opened.card.labels

        def right(path: Path, test: SplitTest | FramesTest | RecordingsTest) -> NDArray[np.bool_]:
            if not set(test.truth.tolist()) & set(labels):
                raise WhatsigError(f"{path}: nothing in it is labelled with a class of the model")
            return np.array(test.answers(bundle)) == test.truth

        hits = Counter(self._main.truth[right(self._data, self._main)].tolist())
        off_air = {
            str(path): float(right(path, test).mean()) for path, test in self._off_air.items()
        }
        return Scores(labels, _recall(self.tested, hits), off_air)


def open_test(candidate: Card, data: Path, params: Params) -> ModeTest | LabelledTest:
    """`data` is an output of the track's augment stage, or any data set that `learn` takes."""
    if candidate.kind == "frames":
        return LabelledTest(data, params.gate.iq_off_air)
    if (data / METADATA_FILE).exists():
        return ModeTest(data, params.off_air)
    return LabelledTest(data, ())


def _labelled(path: Path) -> SplitTest | FramesTest | RecordingsTest:
    if (path / METADATA_FILE).exists():
        return SplitTest(path)
    source = iq_sources.File(kind="file", path=path)
    collection = collection_of(source)
    return RecordingsTest(path, collection) if collection else FramesTest(source)


def _counts(classes: list[str], y: NDArray[Any]) -> dict[str, int]:
    present, counts = np.unique(y, return_counts=True)
    return {classes[index]: int(count) for index, count in zip(present, counts, strict=True)}


def _recall(tested: Mapping[str, Tested], right: Mapping[str, int]) -> dict[str, float]:
    return {name: right.get(name, 0) / each.examples for name, each in tested.items()}
