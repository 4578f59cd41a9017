"""SemiAMC: SimCLR on rotated views, then fine-tuning of the last convolution and the head."""

import numpy as np
import torch
from torch import Tensor, nn

from whatsig.channel.iq_views import Frames, quarter_turns
from whatsig.models.iq.semiamc import WIDTH, SemiAmc
from whatsig.params.iq import Policy
from whatsig.training.methods.contrastive import nt_xent
from whatsig.training.methods.method import Method, Pretext, one_size
from whatsig.training.objective import CrossEntropy, Objective

TEMPERATURE, L2_WEIGHT = 0.1, 1e-4


def views(x: Frames, policy: Policy, rng: np.random.Generator) -> tuple[Frames, Frames]:
    first, second = rng.choice(4, (2, 1), replace=False)
    return quarter_turns(x, first), quarter_turns(x, second)


class SimClr(Objective):
    def __init__(self, network: SemiAmc) -> None:
        super().__init__()
        hidden = nn.Linear(WIDTH, 128), nn.BatchNorm1d(128), nn.ReLU()
        self.project = nn.Sequential(
            network.encoder, *hidden, nn.Linear(128, 64), nn.BatchNorm1d(64)
        )

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        a, b = self.project(torch.cat([first, second])).chunk(2)
        return nt_xent(a, b, TEMPERATURE)


class LastLayers(CrossEntropy):
    network: SemiAmc

    def __init__(self, network: SemiAmc) -> None:
        super().__init__(network)
        network.encoder.requires_grad_(False).last.requires_grad_(True)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        weights = [weight for weight in self.network.head.parameters() if weight.ndim > 1]
        return super().forward(x, y) + L2_WEIGHT * sum(w.square().sum() for w in weights)


METHOD = Method("SemiAMC", one_size(SemiAmc), LastLayers, Pretext(views, SimClr))
