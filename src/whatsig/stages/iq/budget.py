"""Fit `pretrain` and `finetune` into the time that `learn` has left."""

import math
import time
import timeit
from pathlib import Path

import torch
from torch import nn

from whatsig.datasets.store import UNLABELLED, Split, open_dataset
from whatsig.models.iq.statistics import Statistics
from whatsig.params import iq
from whatsig.params.base import Schedule
from whatsig.stages.iq import finetune, pretrain
from whatsig.stages.iq.runs import Splits
from whatsig.training.loop import one_torch_thread
from whatsig.training.methods import find_method
from whatsig.training.methods.method import Method, SelfTaught

SIZES = iq.Sizes(flacl=iq.NARROW, tcssamr=iq.NARROW)
BATCH_SIZE, VALIDATION_FRAMES = 64, 4000
MOST_EPOCHS, FEWEST_STEPS = 100, 3000
"""Training ends early once it has had both, however much time is left."""
EXPORT_AND_REPORT_S, STATISTICS_EXPORT_AND_REPORT_S = 12.0, 22.0
REFERENCE_FRAMES = 4000
"""About as many as `evaluate` reads to learn what is unknown."""
TESTED_SAMPLES_A_MINUTE, TESTED_A_CLASS = 3 * 2**20, 100


def validation_share(method: str) -> float:
    """A method that chooses nothing on validation frames trains on them instead."""
    return 0.0 if isinstance(find_method(method), SelfTaught) else iq.Augment().validation


def affordable_test(share: float, frames: Path, minutes: float) -> float:
    """Lower the test split's share of a large data set, whose scoring would leave no time."""
    data = open_dataset(frames)
    most = minutes * TESTED_SAMPLES_A_MINUTE / data["x"].shape[2]
    most = max(most, TESTED_A_CLASS * len(data.metadata.classes))
    return min(share, most / max(1, int((data["y"] != UNLABELLED).sum())))


def train(
    method: str, seed: int, data: Path, encoders: Path, models: Path, deadline: float
) -> None:
    """Run both stages, leaving time for `evaluate` before `deadline`, a `time.monotonic()`."""
    found = find_method(method)
    pretrains = isinstance(found, Method) and found.pretext is not None
    splits = Splits.open(data)
    deadline -= _closing_seconds(found, splits)

    half = (deadline - time.monotonic()) / 2
    schedule = _schedule(half, len(splits.for_pretraining()[0]) if pretrains else 1, checks=5)
    first = iq.Pretrain(
        schedule=schedule, validation_frames=512, methods=(method,), seeds=(seed,), sizes=SIZES
    )
    pretrain.run(first, data, out=encoders)
    rest = deadline - time.monotonic()
    schedule = _schedule(rest, len(splits.labelled(Split.TRAIN)), checks=10)
    second = iq.Finetune(schedule=schedule, validation_frames=VALIDATION_FRAMES)
    finetune.run(second, data, encoders, out=models)


def _schedule(seconds: float, examples: int, checks: int) -> Schedule:
    steps_an_epoch = max(1, examples // BATCH_SIZE)
    return Schedule(
        epochs=max(MOST_EPOCHS, math.ceil(FEWEST_STEPS / steps_an_epoch)),
        minutes=max(1.0, seconds) / 60,
        clock="wall",
        checks=max(1, min(checks, int(seconds / 3))),
        batch_size=BATCH_SIZE,
        weight_decay=0.01,
        warmup=0.03,
    )


@torch.no_grad()
def _closing_seconds(method: Method | SelfTaught, splits: Splits) -> float:
    """Estimate the time that follows the last training step, by timing one batch."""
    length, classes = splits.frame_length, len(splits.classes)
    network: nn.Module
    if isinstance(method, SelfTaught):
        network, fixed_s = Statistics(length, [4, 4], retune=True), STATISTICS_EXPORT_AND_REPORT_S
    else:
        network, fixed_s = method.network(length, classes, SIZES).eval(), EXPORT_AND_REPORT_S
    batch = torch.tensor(splits.data["x"][:32])
    with one_torch_thread():  # On a busy machine, threads that wait for each other seem far slower.
        seconds = min(timeit.repeat(lambda: network(batch), number=1, repeat=4))
    checked = min(VALIDATION_FRAMES, len(splits.labelled(Split.VALIDATION)))
    frames = 2 * checked + len(splits.labelled(Split.TEST)) + REFERENCE_FRAMES
    return fixed_s + frames * seconds / len(batch)
