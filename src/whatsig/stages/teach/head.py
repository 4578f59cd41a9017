"""The small network that knows the taught classes by an identifier's embedding."""

from dataclasses import astuple, dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, smooth_l1_loss

OTHER = 0
"""The class of everything that is not taught. Taught classes count from 1."""
OTHERS_A_STEP, TAUGHT_A_STEP, STEPS = 112, 32, 300
LEARNING_RATE, WEIGHT_DECAY, DROPOUT = 3e-3, 0.1, 0.5


@dataclass(frozen=True)
class Rows:
    """Examples, as arrays."""

    embeddings: NDArray[np.float32]
    y: NDArray[np.int64]
    edges: NDArray[np.float32]
    """NaN where there is no signal."""

    def __getitem__(self, chosen: NDArray[np.bool_] | NDArray[np.intp]) -> "Rows":
        return Rows(self.embeddings[chosen], self.y[chosen], self.edges[chosen])

    def __add__(self, other: "Rows") -> "Rows":
        return Rows(*map(np.concatenate, zip(astuple(self), astuple(other), strict=True)))


class Head(nn.Module):
    """Map embeddings to the logits of `OTHER` and of each class, and to each class's edges."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        hidden = min(80 + 16 * classes, 384)
        self.read = nn.Linear(width, hidden)
        self.score, self.locate = nn.Linear(hidden, 1 + classes), nn.Linear(hidden, 2 * classes)

    def forward(self, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        dropped = nn.functional.dropout(embeddings, DROPOUT, self.training)
        hidden = self.read(dropped).relu()
        return self.score(hidden), self.locate(hidden).unflatten(1, (-1, 2))

    @torch.no_grad()
    def logits(self, embeddings: NDArray[np.float32]) -> NDArray[np.float32]:
        return self(torch.from_numpy(embeddings))[0].numpy()

    @torch.no_grad()
    def favouring(self, nats: NDArray[np.float32]) -> "Head":
        """Add to each class's logit."""
        self.score.bias[1:] += torch.from_numpy(nats)
        return self


def fit(rows: Rows, classes: int, seed: int) -> Head:
    """Every class is drawn equally often, and one without examples is never the answer."""
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        return _fit(rows, classes)


def _fit(rows: Rows, classes: int) -> Head:
    x, y, edges = map(torch.from_numpy, (rows.embeddings, rows.y, rows.edges))
    mean, scale = x.mean(0), 1 / (x.std(0) + 0.3 * x.std(0).mean() + 1e-6)
    x, counts, head = (
        (x - mean) * scale,
        y.bincount(minlength=1 + classes),
        Head(len(mean), classes),
    )
    taught = TAUGHT_A_STEP * classes**0.5
    weights = torch.where(y == OTHER, OTHERS_A_STEP, taught / classes) / counts[y]
    steps, size = round(STEPS * classes**0.25), OTHERS_A_STEP + round(taught)
    with torch.no_grad():
        usual = [edges[y == number].nanmean(0).nan_to_num() for number in range(1, 1 + classes)]
        head.locate.bias.copy_(torch.cat(usual))
        head.locate.weight.zero_()
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, steps)
    for batch in weights.multinomial(steps * size, replacement=True).split(size):
        logits, guesses = head(x[batch])
        own = guesses[torch.arange(size), y[batch] - 1]
        placed = (y[batch, None] != OTHER) & edges[batch].isfinite()
        misses = torch.where(placed, own - edges[batch].nan_to_num(), 0)
        loss = cross_entropy(logits, y[batch]) + smooth_l1_loss(
            misses, 0 * misses.detach(), beta=0.1
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        head.read.weight.mul_(scale)
        head.read.bias.sub_(head.read.weight @ mean)
        head.score.bias[counts == 0] = -100
    return head.eval()
