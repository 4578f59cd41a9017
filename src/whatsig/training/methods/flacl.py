"""FLA-CL: contrastive learning with feature-level augmentation, and its two ablations."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from whatsig.channel.iq_views import Frames, strong_view, weak_view
from whatsig.models.iq.flacl import FlaCl, prediction_head
from whatsig.params.iq import Policy
from whatsig.training.methods.contrastive import info_nce
from whatsig.training.methods.method import Method, Pretext
from whatsig.training.objective import Objective

TEMPERATURE = 0.07


def views(x: Frames, policy: Policy, rng: np.random.Generator) -> tuple[Frames, Frames]:
    return strong_view(x, policy, rng), weak_view(x, policy, rng)


class Contrast(Objective):
    """The strong view's features, through the enhanced prediction head, against the weak view's."""

    def __init__(self, network: FlaCl, enhanced: bool = True) -> None:
        super().__init__()
        self.encoder = network.encoder
        self.head = prediction_head(network.width, network.width) if enhanced else nn.Identity()

    def forward(self, strong: Tensor, weak: Tensor) -> Tensor:
        z_strong, z_weak = self.encoder(torch.cat([strong, weak])).chunk(2)
        return info_nce(self.head(z_strong), z_weak, TEMPERATURE)


METHOD = Method(
    "FLA-CL",
    lambda length, classes, sizes: FlaCl(length, classes, sizes.flacl),
    pretext=Pretext(views, Contrast),
)
FROM_SCRATCH = replace(METHOD, title="FLA-CL (SL)", pretext=None)
WITHOUT_EPH = replace(
    METHOD, title="FLA-CL (w/o EPH)", pretext=Pretext(views, partial(Contrast, enhanced=False))
)
