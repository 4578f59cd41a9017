"""What the stages after `augment` share: its output, and the record of each training run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from whatsig.datasets.store import UNLABELLED, Dataset, Split, open_dataset
from whatsig.durable import replacing
from whatsig.errors import WhatsigError
from whatsig.params.base import Name
from whatsig.params.iq import Policy, Sizes
from whatsig.stages.output import digest, receipt
from whatsig.training import ranks

RUN_FILE = "run.json"
ENCODER_FILE = "encoder.safetensors"
MODEL_FOLDER = "model"


class Run(BaseModel):
    """One method with one seed. `pretrain` starts the record and `finetune` completes it."""

    method: Name
    title: str
    seed: int
    position: int
    """Its place among the runs, which is the order of the report's rows."""
    sizes: Sizes
    parameters: int = 0
    pretraining: list[dict[str, float]] = []
    finetuning: list[dict[str, float]] = []
    """One row for each validation: step, seconds, loss and score, which is 0 without frames."""
    selected: bool = True
    """Whether the weights that validated best were kept, and not simply the last."""
    symbol_periods: list[float] = []
    """What the pre-training of `invariant` found, in samples."""
    retuned: bool | None = None
    """Whether `invariant` moves each frame to its own centre, ignoring its carrier offset."""

    @property
    def name(self) -> str:
        return f"{self.method}-seed{self.seed}"

    @property
    def pretraining_seconds(self) -> float:
        return self.pretraining[-1]["seconds"] if self.pretraining else 0.0

    @property
    def validation_accuracy(self) -> float:
        return max(check["score"] for check in self.finetuning[0 if self.selected else -1 :])

    def write(self, stage: Path) -> None:
        """Mark the run as done in a stage's output."""
        if not ranks.leads():
            return
        (stage / self.name).mkdir(exist_ok=True)
        with replacing(stage / self.name / RUN_FILE) as file:
            file.write_text(self.model_dump_json(indent=1), encoding="utf-8")

    def is_done(self, stage: Path) -> bool:
        return (stage / self.name / RUN_FILE).exists()


def read_runs(stage: Path, data: Path) -> list[Run]:
    """Return the runs in a stage's output, which must have been trained on these very splits."""
    runs = [Run.model_validate_json(file.read_bytes()) for file in stage.glob(f"*/{RUN_FILE}")]
    if not runs:
        raise WhatsigError(f"{stage}: holds no training runs")
    if digest(data) not in receipt(stage)["inputs"]:
        raise WhatsigError(f"{stage}: was trained on other data than {data}")
    return sorted(runs, key=lambda run: run.position)


@dataclass(frozen=True)
class Splits:
    """The output of `augment`."""

    data: Dataset
    policy: Policy

    @classmethod
    def open(cls, folder: Path) -> "Splits":
        data = open_dataset(folder)
        if "pretrain_validation" not in data.arrays:
            raise WhatsigError(f"{folder}: not the output of iq.augment")
        return cls(data, Policy.model_validate(data.metadata.notes["policy"]))

    @property
    def frame_length(self) -> int:
        return self.data["x"].shape[2]

    @property
    def classes(self) -> list[str]:
        return self.data.metadata.classes

    @property
    def test_rows(self) -> slice:
        """The test split comes last, so it can be read from disk piece by piece."""
        return slice(int(np.searchsorted(self.data["split"], Split.TEST)), None)

    def labelled(self, split: Split) -> NDArray[np.int64]:
        return np.flatnonzero((self.data["split"] == split) & (self.data["y"] != UNLABELLED))

    def for_pretraining(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Divide the training split into the frames to learn from and those to validate on."""
        train, held_out = self.data["split"] == Split.TRAIN, self.data["pretrain_validation"]
        return np.flatnonzero(train & ~held_out), np.flatnonzero(train & held_out)


def sample(rows: NDArray[Any], most: int) -> NDArray[Any]:
    """Choose at most so many rows, shuffled, and the same for every method and seed."""
    return np.random.default_rng(0).permutation(rows)[:most]
