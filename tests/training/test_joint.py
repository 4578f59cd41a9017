"""Several processes under the real torchrun. This file is also the program that it starts."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from whatsig.models.spectrogram import SpectrogramNetwork
from whatsig.params.base import Schedule
from whatsig.params.iq import Sizes, Transformer
from whatsig.stages.output import SCRATCH, publish
from whatsig.training import ranks
from whatsig.training.joint import distribute
from whatsig.training.loop import fit
from whatsig.training.methods import PAPER_METHODS
from whatsig.training.methods.contrastive import info_nce
from whatsig.training.objective import CrossEntropy, Objective

TINY = Transformer(width=8, heads=2, layers=1, feedforward=8, tokens=8, dropout=0)
PRETEXTS = [f"{name} pretext" for name, method in PAPER_METHODS.items() if method.pretext]
CASES = [*PAPER_METHODS, *PRETEXTS, "resnet18"]
X = np.random.default_rng(0).standard_normal((64, 4), np.float32)


def case(name):
    """Return an objective without dropout, which draws other numbers on each rank, and a batch."""
    torch.manual_seed(0)
    x, y = torch.randn(8, 2, 64), torch.tensor([0, 0, 0, 1, 1, 2, 2, 0])
    if name == "resnet18":
        objective = CrossEntropy(SpectrogramNetwork(name, 3, 64, pretrained=False))
        return objective, (torch.randn(8, 1500), y)
    method = PAPER_METHODS[name.removesuffix(" pretext")]
    network = method.network(64, 3, Sizes(flacl=TINY, tcssamr=TINY))
    objective = (method.pretext if name in PRETEXTS else method).objective(network)
    for layer in objective.modules():
        if isinstance(layer, nn.modules.dropout._DropoutNd):
            layer.p = 0
        elif isinstance(layer, nn.RNNBase):
            layer.dropout = 0
    return objective, (x, x + torch.randn_like(x) if name in PRETEXTS else y)


def step(name):
    """Return the loss, the gradients and the running statistics after this rank's share."""
    objective, batch = case(name)
    loss_of = distribute(objective)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch, "randn_like", torch.zeros_like)  # IC-AMCNet has a layer of noise.
        loss = loss_of(*(part.chunk(ranks.count())[ranks.index()] for part in batch))
    loss.backward()
    gradients = [each.grad.flatten() for each in objective.parameters() if each.grad is not None]
    return loss.item(), torch.cat(gradients), dict(objective.named_buffers())


class Pairs(Objective):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Tanh(), nn.Linear(8, 3))

    def forward(self, x):
        return info_nce(self.layers(x), self.layers(x.flip(1)), 0.5)


def train(out, kill_at=None, **settings):
    """Train as a stage does; return the weights, the validation scores and the batches drawn."""
    drawn = []

    def make_batch(chosen, rng):
        drawn.append(len(chosen))
        if len(drawn) == kill_at and not ranks.leads():
            os.kill(os.getpid(), signal.SIGKILL)
        return (X[chosen],)

    torch.manual_seed(0)
    pairs = Pairs()
    schedule = Schedule(**{"optimizer": "sgd", "epochs": 4, "batch_size": 16} | settings)
    with publish(out, schedule) as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr("whatsig.training.loop._cpu_has_bfloat16", lambda: False)
        history = fit(
            pairs,
            make_batch,
            examples=len(X),
            validate=lambda: -pairs(torch.tensor(X)).item(),
            schedule=schedule,
            seed=0,
            checkpoint=folder / SCRATCH / "pairs.pt",
        )
    return pairs.state_dict(), [check["score"] for check in history.checks], drawn


def program(folder, action):
    if action == "die":
        train(folder / "interrupted", kill_at=11)
    results = {name: step(name) for name in CASES}
    results["straight"] = train(folder / "straight")
    results["resumed"] = train(folder / "interrupted")
    results["budget"] = train(folder / "budget", epochs=10**6, minutes=0.005, checks=3)
    torch.save(results, folder / f"{ranks.index()}.pt")


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    """What two ranks compute, after an earlier pair of which one was killed."""
    folder = tmp_path_factory.mktemp("ranks")
    command = ["torchrun", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2", __file__]
    env = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    options = {"capture_output": True, "text": True, "timeout": 600, "env": env}
    assert "SIGKILL" in subprocess.run([*command, folder, "die"], **options).stderr
    assert not (folder / "interrupted").exists()
    result = subprocess.run([*command, folder, "live"], **options)
    assert result.returncode == 0, result.stderr
    return [torch.load(folder / f"{rank}.pt") for rank in (0, 1)]


@pytest.mark.parametrize("name", CASES)
def test_two_processes_have_the_loss_and_gradients_of_the_joint_batch(two, name):
    loss, gradients, statistics = step(name)
    first, second = (rank[name] for rank in two)
    assert (first[0] + second[0]) / 2 == pytest.approx(loss, rel=1e-4)
    assert torch.equal(first[1], second[1])
    assert (first[1] - gradients).norm() < 1e-3 * gradients.norm()
    torch.testing.assert_close(second[2], statistics, rtol=1e-3, atol=1e-4)


def test_two_processes_train_as_one_does_on_half_a_batch_each(two, tmp_path):
    weights, scores, drawn = train(tmp_path / "alone")
    assert drawn == [16] * 16
    for rank in two:
        torch.testing.assert_close(rank["straight"][0], weights)
        assert rank["straight"][1:] == (pytest.approx(scores, rel=1e-5), [8] * 16)


def test_a_preempted_job_resumes_from_its_checkpoint(two):
    for rank in two:
        torch.testing.assert_close(rank["resumed"][0], rank["straight"][0], rtol=0, atol=0)
        assert len(rank["resumed"][2]) == 8, "it goes on from the checkpoint at step 8 of 16"


def test_a_time_budget_stops_both_at_the_same_step(two):
    first, second = (rank["budget"] for rank in two)
    assert first[1:] == second[1:]
    torch.testing.assert_close(first[0], second[0], rtol=0, atol=0)


if __name__ == "__main__":
    program(Path(sys.argv[1]), sys.argv[2])
