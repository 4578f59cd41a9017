"""HCGDNN: three heads trained together, then fused with weights found on validation data."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy

from whatsig.channel.iq_views import Frames
from whatsig.models.iq.hcgdnn import Hcgdnn
from whatsig.training.methods.method import Method, one_size
from whatsig.training.objective import CrossEntropy

GRID_STEPS = 10


class EveryHead(CrossEntropy):
    network: Hcgdnn

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        logits, _ = self.network.each_head(x)
        return torch.stack([cross_entropy(head, y) for head in logits.unbind(1)]).sum()


@torch.no_grad()
def fit_fusion(network: Hcgdnn, x: Frames, y: NDArray[Any]) -> None:
    """Search a grid of weights that sum to one for the most accurate."""
    batches = torch.tensor(x).split(64)
    heads = torch.cat([network.each_head(batch)[0] for batch in batches]).softmax(-1)
    grid = torch.cartesian_prod(*[torch.arange(GRID_STEPS + 1)] * 3)
    grid = grid[grid.sum(1) == GRID_STEPS] / GRID_STEPS
    right = [((weights @ heads).argmax(-1).numpy() == y).sum() for weights in grid]
    network.fusion.copy_(grid[right.index(max(right))])


METHOD = Method("HCGDNN", one_size(Hcgdnn), EveryHead, finish=fit_fusion)
