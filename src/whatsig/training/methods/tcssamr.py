"""TCSSAMR: time-warped views, a momentum key encoder, and layered rates in fine-tuning."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from whatsig.channel.iq_views import Frames, time_warp
from whatsig.models.iq.tcssamr import Tcssamr
from whatsig.params.base import Schedule
from whatsig.params.iq import Policy
from whatsig.training.methods.contrastive import info_nce
from whatsig.training.methods.method import Method, Pretext
from whatsig.training.objective import CrossEntropy, Objective

TEMPERATURE, MOMENTUM, ENCODER_RATE = 0.07, 0.99, 0.5


def views(x: Frames, policy: Policy, rng: np.random.Generator) -> tuple[Frames, Frames]:
    return time_warp(x, rng), time_warp(x, rng)


class MomentumContrast(Objective):
    def __init__(self, network: Tcssamr) -> None:
        super().__init__()
        projector = nn.Linear(network.width, 128), nn.BatchNorm1d(128), nn.ReLU()
        self.query = nn.Sequential(network.encoder, *projector, nn.Linear(128, 256))
        self.key = copy.deepcopy(self.query).requires_grad_(False)

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        return 2 * TEMPERATURE * info_nce(self.query(first), self.key(second), TEMPERATURE)

    @torch.no_grad()
    def after_step(self, learning_rate: float) -> None:
        for key, query in zip(self.key.parameters(), self.query.parameters(), strict=True):
            key.lerp_(query, 1 - MOMENTUM)


class LayeredRates(CrossEntropy):
    network: Tcssamr

    def parameter_groups(self, schedule: Schedule) -> list[dict[str, Any]]:
        slower = ENCODER_RATE * schedule.learning_rate
        return [
            {"params": self.network.head.parameters()},
            {"params": self.network.encoder.parameters(), "lr": slower},
        ]


METHOD = Method(
    "TCSSAMR",
    lambda length, classes, sizes: Tcssamr(length, classes, sizes.tcssamr),
    LayeredRates,
    Pretext(views, MomentumContrast),
)
