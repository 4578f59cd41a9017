"""What the mode track trains on."""

import pickle

import numpy as np
import pytest
from joblib import parallel_config

from whatsig.datasets import audio
from whatsig.datasets.store import Split, open_dataset
from whatsig.identify.classify import to_paper_rate
from whatsig.params.channel import PaperChannel
from whatsig.params.modes import Augment
from whatsig.stages.modes import augment, examples
from whatsig.stages.modes.examples import Pool
from whatsig.stages.modes.ingest import occupied_band
from whatsig.stages.modes.train_paper import COPIES, Windows


@pytest.fixture
def numbered(monkeypatch):
    """Shards of ten examples, each of which says which it is."""

    def records(scenes, graph, count, seed):
        numbers = 10 * seed[1] + np.arange(count)
        return np.array([([n] * 500, n) for n in numbers], [("features", "f2", 500), ("y", int)])

    monkeypatch.setattr(examples, "SHARD", 10)
    monkeypatch.setattr(examples, "_records", records)
    with parallel_config("sequential"):
        yield


@pytest.mark.parametrize("count", [7, 25, 2005])
def test_a_pool_of_any_size_keeps_few_files_open_and_travels_as_paths(numbered, tmp_path, count):
    pool = Pool.draw(None, None, count, 0, tmp_path)
    assert len(pool.files) <= 128
    assert np.array_equal(pool.column("y"), np.arange(count))
    sent, order = pickle.dumps(pool), np.random.default_rng(0).permutation(count)
    assert len(sent) < 1000 * count / 10
    assert np.array_equal(pickle.loads(sent).features(order)[:, -1], order)


def test_the_papers_windows_tile_the_recordings_and_reach_a_worker(corpus):
    recordings = audio.recordings(corpus, Split.VALIDATION)[:3]
    target = {each.label: 9 - number for number, each in enumerate(recordings)}
    windows = pickle.loads(pickle.dumps(Windows(corpus, recordings, target, 3, PaperChannel())))
    assert len(windows) == COPIES * 6  # Each recording has 8 s.
    x, y = windows(np.arange(7), np.random.default_rng(0))
    plain = np.stack([audio.window(corpus, each, 0, 48000) for each in recordings])
    assert np.allclose(x[:6], to_paper_rate(plain.reshape(6, -1)))
    assert y.tolist() == [9, 9, 8, 8, 7, 7, 9]
    assert not np.allclose(x[6], x[0], atol=1e-3)


def test_more_windows_than_cross_the_channel_at_once_are_all_made(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(augment, "AT_ONCE", 2)
    few = Augment(test_windows=5, validation_windows=1, sweep_windows=1, sweep_snr_db=[0])
    augment.run(few, corpus.folder, out=tmp_path / "sets")
    sets = open_dataset(tmp_path / "sets")
    rows = augment.rows_of(sets, Split.TEST, "weak")
    assert len({row.tobytes() for row in sets["x"][rows] if row.any()}) == 5 * 7
    assert set(sets["snr_db"][rows]) == {-6}


def test_the_occupied_band_counts_every_minute():
    hz = np.where(np.arange(130) < 120, 700, 1900)[:, None]
    seconds = (1e4 * np.sin(2 * np.pi * hz * np.arange(8000) / 8000)).astype(np.int16)
    assert occupied_band(seconds) == pytest.approx((700, 1900), abs=2)
