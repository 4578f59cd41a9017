"""One round of self-training: a perceptron, its batches and its loss."""

import copy
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from whatsig.models.iq.invariant import FARTHEST, Scale, perceptron
from whatsig.training.objective import Objective
from whatsig.training.self_taught.table import Table
from whatsig.training.self_taught.whitening import whitening

JITTER = 0.5
"""Noise on the whitened statistics, in deviations of a class."""
TEMPERATURE = 0.7
"""Below 1, a pupil is surer than its teacher, which moves borders to where frames are few."""
NOISY_SHARE, LABELLED_SHARE = 0.55, 1 / 3
WHITENING_FRAMES, BATCH_FRAMES = 20_000, 4096
SHRINKAGE_LABELS, MOST_SHRINKAGE_WITH_GUESSES = 300, 0.1
"""The whitening's shrinkage is 1 with so many labels, and falls as they grow."""


class Examples:
    """Makes batches of statistics and each class's share in them.

    Labelled frames are drawn evenly over the classes. If there are `unlabelled` ones, they fill
    the rest of a batch, with a teacher's `guesses` for labels.
    """

    def __init__(self, labelled: Table, y: NDArray[Any], classes: int) -> None:
        self.labelled, self.y, self.certain = labelled, y, np.eye(classes, dtype=np.float32)
        self.chances = np.cumsum(1 / np.bincount(y)[y])
        self.unlabelled: Table | None = None
        self.guesses = self.certain[:0]

    def __call__(
        self, chosen: NDArray[np.int64], rng: np.random.Generator
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        count = round(len(chosen) * (LABELLED_SHARE if self.unlabelled else 1))
        known = np.searchsorted(self.chances, rng.random(count) * self.chances[-1])
        x, shares = self.labelled.noisier(known, NOISY_SHARE, rng), self.certain[self.y[known]]
        if not self.unlabelled:
            return x, shares
        guessed = chosen[count:] % len(self.guesses)
        x = np.concatenate([x, self.unlabelled.noisier(guessed, NOISY_SHARE, rng)])
        return x, np.concatenate([shares, self.guesses[guessed]])


class Pupil(Objective):
    """A perceptron on statistics that are whitened within the classes of its examples."""

    matrix: Tensor

    def __init__(self, examples: Examples, width: int, rng: np.random.Generator) -> None:
        super().__init__()
        drawn = rng.integers(max(1, len(examples.guesses)), size=WHITENING_FRAMES)
        x, shares = map(torch.tensor, examples(drawn, rng))
        self.scale = Scale(x)
        shrinkage = SHRINKAGE_LABELS / len(examples.y)
        if examples.unlabelled:
            shrinkage = min(
                shrinkage, max(MOST_SHRINKAGE_WITH_GUESSES, 1000 / len(examples.guesses))
            )
        self.register_buffer("matrix", whitening(self._scaled(x), shares, shrinkage)[0])
        self.head = perceptron(x.shape[1], width, shares.shape[1])

    def _scaled(self, x: Tensor) -> Tensor:
        scaled: Tensor = self.scale(x).clamp(-FARTHEST, FARTHEST)
        return scaled

    def forward(self, x: Tensor, shares: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):  # Whitening magnifies small differences.
            white = self._scaled(x) @ self.matrix
        logits = self.head(white + JITTER * torch.randn_like(white))
        return nn.functional.cross_entropy(logits.float(), shares)

    @torch.no_grad()
    def finished_head(self) -> nn.Sequential:
        """The perceptron, with the whitening folded into its first layer."""
        head = copy.deepcopy(self.head).eval()
        first = head.get_parameter("0.weight")
        first.copy_(first @ self.matrix.T)
        return head

    @torch.no_grad()
    def guess(self, statistics: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return each class's share in each frame, for the next pupil to learn from."""
        head, starts = self.finished_head(), range(0, len(statistics), BATCH_FRAMES)
        batches = (torch.tensor(statistics[start : start + BATCH_FRAMES]) for start in starts)
        shares = [(head(self._scaled(batch)) / TEMPERATURE).softmax(1) for batch in batches]
        return torch.cat(shares).numpy()
