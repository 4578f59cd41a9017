"""PET-CGDNN: a learned phase correction, two convolutions and a GRU."""

import torch
from torch import Tensor, nn

from whatsig.models.iq.parts import glorot
from whatsig.models.iq.recurrent import recur


class PetCgdnn(nn.Module):
    def __init__(self, length: int, classes: int) -> None:
        super().__init__()
        self.phase = nn.Linear(2 * length, 1)
        self.convs = nn.Sequential(nn.Conv1d(2, 75, 8), nn.ReLU(), nn.Conv1d(75, 25, 5), nn.ReLU())
        self.gru = nn.GRU(25, 128, batch_first=True)
        self.head = nn.Linear(128, classes)
        glorot(self)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        phase = self.phase(x.flatten(1)).float()
        i, q, cos, sin = x[:, 0], x[:, 1], phase.cos(), phase.sin()
        turned = torch.stack([i * cos + q * sin, q * cos - i * sin], dim=1)
        embedding = recur(self.gru, self.convs(turned).mT)[:, -1]
        return self.head(embedding), embedding
