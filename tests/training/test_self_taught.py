import numpy as np
import pytest
import torch

from whatsig.channel.iq_views import noisy_view, weakest_snr_db
from whatsig.datasets.store import Metadata, write_dataset
from whatsig.identify.frames import as_frames, unit_power
from whatsig.params.base import Schedule
from whatsig.params.iq import SelfTraining
from whatsig.training import self_taught
from whatsig.training.loop import logits_of
from whatsig.training.self_taught.whitening import whitening

LENGTH, SMALL = 64, SelfTraining(rounds=1, width=32)


@pytest.fixture(autouse=True)
def _few_copies(monkeypatch):
    monkeypatch.setattr(self_taught, "MOST_COPIES", 4)
    monkeypatch.setattr(self_taught, "FEWEST_STEPS", 40)
    monkeypatch.setattr(self_taught, "PASSES", 5)


def psk(orders, cycles, snr_db=15, seed=0):
    """One frame for each order, four samples a symbol, at an offset in cycles a sample."""
    rng, orders = np.random.default_rng(seed), np.asarray(orders)[:, None]
    symbols = rng.integers(orders, size=(len(orders), LENGTH // 4)) / orders
    turns = symbols.repeat(4, axis=1) + np.outer(cycles, np.arange(LENGTH))
    z = np.exp(2j * np.pi * (turns + rng.random((len(orders), 1))))
    z += rng.standard_normal((*z.shape, 2)) @ [1, 1j] * np.sqrt(0.5 / 10 ** (snr_db / 10))
    return unit_power(np.array(as_frames(z), np.float32))


def taught(folder, x, y, group, carrier="auto", validation=None):
    metadata = Metadata(classes=["a", "b"], origin="simulated")
    data = write_dataset(folder / "data", metadata, x=x, y=y, group=group)
    rows = np.flatnonzero(y >= 0), np.flatnonzero(y < 0)
    lesson = self_taught.Lesson(data, *rows, validation or (x[:0], y[:0]), [4.0], carrier)
    torch.manual_seed(0)
    return self_taught.teach(lesson, SMALL, Schedule(epochs=1), 0, folder / "run.pt")


@pytest.mark.parametrize("recordings", [1, 3])
def test_offsets_that_match_the_modulations_by_chance_are_ignored(tmp_path, recordings):
    group = np.arange(2 * recordings).repeat(60)
    y = group % 2
    network, _ = taught(tmp_path, psk(2 + 2 * y, 0.1 * y + 0.01 * group), y, group)
    swapped = psk(2 + 2 * y, 0.1 - 0.1 * y, seed=1)
    assert (logits_of(network, swapped).argmax(1) == y).mean() > 0.95


@pytest.mark.parametrize("recordings", [1, 3, 30])
def test_transmitters_that_differ_only_in_offset_are_told_apart(tmp_path, recordings):
    group = np.arange(2 * recordings).repeat(120 // recordings)
    y, same = group % 2, np.full(240, 2)
    network, _ = taught(tmp_path, psk(same, 0.1 * y), y, group)
    assert (logits_of(network, psk(same, 0.1 * y, seed=1)).argmax(1) == y).mean() > 0.95


def test_validation_labels_change_no_weight_and_a_second_run_resumes(tmp_path):
    truth = np.arange(400) % 2
    x, y = psk(2 + 2 * truth, np.zeros(400)), np.where(np.arange(400) < 12, truth, -1)
    fresh = psk(2 + 2 * truth, np.zeros(400), seed=1)
    runs = [
        taught(tmp_path / folder, x, y, np.arange(400), validation=(fresh, labels))
        for folder, labels in [("a", truth), ("b", 1 - truth), ("a", truth)]
    ]
    (first, rows), (misled, misled_rows), (resumed, _) = runs
    assert rows[-1]["score"] > 0.95
    assert misled_rows[-1]["score"] == pytest.approx(1 - rows[-1]["score"])
    np.testing.assert_array_equal(logits_of(misled, fresh), logits_of(first, fresh))
    np.testing.assert_array_equal(logits_of(resumed, fresh), logits_of(first, fresh))


def test_whitening_makes_the_spread_within_classes_the_identity():
    rng, y = np.random.default_rng(0), torch.arange(6000) % 3
    spread = rng.standard_normal((6000, 4)) @ (np.eye(4) + 0.4)
    x = torch.tensor(spread + 5 * rng.standard_normal((3, 4))[y]).float()
    matrix, means = whitening(x, torch.eye(3)[y], shrinkage=0)
    torch.testing.assert_close((x @ matrix - means[y]).T.cov(), torch.eye(4), atol=0.01, rtol=0)


@pytest.mark.parametrize("snr_db", [-5, 5, 15])
def test_views_go_down_to_the_weakest_snr_in_the_data(snr_db):
    assert weakest_snr_db(psk([1] * 500, np.zeros(500), snr_db)) < snr_db
    assert weakest_snr_db(psk([1] * 500, np.zeros(500), snr_db + 10)) > snr_db
    views = noisy_view(psk([1] * 500, np.zeros(500), 99), snr_db, np.random.default_rng(0))
    tone = np.square(views.mean(axis=2)).sum(axis=1)
    assert 10 * np.log10(np.median(tone / (1 - tone))) == pytest.approx(snr_db + 14, abs=2)
