"""Train one of the paper's networks, by its recipe."""

import time
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from whatsig.bundle import Card
from whatsig.channel import paper
from whatsig.datasets import audio
from whatsig.datasets.audio import Recording, Style
from whatsig.datasets.store import Dataset, Split
from whatsig.evaluation.modes import paper_classes
from whatsig.identify.classify import PAPER_RATE_HZ, to_paper_rate
from whatsig.models.scan import define_scan
from whatsig.models.spectrogram import SpectrogramNetwork
from whatsig.params.channel import PaperChannel
from whatsig.params.modes import PaperNetwork
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.stages.modes.augment import PAPER, paper_recordings, rows_of
from whatsig.stages.modes.job import Job
from whatsig.stages.output import content_digest
from whatsig.training.export import write_bundle
from whatsig.training.graphs import to_onnx
from whatsig.training.loop import choose_device, fit, logits_of
from whatsig.training.objective import CrossEntropy

COPIES = 6
"""An epoch has each window five times with fresh augmentations, and once without."""


@dataclass(frozen=True)
class Windows:
    """Makes a batch of training windows and their labels. Each window has `COPIES` numbers."""

    corpus: Dataset
    recordings: list[Recording]
    target: dict[int, int]
    """The network's output for each of the corpus's labels."""
    seconds: int
    channel: PaperChannel

    @cached_property
    def _firsts(self) -> NDArray[np.int64]:
        """The number of each recording's first window, and then the count of all."""
        return np.cumsum([0, *((r.stop - r.start) // self.seconds for r in self.recordings)])

    def __len__(self) -> int:
        return COPIES * int(self._firsts[-1])

    def __call__(
        self, numbers: NDArray[np.int64], rng: np.random.Generator
    ) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        copies, positions = np.divmod(numbers, self._firsts[-1])
        which, length = (
            self._firsts.searchsorted(positions, "right") - 1,
            self.seconds * AUDIO_RATE_HZ,
        )
        chosen = [self.recordings[index] for index in which]
        starts = (positions - self._firsts[which]) * length
        clean = [
            audio.window(self.corpus, *place, length) for place in zip(chosen, starts, strict=True)
        ]
        x = paper.with_noise_class(np.stack(clean), rng)
        x[copies > 0] = paper.augment(x[copies > 0], self.channel, rng)
        return to_paper_rate(x), np.array([self.target[each.label] for each in chosen])


def _batch(
    windows: Windows,
    numbers: NDArray[np.int64],
    indices: NDArray[np.int64],
    rng: np.random.Generator,
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    return windows(numbers[indices], rng)


def train(params: PaperNetwork, job: Job, bundle: Path) -> None:
    """It learns the paper's classes alone, whatever else the corpus has."""
    classes, labels = job.corpus.metadata.classes, paper_classes(job.corpus.metadata.classes)
    target = {classes.index(name): index for index, name in enumerate(labels)}
    recordings = paper_recordings(job.corpus, Split.TRAIN, Style.RANDOM)
    channel = paper.without(job.policy.paper, params.without)
    windows = Windows(job.corpus, recordings, target, params.duration_s, channel)
    examples = np.random.default_rng(job.seed).permutation(len(windows))[: params.windows]

    rows = rows_of(job.sets, Split.VALIDATION, PAPER)
    count = min(params.validation_windows or len(rows), len(rows))
    rows, size = rows[np.arange(count) * len(rows) // count], params.schedule.batch_size

    def held_out(some: NDArray[np.intp]) -> NDArray[np.float32]:
        length = params.duration_s * AUDIO_RATE_HZ
        return to_paper_rate(job.sets["x"][some, 0, :length].astype(np.float32))

    example = torch.from_numpy(held_out(rows[[0, -1]]))
    network = SpectrogramNetwork(
        params.network, len(labels), params.n_fft, params.pretrained, example.shape[1]
    )

    truth, accuracies = torch.tensor([target[label] for label in job.sets["y"][rows]]), []

    def validate() -> float:
        """Early stopping watches the validation loss."""
        batches = (held_out(rows[start : start + size]) for start in range(0, count, size))
        logits = torch.cat([torch.from_numpy(logits_of(network, each, size)) for each in batches])
        accuracies.append((logits.argmax(1) == truth).double().mean().item())
        return -torch.nn.functional.cross_entropy(logits, truth).item()

    started = time.process_time()
    history = fit(
        CrossEntropy(network),
        partial(_batch, windows, examples),
        examples=len(examples),
        validate=validate,
        schedule=params.schedule,
        seed=job.seed,
        checkpoint=job.checkpoint,
    )
    frontend = {"rate_hz": PAPER_RATE_HZ, "duration_s": params.duration_s}
    cpu_s = history.seconds if params.schedule.clock == "cpu" else time.process_time() - started
    checks = history.checks[len(history.checks) - len(accuracies) :]  # Those since any resumption.
    spent = {
        "steps": history.step,
        "cpu_s": round(cpu_s, 1),
        "device": choose_device(params.schedule).type,
        "validation_accuracy": [
            [round(check["seconds"]), round(accuracy, 4)]
            for check, accuracy in zip(checks, accuracies, strict=True)
        ],
    }
    if isinstance(params.pretrained, Path):
        spent["checkpoint_hash"] = content_digest(params.pretrained)
    card = Card("spectrogram", labels, frontend, {**job.provenance, **spent})
    write_bundle(define_scan(to_onnx(network, example)), card, bundle)
