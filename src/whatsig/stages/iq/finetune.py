"""finetune: train each run's classifier on the labelled frames, and export it as a bundle."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import nn

from whatsig.bundle import Card
from whatsig.channel.iq_views import Frames, finetuning_view
from whatsig.datasets.store import UNLABELLED, Split
from whatsig.errors import WhatsigError
from whatsig.params.base import Schedule
from whatsig.params.iq import Finetune
from whatsig.stages.iq.runs import ENCODER_FILE, MODEL_FOLDER, Run, Splits, read_runs, sample
from whatsig.stages.output import SCRATCH, publish, receipt
from whatsig.stages.provenance import provenance
from whatsig.training.export import export
from whatsig.training.loop import fit, logits_of
from whatsig.training.methods import find_method
from whatsig.training.methods.method import Method, SelfTaught
from whatsig.training.self_taught import Lesson, teach


def run(params: Finetune, data: Path, encoders: Path, *, out: Path) -> None:
    with publish(out, params, data, encoders) as folder:
        splits = Splits.open(data)
        for record in read_runs(encoders, data):
            if record.is_done(folder):
                continue
            torch.manual_seed(record.seed)
            method = find_method(record.method)
            checkpoint = folder / SCRATCH / f"finetune-{record.name}.pt"
            if isinstance(method, SelfTaught):
                network = _self_teach(record, method, params, splits, checkpoint)
            else:
                network = _finetune(record, method, params, splits, encoders, checkpoint)
            record.parameters = sum(parameter.numel() for parameter in network.parameters())
            facts = provenance(params, data) | {"method": record.method, "seed": record.seed}
            facts |= {"augment": receipt(data)["params"], "pretrain": receipt(encoders)["params"]}
            if image := receipt(encoders).get("image"):
                facts["pretrain_image"] = image
            frontend = {
                "frame_length": splits.frame_length,
                "sample_rate_hz": splits.data.metadata.sample_rate_hz,
            }
            card = Card("frames", splits.classes, frontend, facts)
            example = torch.ones(3, 2, splits.frame_length)
            export(network, example, card, folder / record.name / MODEL_FOLDER)
            record.write(folder)


@dataclass(frozen=True)
class Labelled:
    """Makes a batch of augmented frames and their labels."""

    splits: Splits
    rows: NDArray[np.int64]

    def __call__(
        self, chosen: NDArray[np.int64], rng: np.random.Generator
    ) -> tuple[Frames, NDArray[Any]]:
        data, rows = self.splits.data, self.rows[chosen]
        return finetuning_view(data["x"][rows], self.splits.policy, rng), data["y"][rows]


def _finetune(
    record: Run, method: Method, params: Finetune, splits: Splits, encoders: Path, checkpoint: Path
) -> nn.Module:
    network = method.network(splits.frame_length, len(splits.classes), record.sizes)
    if method.pretext:
        weights = load_file(encoders / record.name / ENCODER_FILE)
        network.get_submodule("encoder").load_state_dict(weights)
    rows = splits.labelled(Split.TRAIN)
    x, y = _validation(splits, params)
    schedule = _schedule(params, record)

    def validate() -> float:
        return float((logits_of(network, x, schedule.batch_size).argmax(1) == y).mean())

    record.finetuning = fit(
        method.objective(network),
        Labelled(splits, rows),
        examples=len(rows),
        validate=validate if len(y) else None,
        schedule=schedule,
        seed=record.seed,
        checkpoint=checkpoint,
    ).checks
    if method.finish and len(y):
        method.finish(network, x, y)
    return network


def _self_teach(
    record: Run, method: SelfTaught, params: Finetune, splits: Splits, checkpoint: Path
) -> nn.Module:
    data = splits.data
    spare = (data["split"] == Split.TRAIN) & (data["y"] == UNLABELLED) & method.self_trains
    lesson = Lesson(
        data,
        labelled=splits.labelled(Split.TRAIN),
        unlabelled=np.flatnonzero(spare),
        validation=_validation(splits, params),
        symbol_periods=record.symbol_periods,
        carrier=splits.policy.carrier,
    )
    schedule = _schedule(params, record)
    network, record.finetuning = teach(
        lesson, params.self_training, schedule, record.seed, checkpoint
    )
    record.selected, record.retuned = False, network.statistics.retune
    return network


def _validation(splits: Splits, params: Finetune) -> tuple[Frames, NDArray[Any]]:
    rows = sample(splits.labelled(Split.VALIDATION), params.validation_frames)
    return splits.data["x"][rows], splits.data["y"][rows]


def _schedule(params: Finetune, record: Run) -> Schedule:
    if params.run_minutes is None:
        return params.schedule
    left = params.run_minutes - record.pretraining_seconds / 60
    if left <= 0:
        raise WhatsigError(f"{record.name}: pre-training used up run_minutes; raise it")
    return params.schedule.model_copy(
        update={"minutes": min(left, params.schedule.minutes or left)}
    )
