"""Statistics worked out once and kept on disk, since a perceptron reads them far faster."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from tqdm import tqdm

from whatsig.channel.iq_views import Frames, noisy_view
from whatsig.models.iq.statistics import Statistics
from whatsig.training.loop import one_torch_thread
from whatsig.training.ranks import leads

BATCH_SAMPLES = 2**14
"""So many stay in a processor's cache."""
MOST_THREADS = 4
"""Python itself runs on only one at a time."""
FEWEST_FRAMES = 512
"""So many are measured however little time there is."""


def measure(statistics: Statistics, x: Frames) -> Tensor:
    """Each of torch's threads takes whole batches."""
    batches = torch.tensor(x).split(max(1, BATCH_SAMPLES // x.shape[2]))
    with one_torch_thread() as threads, ThreadPoolExecutor(min(threads, MOST_THREADS)) as pool:
        return torch.cat(list(pool.map(statistics, batches)))


@dataclass(frozen=True)
class Table:
    rows: NDArray[np.int64]
    """The frames of the data set that were measured."""
    views: NDArray[np.float32]
    """(frames, views, statistics). View 0 is the frame itself; the others have more noise."""

    def noisier(self, frames: NDArray[Any], share: float, rng: np.random.Generator) -> Frames:
        """One view of each of some frames, a share of them with added noise."""
        noisy = rng.random(len(frames)) < share
        return self.views[frames, noisy * rng.integers(1, self.views.shape[1], size=len(frames))]


@dataclass(frozen=True)
class Tabulator:
    x: Frames
    statistics: Statistics
    weakest_db: float
    folder: Path
    rng: np.random.Generator

    def __call__(self, rows: NDArray[np.int64], copies: int, stop: Callable[[], bool]) -> Table:
        """Measure frames and noisier copies of them, in the given order, until told to stop."""
        step, done = max(1, 16 * BATCH_SAMPLES // self.x.shape[2] // (1 + copies)), 0
        self.folder.mkdir(parents=True, exist_ok=True)
        bar = tqdm(
            desc="statistics", total=len(rows), unit=" frames", mininterval=5, disable=not leads()
        )
        with bar, tempfile.TemporaryFile(dir=self.folder) as file:
            while done < len(rows) and not (done * copies >= FEWEST_FRAMES and stop()):
                x = self.x[rows[done : done + step]]
                noisy = (noisy_view(x, self.weakest_db, self.rng) for _ in range(copies))
                views = np.stack([x, *noisy], 1).reshape(-1, *x.shape[1:])
                file.write(measure(self.statistics, views).numpy().data)
                done += len(x)
                bar.update(len(x))
            file.flush()
            values = np.asarray(np.memmap(file, np.float32, "r"))
        return Table(rows[:done], values.reshape(done, 1 + copies, -1))
