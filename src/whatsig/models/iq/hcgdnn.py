"""HCGDNN: convolutions and two bidirectional GRUs, each with a head of its own."""

import torch
from torch import Tensor, nn

from whatsig.models.iq.parts import Dropout
from whatsig.models.iq.recurrent import recur


class Hcgdnn(nn.Module):
    fusion: Tensor
    """The weights of the three heads' probabilities."""

    def __init__(self, length: int, classes: int) -> None:
        super().__init__()
        self.convs = nn.Sequential()
        for inputs, outputs in (2, 256), (256, 256), (256, 100):
            self.convs.extend([nn.Conv1d(inputs, outputs, 3), nn.ReLU(), Dropout(0.5)])
        self.first = nn.GRU(100, 50, batch_first=True, bidirectional=True)
        self.second = nn.GRU(100, 50, batch_first=True, bidirectional=True)
        self.dropout = Dropout(0.5)
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Linear(100, 288), nn.ReLU(), Dropout(0.5), nn.Linear(288, classes))
            for _ in range(3)
        )
        self.register_buffer("fusion", torch.full((3,), 1 / 3))

    def each_head(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Return the heads' logits, (N, 3, classes), and the embedding."""
        convolved = self.convs(x).mT
        first = recur(self.first, convolved)
        second = recur(self.second, self.dropout(first))
        sums = [steps.float().sum(1) for steps in (convolved, first, second)]
        logits = [head(total) for head, total in zip(self.heads, sums, strict=True)]
        return torch.stack(logits, dim=1).float(), torch.cat(sums, dim=1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        logits, embedding = self.each_head(x)
        fused = (logits.softmax(-1) * self.fusion[:, None]).sum(1)
        return fused.clamp_min(1e-30).log(), embedding
