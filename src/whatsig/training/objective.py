"""What the training loop minimises."""

from typing import Any

import torch
from torch import Tensor, nn

from whatsig.params.base import Schedule


class Objective(nn.Module):
    """A network with its loss: calling it on the tensors of one batch gives a scalar."""

    def parameter_groups(self, schedule: Schedule) -> list[dict[str, Any]]:
        """Say what is trained. A group may have its own `lr`, which the schedule then scales."""
        return [{"params": [part for part in self.parameters() if part.requires_grad]}]

    def optimizer(self, schedule: Schedule) -> torch.optim.Optimizer:
        """Build the schedule's optimiser."""
        parameters = self.parameter_groups(schedule)
        rate, decay = schedule.learning_rate, schedule.weight_decay
        if schedule.optimizer == "sgd":
            return torch.optim.SGD(parameters, rate, schedule.momentum, weight_decay=decay)
        adam = torch.optim.AdamW if schedule.optimizer == "adamw" else torch.optim.Adam
        return adam(parameters, rate, weight_decay=decay, fused=True)

    def after_step(self, learning_rate: float) -> None:
        """Update whatever is not learned by gradient, such as a momentum encoder."""


class CrossEntropy(Objective):
    """Plain supervised classification, for a network that returns (logits, embedding)."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        logits, _ = self.network(x)
        return nn.functional.cross_entropy(logits.float(), y)
