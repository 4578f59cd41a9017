"""Training batches, which do not depend on who makes them, and their way to the device."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import joblib
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from whatsig.errors import WhatsigError
from whatsig.training import ranks

MOST_WORKERS = 16

MakeBatch = Callable[[NDArray[np.int64], np.random.Generator], Sequence[NDArray[Any]]]
"""Given the indices of some examples and a generator, return the objective's arguments."""


class Batches(Dataset[Sequence[NDArray[Any]]]):
    """Batch number `step` depends on the seed and the step alone, whoever computes it.

    Ranks take equal shares of a batch, so its size is rounded down to a multiple of their number.
    """

    def __init__(self, make: MakeBatch, examples: int, batch_size: int, seed: int) -> None:
        self.make, self.examples, self.seed = make, examples, seed
        self.rank, self.ranks = ranks.index(), ranks.count()
        self.batch_size = min(batch_size, examples) // self.ranks * self.ranks
        if not self.batch_size:
            raise WhatsigError(f"a batch is too small for {self.ranks} processes to share")
        self.per_epoch = examples // self.batch_size
        self._epoch, self._order = -1, np.arange(0)

    def __getitem__(self, step: int) -> Sequence[NDArray[Any]]:
        epoch, index = divmod(step, self.per_epoch)
        if epoch != self._epoch:
            self._order = np.random.default_rng([self.seed, 0, epoch]).permutation(self.examples)
            self._epoch = epoch
        chosen = self._order[index * self.batch_size : (index + 1) * self.batch_size]
        share = np.split(chosen, self.ranks)[self.rank]
        return self.make(share, np.random.default_rng([self.seed, 1, step, self.rank]))


class Feed:
    """The batches of some steps, on a device.

    For a GPU, workers make them ahead on the spare cores, and they are copied while it computes.
    """

    def __init__(
        self, batches: Batches, steps: range, workers: int | None, device: torch.device
    ) -> None:
        on_gpu = device.type == "cuda"
        if workers is None:
            cores = joblib.cpu_count() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
            workers = min(max(cores - 1, 1), MOST_WORKERS) if on_gpu else 0
        self.loader = DataLoader(
            batches, None, sampler=steps, num_workers=workers, pin_memory=on_gpu
        )
        self._device, self._since, self._waited = device, time.perf_counter(), 0.0

    def __iter__(self) -> Iterator[list[Tensor]]:
        asked = time.perf_counter()
        for batch in self.loader:
            moved = [part.to(self._device, non_blocking=True) for part in batch]
            self._waited += time.perf_counter() - asked
            yield moved
            asked = time.perf_counter()

    def waiting(self) -> float:
        """Return the share of the time since the last call that went on waiting for batches."""
        now = time.perf_counter()
        share, self._since, self._waited = self._waited / (now - self._since), now, 0.0
        return share
