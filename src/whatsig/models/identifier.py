"""The identifier's learned part: from the features of `models.features` to scores."""

import torch
from torch import Tensor, nn


class Head(nn.Module):
    """One small network reads each view's features; a second joins what it found in all."""

    mean: Tensor
    scale: Tensor

    def __init__(self, sample: Tensor, classes: int, width: int, dropout: float) -> None:
        """`sample` is some features, (N, view, feature), from which their scale is taken."""
        super().__init__()
        _, views, features = sample.shape
        self.register_buffer("mean", sample.mean(0))
        self.register_buffer("scale", 1 / (sample.var(0).mean(0).sqrt() + 0.02))
        self.read = nn.Linear(features, width)
        self.view_bias = nn.Parameter(torch.zeros(views, width))
        self.digest = nn.Sequential(
            nn.GELU(), nn.Linear(width, width // 2), nn.GELU(), nn.Flatten()
        )
        self.join = nn.Sequential(nn.Dropout(dropout), nn.Linear(views * (width // 2), width))
        self.refine = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.norm = nn.LayerNorm(width)
        self.score = nn.Linear(width, classes)

    @torch.no_grad()
    def cool(self, temperature: float) -> None:
        """Divide all scores by a temperature, which calibrates them and keeps their order."""
        self.score.weight.div_(temperature)
        self.score.bias.div_(temperature)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        views = self.read((features.float() - self.mean) * self.scale) + self.view_bias
        joined = self.join(self.digest(views))
        embedding = self.norm(joined + self.refine(joined))
        return self.score(embedding), embedding
