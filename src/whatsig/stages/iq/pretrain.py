"""pretrain: self-supervised training of each run's encoder, on the training split alone."""

import time
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import save_file

from whatsig.channel.iq_views import Frames
from whatsig.datasets.store import Split
from whatsig.errors import WhatsigError
from whatsig.models.iq.statistics.symbols import symbol_periods
from whatsig.params.iq import Pretrain
from whatsig.stages.iq.runs import ENCODER_FILE, Run, Splits, sample
from whatsig.stages.output import SCRATCH, publish
from whatsig.training import ranks
from whatsig.training.loop import fit
from whatsig.training.methods import find_method
from whatsig.training.methods.method import Method, Pretext, SelfTaught

SURVEYED_SAMPLES = 2**22


def run(params: Pretrain, data: Path, *, out: Path) -> None:
    methods = {name: find_method(name) for name in params.methods}
    with publish(out, params, data) as folder:
        splits = Splits.open(data)
        for position, (seed, name) in enumerate(product(params.seeds, methods)):
            method = methods[name]
            record = Run(
                method=name, title=method.title, seed=seed, position=position, sizes=params.sizes
            )
            if not record.is_done(folder):
                if isinstance(method, SelfTaught):
                    if method.pretrains:
                        _survey(record, splits)
                elif method.pretext:
                    _pretrain(record, method, method.pretext, params, splits, folder)
                record.write(folder)


@dataclass(frozen=True)
class Views:
    """Makes a batch of pairs of views."""

    splits: Splits
    rows: NDArray[np.int64]
    pretext: Pretext

    def __call__(
        self, chosen: NDArray[np.int64], rng: np.random.Generator
    ) -> tuple[Frames, Frames]:
        return self.pretext.views(self.splits.data["x"][self.rows[chosen]], self.splits.policy, rng)


def _survey(record: Run, splits: Splits) -> None:
    started, train = time.process_time(), np.flatnonzero(splits.data["split"] == Split.TRAIN)
    rows = np.sort(sample(train, SURVEYED_SAMPLES // splits.frame_length))
    record.symbol_periods = symbol_periods(splits.data["x"][rows])
    record.pretraining = [{"seconds": time.process_time() - started}]


def _pretrain(
    record: Run, method: Method, pretext: Pretext, params: Pretrain, splits: Splits, folder: Path
) -> None:
    rows, held_out = splits.for_pretraining()
    if min(len(rows), len(held_out)) < 2:
        raise WhatsigError("too few training recordings to pre-train on; use a supervised method")
    torch.manual_seed(record.seed)
    network = method.network(splits.frame_length, len(splits.classes), params.sizes)
    objective = pretext.objective(network)
    check = Views(splits, sample(held_out, params.validation_frames), pretext)

    def validate() -> float:
        rng, device = np.random.default_rng(0), next(objective.parameters()).device
        count = max(1, len(check.rows) // params.schedule.batch_size)
        batches = (check(part, rng) for part in np.array_split(np.arange(len(check.rows)), count))
        losses = [objective(*(torch.tensor(v, device=device) for v in views)) for views in batches]
        return -torch.stack(losses).mean().item()

    record.pretraining = fit(
        objective,
        Views(splits, rows, pretext),
        examples=len(rows),
        validate=validate,
        schedule=params.schedule,
        seed=record.seed,
        checkpoint=folder / SCRATCH / f"pretrain-{record.name}.pt",
    ).checks
    if ranks.leads():
        (folder / record.name).mkdir(exist_ok=True)
        weights = network.get_submodule("encoder").state_dict()
        save_file(weights, folder / record.name / ENCODER_FILE)
