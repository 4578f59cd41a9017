"""CVCNN, a complex-valued convolutional network, and SFS-SEI, which adds feature selection."""

import torch
from torch import Tensor, nn

from whatsig.models.iq.parts import Classifier

FILTERS, FEATURES, MOST_BLOCKS = 64, 1024, 9


class ComplexConv(nn.Module):
    """Two real convolutions as a complex one. Channels are all real parts, then all imaginary."""

    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__()
        self.real = nn.Conv1d(inputs, outputs, kernel)
        self.imaginary = nn.Conv1d(inputs, outputs, kernel)

    def forward(self, x: Tensor) -> Tensor:
        a, b = self.real, self.imaginary
        assert a.bias is not None and b.bias is not None
        weight = torch.cat(
            [torch.cat([a.weight, -b.weight], 1), torch.cat([b.weight, a.weight], 1)]
        )
        return nn.functional.conv1d(x, weight, torch.cat([a.bias - b.bias, a.bias + b.bias]))


class Cvcnn(Classifier):
    """As many blocks as leave two steps, up to nine: five for 128 samples, nine for 3,000."""

    head: nn.Linear

    def __init__(self, length: int, classes: int) -> None:
        blocks: list[nn.Module] = []
        while len(blocks) < MOST_BLOCKS and length >= 6:
            conv = ComplexConv(FILTERS if blocks else 1, FILTERS, 3)
            norm = nn.BatchNorm1d(2 * FILTERS)
            blocks.append(nn.Sequential(conv, nn.ReLU(), norm, nn.MaxPool1d(2)))
            length = (length - 2) // 2
        dense = nn.Linear(2 * FILTERS * length, FEATURES)
        encoder = nn.Sequential(*blocks, nn.Flatten(), dense, nn.ReLU())
        super().__init__(encoder, nn.Linear(FEATURES, classes))


class SfsSei(Cvcnn):
    def __init__(self, length: int, classes: int) -> None:
        super().__init__(length, classes)
        self.selection = nn.Parameter(torch.ones(FEATURES))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        # The selection is never negative, so it commutes with the encoder's last ReLU.
        embedding = self.encoder(x) * self.selection
        return self.head(embedding), embedding
