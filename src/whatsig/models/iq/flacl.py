"""FLA-CL's network: a residual convolution block, positions, and an Informer."""

import torch
from torch import Tensor, nn

from whatsig.models.iq.informer import InformerLayer
from whatsig.models.iq.parts import Classifier, Dropout, stride_for
from whatsig.params.iq import Transformer


class ResidualBlock(nn.Module):
    """Equation 3. The two convolutions that see the frame stride it, if it is long."""

    def __init__(self, width: int, stride: int) -> None:
        super().__init__()
        kernel = 2 * stride + 7
        self.first = self._unit(2, width, kernel, stride)
        self.second = self._unit(width, width, 5, 1)
        self.shortcut = self._unit(2, width, kernel, stride)

    @staticmethod
    def _unit(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Module:
        conv = nn.Conv1d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        return nn.Sequential(conv, nn.BatchNorm1d(outputs), nn.ReLU())

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x)) + self.shortcut(x)


def sinusoids(tokens: int, width: int) -> Tensor:
    """The Transformer's fixed positional encoding, (tokens, width)."""
    angles = torch.arange(tokens)[:, None] * 10_000 ** (-torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)[:, :width]


class Encoder(nn.Module):
    positions: Tensor

    def __init__(self, length: int, size: Transformer) -> None:
        super().__init__()
        stride = stride_for(length, size.tokens)
        self.block = ResidualBlock(size.width, stride)
        self.register_buffer("positions", sinusoids(-(-length // stride), size.width), False)
        self.informer = nn.Sequential(*(InformerLayer(size) for _ in range(size.layers)))

    def forward(self, x: Tensor) -> Tensor:
        tokens = self.block(x).mT.contiguous()
        return self.informer(tokens + self.positions.to(tokens.dtype)).mean(1)


def prediction_head(width: int, outputs: int) -> nn.Module:
    """Equation 6: the enhanced prediction head, and with one output a class, the classifier."""
    hidden = 2 * width
    return nn.Sequential(
        nn.Linear(width, hidden), Dropout(0.2), nn.ReLU(), nn.Linear(hidden, outputs)
    )


class FlaCl(Classifier):
    def __init__(self, length: int, classes: int, size: Transformer) -> None:
        super().__init__(Encoder(length, size), prediction_head(size.width, classes))
        self.width = size.width
