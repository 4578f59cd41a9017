"""AWN, the adaptive wavelet network: one learned lifting step and a channel gate."""

import torch
from torch import Tensor, nn

from whatsig.models.iq.parts import Dropout

WIDTH = 64


def _lifting_filter() -> nn.Module:
    return nn.Sequential(
        nn.ReflectionPad1d(2),
        nn.Conv1d(WIDTH, WIDTH, 3),
        nn.LeakyReLU(),
        nn.Conv1d(WIDTH, WIDTH, 3),
        nn.Tanh(),
    )


class Awn(nn.Module):
    def __init__(self, length: int, classes: int) -> None:
        super().__init__()
        self.pairs = length // 2
        self.stem = nn.Sequential()
        for inputs, kernel in (2, 7), (WIDTH, 5):
            conv = nn.Conv1d(inputs, WIDTH, kernel, padding=kernel // 2, bias=False)
            self.stem.extend([conv, nn.BatchNorm1d(WIDTH), nn.LeakyReLU()])
        self.update, self.predict = _lifting_filter(), _lifting_filter()
        self.gate = nn.Sequential(
            nn.Linear(2 * WIDTH, 32, bias=False),
            Dropout(0.5),
            nn.ReLU(),
            nn.Linear(32, 2 * WIDTH, bias=False),
            nn.Sigmoid(),
        )
        self.head = nn.Sequential(
            nn.Linear(2 * WIDTH, 320), nn.LeakyReLU(), nn.Linear(320, classes)
        )

    def decompose(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the stem's output, and its coarse and detail halves."""
        level = self.stem(x)
        even, odd = level[..., : 2 * self.pairs : 2], level[..., 1::2].contiguous()
        coarse = even + self.update(odd)
        return level, coarse, odd - self.predict(coarse)

    def classify(self, coarse: Tensor, detail: Tensor) -> tuple[Tensor, Tensor]:
        means = torch.cat([detail.mean(-1), coarse.mean(-1)], dim=1)
        embedding = means * self.gate(means)
        return self.head(embedding), embedding

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.classify(*self.decompose(x)[1:])
