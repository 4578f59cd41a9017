"""Fit `pretrain` and `finetune` into the time that `learn` has left."""

import math
import time
from pathlib import Path

from whatsig.datasets.store import Split
from whatsig.params import iq
from whatsig.params.base import Schedule
from whatsig.stages.iq import finetune, pretrain
from whatsig.stages.iq.runs import Splits
from whatsig.training.loop import logits_of
from whatsig.training.methods import find_method

SIZES = iq.Sizes(flacl=iq.NARROW, tcssamr=iq.NARROW)
BATCH_SIZE, VALIDATION_FRAMES = 64, 4000
MOST_EPOCHS, FEWEST_STEPS = 100, 3000
"""Training ends early once it has had both, however much time is left."""
EXPORT_AND_REPORT_S = 12.0


def train(
    method: str, seed: int, data: Path, encoders: Path, models: Path, deadline: float
) -> None:
    """Run both stages, leaving time for `evaluate` before `deadline`, a `time.monotonic()`."""
    pretrains = find_method(method).pretext is not None
    splits = Splits.open(data)
    deadline -= _closing_seconds(method, splits)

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


def _closing_seconds(method: str, splits: Splits) -> float:
    """Estimate the time that follows the last training step, by timing one batch."""
    network = find_method(method).network(splits.frame_length, len(splits.classes), SIZES).eval()
    batch = splits.data["x"][:16]
    logits_of(network, batch)
    before = time.monotonic()
    logits_of(network, batch)
    checked = min(VALIDATION_FRAMES, len(splits.labelled(Split.VALIDATION)))
    frames = 2 * checked + len(splits.labelled(Split.TEST))
    return EXPORT_AND_REPORT_S + frames * (time.monotonic() - before) / len(batch)
