"""TCSSAMR's network: a convolutional embedding, a Transformer and attention pooling."""

import math

import torch
from torch import Tensor, nn

from whatsig.models.iq.parts import Classifier, Dropout, stride_for
from whatsig.params.iq import Transformer


class Block(nn.Module):
    """A pre-norm block whose attention adds a learned table of position biases."""

    def __init__(self, tokens: int, size: Transformer) -> None:
        super().__init__()
        width, self.heads = size.width, size.heads
        self.query_key_value = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 6 * width, bias=False)
        )
        self.table = nn.Parameter(torch.zeros(size.heads, tokens, tokens))
        self.merge = nn.Sequential(nn.Linear(2 * width, width), Dropout(size.dropout))
        self.feedforward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, size.feedforward),
            nn.GELU(),
            Dropout(size.dropout),
            nn.Linear(size.feedforward, width),
        )

    def forward(self, x: Tensor) -> Tensor:
        parts = self.query_key_value(x).unflatten(-1, (3, self.heads, -1))
        query, key, value = parts.permute(2, 0, 3, 1, 4).contiguous()
        scores = query @ key.mT / math.sqrt(query.shape[-1]) + self.table.to(query.dtype)
        x = x + self.merge((scores.softmax(-1) @ value).transpose(1, 2).flatten(2))
        return x + self.feedforward(x)


class Encoder(nn.Module):
    def __init__(self, length: int, size: Transformer) -> None:
        super().__init__()
        width, stride = size.width, stride_for(length, size.tokens)
        tokens = -(-length // stride)
        self.each_row = nn.Conv1d(1, width, 2 * stride + 1, stride, stride)
        layers: list[nn.Module] = [nn.ReLU(), Dropout(size.dropout / 2)]
        for inputs in (2 * width, width):
            layers += [nn.Conv1d(inputs, width, 3, padding=1), nn.ReLU(), Dropout(size.dropout / 2)]
        self.embed = nn.Sequential(*layers, Dropout(size.dropout))
        self.blocks = nn.Sequential(*(Block(tokens, size) for _ in range(size.layers)))
        self.pooling = nn.Sequential(
            nn.Linear(tokens, 16), nn.ReLU(), nn.Linear(16, tokens), nn.Sigmoid()
        )

    def forward(self, x: Tensor) -> Tensor:
        low, high = x.amin((1, 2), keepdim=True), x.amax((1, 2), keepdim=True)
        x = 2 * (x - low) / (high - low + 1e-6) - 1
        rows = torch.cat([self.each_row(x[:, :1]), self.each_row(x[:, 1:])], dim=1)
        tokens = self.blocks(self.embed(rows).mT.contiguous())
        return (self.pooling(tokens.mean(-1)).unsqueeze(-1) * tokens).sum(1)


class Tcssamr(Classifier):
    def __init__(self, length: int, classes: int, size: Transformer) -> None:
        head = nn.Sequential(
            nn.BatchNorm1d(size.width),
            nn.Linear(size.width, 32),
            nn.GELU(),
            Dropout(0.2),
            nn.Linear(32, classes),
        )
        super().__init__(Encoder(length, size), head)
        self.width = size.width
