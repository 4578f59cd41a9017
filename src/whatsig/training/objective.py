"""What the training loop minimises."""

import torch
from torch import Tensor, nn

from whatsig.params.base import Schedule


class Objective(nn.Module):
    """A network with its loss: calling it on the tensors of one batch gives a scalar."""

    def optimizer(self, schedule: Schedule) -> torch.optim.Optimizer:
        """Build the schedule's optimiser over the trainable parameters."""
        parameters = [parameter for parameter in self.parameters() if parameter.requires_grad]
        rate, decay = schedule.learning_rate, schedule.weight_decay
        if schedule.optimizer == "sgd":
            return torch.optim.SGD(parameters, rate, schedule.momentum, weight_decay=decay)
        adam = torch.optim.AdamW if schedule.optimizer == "adamw" else torch.optim.Adam
        return adam(parameters, rate, weight_decay=decay, fused=True)

    def after_step(self, learning_rate: float) -> None:
        """Update whatever is not learned by gradient, such as a momentum encoder."""


class CrossEntropy(Objective):
    """Plain supervised classification, for a network that returns (logits, embedding)."""

    def __init__(self, network: nn.Module, label_smoothing: float = 0.0) -> None:
        super().__init__()
        self.network = network
        self.label_smoothing = label_smoothing

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        logits, _ = self.network(x)
        return nn.functional.cross_entropy(logits.float(), y, label_smoothing=self.label_smoothing)
