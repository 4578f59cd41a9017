"""How quickly each trainer's loader gives batches when nothing trains, by the number of workers.

A GPU waits for data if its step is shorter than this.
"""

import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest import mock

import torch

from timings.bench import Bench
from whatsig.params.file import load_params
from whatsig.params.modes import Spectrogram
from whatsig.stages.iq import finetune, pretrain
from whatsig.stages.modes import spectrogram, train_identifier, train_paper
from whatsig.training.batches import Batches, Feed

WORKERS = (0, 1, 2)
BATCH_SIZE, SECONDS, WARM_UP = 256, 1.0, 2


class CaughtError(Exception):
    pass


def batches_of(trainer, stage, *arguments, out: Path) -> Batches:
    """Run a stage until it starts to train, and return what it would train on."""
    with mock.patch.object(trainer, "fit", side_effect=CaughtError) as fit, suppress(CaughtError):
        stage.run(*arguments, out=out)
    return Batches(fit.call_args.args[1], fit.call_args.kwargs["examples"], BATCH_SIZE, seed=0)


def milliseconds(batches: Batches, workers: int) -> float:
    loader = Feed(batches, range(10**6), workers, torch.device("cpu"))
    for step, _ in enumerate(loader, 1 - WARM_UP):
        if not step:
            started = time.perf_counter()
        elif step > 0 and step % 2 == 0 and (spent := time.perf_counter() - started) > SECONDS:
            break
    return 1000 * spent / step


def run(bench: Bench) -> None:
    profile = load_params(bench.project(1) / "params.yaml").select("smoke")
    network = {"network": "resnet18", "pretrained": False}

    def row(trainer, stage, params, *inputs: str) -> list[str]:
        with tempfile.TemporaryDirectory() as folder:
            batches = batches_of(
                trainer, stage, params, *map(bench.output, inputs), out=Path(folder, "out")
            )
            return [f"{milliseconds(batches, workers):.1f} ms" for workers in WORKERS]

    audio = ("modes.ingest", "modes.augment")
    rows = {
        "The paper's networks, 4 s": (
            train_paper,
            spectrogram,
            Spectrogram(models={"a": network}),
            *audio,
        ),
        "The identifier": (train_identifier, spectrogram, profile.modes.spectrogram, *audio),
        "`iq.pretrain`": (pretrain, pretrain, profile.iq.pretrain, "iq.augment"),
        "`iq.finetune`": (finetune, finetune, profile.iq.finetune, "iq.augment", "iq.pretrain"),
    }
    headers = (f"A batch of {BATCH_SIZE}", *(f"Workers: {count}" for count in WORKERS))
    bench.table(headers, {name: partial(row, *each) for name, each in rows.items()})
