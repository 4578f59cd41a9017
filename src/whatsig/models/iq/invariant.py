"""The default network: fixed statistics, and a small perceptron that weighs them."""

import torch
from torch import Tensor, nn

from whatsig.models.iq.statistics import Statistics

FARTHEST = 8.0
"""Deviations from its mean at which a statistic stops counting for more."""


def perceptron(inputs: int, width: int, classes: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, width),
        nn.SiLU(),
        nn.Dropout(0.1),
        nn.Linear(width, width),
        nn.SiLU(),
        nn.Linear(width, classes),
    )


class Scale(nn.Module):
    """Standardises statistics as those of some frames would be."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, sample: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", sample.mean(0))
        self.register_buffer("deviation", sample.std(0) + 1e-3)

    def forward(self, statistics: Tensor) -> Tensor:
        return (statistics - self.mean) / self.deviation


class Invariant(nn.Module):
    """Its embedding keeps the statistics, since the hidden layer forgets what is strange."""

    def __init__(self, statistics: Statistics, scale: Scale, head: nn.Sequential) -> None:
        super().__init__()
        self.statistics, self.scale, self.hidden, self.last = statistics, scale, head[:-1], head[-1]

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        scaled = self.scale(self.statistics(x))
        hidden = self.hidden(scaled.clamp(-FARTHEST, FARTHEST))
        return self.last(hidden), torch.cat([hidden, scaled], 1)
