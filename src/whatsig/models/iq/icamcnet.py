"""IC-AMCNet: four convolutions and a dense layer, regularised with noise."""

import torch
from torch import Tensor, nn

from whatsig.models.iq.parts import Dropout, glorot, same_conv


class IcAmcNet(nn.Module):
    def __init__(self, length: int, classes: int) -> None:
        super().__init__()
        self.each_row = same_conv(1, 64, 8)
        self.encoder = nn.Sequential(
            nn.MaxPool1d(2),
            same_conv(64, 64, 4),
            same_conv(64, 128, 8),
            Dropout(0.4),
            same_conv(128, 128, 8),
            Dropout(0.4),
            nn.Flatten(),
            nn.Linear(128 * (length // 2), 128),
            nn.ReLU(),
            Dropout(0.4),
        )
        self.head = nn.Linear(128, classes)
        glorot(self)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        embedding = self.encoder(torch.maximum(self.each_row(x[:, :1]), self.each_row(x[:, 1:])))
        noisy = embedding + torch.randn_like(embedding) if self.training else embedding
        return self.head(noisy), embedding
