import itertools
import math
import os
import time

import numpy as np
import pytest
import torch
from torch import nn

from whatsig.errors import WhatsigError
from whatsig.params.base import Schedule
from whatsig.training import batches, loop
from whatsig.training.batches import Batches, Feed
from whatsig.training.loop import fit, logits_of, rate_factor
from whatsig.training.objective import CrossEntropy

X = np.random.default_rng(0).standard_normal((96, 4), np.float32)
Y = (X[:, 0] > X[:, 1]).astype(np.int64)


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden = nn.Sequential(nn.Linear(4, 16), nn.BatchNorm1d(16), nn.Dropout(0.2))
        self.head = nn.Linear(16, 2)

    def forward(self, x):
        return self.head(hidden := self.hidden(x)), hidden


def noisy_batch(chosen, rng):
    return X[chosen] + 0.1 * rng.standard_normal((len(chosen), 4), np.float32), Y[chosen]


def train(checkpoint, validate=None, make=noisy_batch, seed=0, **settings):
    torch.manual_seed(0)
    network = Network()
    history = fit(
        CrossEntropy(network),
        make,
        examples=len(X),
        validate=lambda: (
            validate(network) if validate else float(network.hidden[1].num_batches_tracked)
        ),
        schedule=Schedule(**{"epochs": 6, "batch_size": 16, "learning_rate": 0.03} | settings),
        seed=seed,
        checkpoint=checkpoint,
    )
    return network, history


def weights(network):
    return torch.cat([value.flatten().float() for value in network.state_dict().values()])


def test_learns_a_separable_task(tmp_path):
    network, history = train(tmp_path / "a.pt")
    assert (logits_of(network, X).argmax(1) == Y).mean() > 0.9
    assert [check["step"] for check in history.checks] == [6, 12, 18, 24, 30, 36]


@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
def test_resumes_exactly_after_a_crash(tmp_path, optimizer):
    calls = itertools.count()

    def crashing(chosen, rng):
        if next(calls) == 21:
            raise KeyboardInterrupt
        return noisy_batch(chosen, rng)

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "a.pt", make=crashing, optimizer=optimizer)
    resumed, _ = train(tmp_path / "a.pt", make=crashing, optimizer=optimizer)
    straight, _ = train(tmp_path / "b.pt", optimizer=optimizer)
    assert next(calls) == 22 + 18, "it goes on from the checkpoint at step 18"
    assert torch.equal(weights(resumed), weights(straight))


def test_the_next_network_starts_alike_whether_this_one_was_trained_or_found_done(tmp_path):
    trained, found = ((train(tmp_path / "a.pt"), weights(Network()))[1] for _ in range(2))
    assert torch.equal(trained, found)


def test_workers_do_not_change_the_result(tmp_path):
    alone, helped = (train(tmp_path / f"{count}.pt", workers=count)[0] for count in (0, 2))
    assert torch.equal(weights(alone), weights(helped))


def test_the_seed_reaches_the_dropout(tmp_path):
    first, second = (
        train(tmp_path / f"{seed}.pt", make=lambda *_: (X, Y), seed=seed)[0] for seed in (0, 1)
    )
    assert not torch.equal(weights(first), weights(second))


def test_an_epoch_shows_every_example_once_in_a_new_order():
    epochs = Batches(lambda chosen, _: chosen, examples=12, batch_size=4, seed=0)
    first, second = (np.concatenate([epochs[3 * e + i] for i in range(3)]) for e in (0, 1))
    assert sorted(first) == sorted(second) == list(range(12))
    assert list(first) != list(second)


def test_keeps_the_best_weights_and_stops_when_patience_ends(tmp_path):
    scores, seen = iter([1.0, 3.0, 2.0, 2.5, 9.0]), []

    def validate(network):
        seen.append(weights(network))
        return next(scores)

    network, history = train(tmp_path / "a.pt", validate, patience=2)
    assert len(history.checks) == 4
    assert torch.equal(weights(network), seen[1])


def test_without_validation_the_last_weights_are_kept(tmp_path):
    objective, schedule = CrossEntropy(Network()), Schedule(epochs=3, batch_size=16, patience=1)
    settings = {"examples": len(X), "seed": 0, "checkpoint": tmp_path / "a.pt"}
    fit(objective, noisy_batch, validate=None, schedule=schedule, **settings)
    assert objective.network.hidden[1].num_batches_tracked == 18


def test_a_budget_shrinks_the_schedule(tmp_path, monkeypatch):
    seconds = [0.0]

    def slow_batch(chosen, rng):
        seconds[0] += 3
        return noisy_batch(chosen, rng)

    monkeypatch.setattr(loop.time, "process_time", lambda: seconds[0])
    _, history = train(tmp_path / "a.pt", make=slow_batch, epochs=1000, minutes=1, checks=4)
    assert [check["seconds"] for check in history.checks] == [15, 30, 45, 60]


def test_the_rate_warms_up_then_follows_a_cosine():
    schedule = Schedule(epochs=1, warmup=0.2)
    factors = [rate_factor(schedule, progress) for progress in (0.1, 0.2, 0.4, 1)]
    assert factors == pytest.approx([0.5, 1, math.cos(math.pi / 8) ** 2, 0])


def test_divergence_is_an_error(tmp_path):
    with pytest.raises(WhatsigError, match="diverged"):
        train(tmp_path / "a.pt", make=lambda *_: (X * np.nan, Y))


def test_the_history_has_the_share_of_time_spent_waiting_for_batches(tmp_path, monkeypatch):
    seconds = [0.0]

    def slow_batch(chosen, rng):
        seconds[0] += 1
        return noisy_batch(chosen, rng)

    def slow_validation(_):
        seconds[0] += 18
        return 0.0

    monkeypatch.setattr(batches.time, "perf_counter", lambda: seconds[0])
    _, history = train(tmp_path / "a.pt", slow_validation, slow_batch, epochs=2)
    assert [check["waiting"] for check in history.checks] == [6 / 24, 6 / 24]


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize(
    ("device", "asked", "workers"), [("cpu", None, 0), ("cuda", None, 3), ("cuda", 0, 0)]
)
def test_a_gpu_gets_pinned_batches_from_its_share_of_the_cores(monkeypatch, device, asked, workers):
    monkeypatch.setattr(batches.joblib, "cpu_count", lambda: 16)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "4")
    loader = Feed(Batches(noisy_batch, 96, 16, 0), range(6), asked, torch.device(device)).loader
    assert (loader.num_workers, loader.pin_memory) == (workers, device == "cuda")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_learns_on_a_gpu(tmp_path):
    network, _ = train(tmp_path / "a.pt", lambda _: time.monotonic(), device="cuda")
    assert (logits_of(network, X).argmax(1) == Y).mean() > 0.9


def test_a_hostile_or_damaged_checkpoint_runs_nothing_and_is_named(tmp_path):
    class Hostile:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"objective": Hostile()}, tmp_path / "hostile.pt")
    (tmp_path / "cut.pt").write_bytes((tmp_path / "hostile.pt").read_bytes()[:100])
    for name in ("hostile.pt", "cut.pt"):
        with pytest.raises(WhatsigError, match=f"{name}: not a checkpoint"):
            train(tmp_path / name)
    assert not (tmp_path / "ran").exists()
