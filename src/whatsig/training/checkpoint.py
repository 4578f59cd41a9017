"""How far a training run has come, and the file from which it goes on."""

import io
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from whatsig.durable import replacing
from whatsig.errors import WhatsigError

Weights = dict[str, Tensor]


@dataclass
class History:
    """`checks` has a row for each validation: `step`, `seconds`, `loss`, `score` and `waiting`.

    `waiting` is the share of the elapsed time since the check before in which the loop waited for
    batches. A GPU may still be at work then, so it stands idle for no more than that.
    """

    step: int = 0
    seconds: float = 0.0
    best_score: float = -math.inf
    checks_since_best: int = 0
    finished: bool = False
    checks: list[dict[str, float]] = field(default_factory=list)


def save(
    file: Path, objective: nn.Module, optimizer: Optimizer, history: History, best: Weights
) -> None:
    state = {"objective": objective.state_dict(), "optimizer": optimizer.state_dict()}
    # PyTorch's own writer does not say that the disk is full.
    torch.save({**state, "history": asdict(history), "best": best}, content := io.BytesIO())
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as unfinished:
        unfinished.write_bytes(content.getbuffer())


def load(file: Path, objective: nn.Module, optimizer: Optimizer) -> tuple[History, Weights]:
    """Restore a run, without running anything that the file names. Also return its best weights."""
    try:
        saved = torch.load(file, map_location="cpu", weights_only=True)
        objective.load_state_dict(saved["objective"])
        optimizer.load_state_dict(saved["optimizer"])
        return History(**saved["history"]), saved["best"]
    except Exception as error:  # A damaged pickle can raise anything.
        raise WhatsigError(
            f"{file}: not a checkpoint of this run; delete it to train afresh"
        ) from error
