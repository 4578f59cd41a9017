import pickle

import numpy as np
import pytest

from whatsig.datasets.store import Metadata, allocate, open_dataset, write_dataset
from whatsig.errors import WhatsigError


@pytest.fixture
def dataset(tmp_path):
    x = np.arange(8000, dtype=np.float32).reshape(4, 2, 1000)
    metadata = Metadata(classes=["b", "a"], origin="simulated")
    return write_dataset(tmp_path, metadata, x=x, y=[0, 1, -1, 1], group=range(4))


def test_it_opens_as_written_and_travels_as_a_path(dataset):
    message = pickle.dumps(dataset)
    copy = pickle.loads(message)
    assert len(message) < 1000
    assert (copy.metadata.classes, copy["y"].tolist(), copy["x"][3, 1, 999]) == (
        ["b", "a"],
        [0, 1, -1, 1],
        7999,
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "y.npy").unlink(), "y.npy is missing"),
        (lambda folder: np.save(folder / "y.npy", [0]), "number of rows"),
        (lambda folder: np.save(folder / "y.npy", np.array([print] * 4)), "not a whole data set"),
        (lambda folder: np.save(folder / "y.npy", 0), "number of rows"),
        (lambda folder: (folder / "x.npy").write_bytes(b""), "not a whole data set"),
        (
            lambda folder: (folder / "dataset.json").write_text('{"format_version": 2}'),
            "format_version",
        ),
    ],
)
def test_damage_is_named(dataset, damage, message):
    damage(dataset.folder)
    with pytest.raises(WhatsigError, match=message):
        open_dataset(dataset.folder)


def test_a_copy_by_macos_opens(dataset):
    (dataset.folder / "._x.npy").write_bytes(b"\0\5\26\7")
    assert set(open_dataset(dataset.folder).arrays) == {"x", "y", "group"}


def test_an_array_takes_its_room_at_once(tmp_path):
    allocate(tmp_path, "x", (100, 1000), np.float32)
    assert 512 * (tmp_path / "x.npy").stat().st_blocks >= 400_000
    with pytest.raises(OSError, match="No space"):
        allocate(tmp_path, "x", (10**9, 10**9), np.float32)
