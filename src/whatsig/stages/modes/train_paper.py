"""Train one of the paper's networks, by its recipe."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from whatsig.bundle import Card
from whatsig.channel import paper
from whatsig.datasets import audio
from whatsig.datasets.audio import Style
from whatsig.datasets.store import Split
from whatsig.identify.classify import PAPER_RATE_HZ, to_paper_rate
from whatsig.models.spectrogram import SpectrogramNetwork
from whatsig.params.modes import PaperNetwork
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.stages.modes.augment import PAPER, rows_of
from whatsig.stages.modes.job import Job
from whatsig.training.export import export
from whatsig.training.loop import fit, logits_of
from whatsig.training.objective import CrossEntropy

COPIES = 6
"""An epoch has each window five times with fresh augmentations, and once without."""


def train(params: PaperNetwork, job: Job, bundle: Path) -> None:
    labels, length = job.corpus.metadata.classes, params.duration_s * AUDIO_RATE_HZ
    windows = [
        (recording, offset)
        for recording in audio.recordings(job.corpus, Split.TRAIN, [Style.RANDOM])
        for offset in range(0, len(audio.samples(job.corpus, recording)) - length + 1, length)
    ]
    examples = np.random.default_rng(job.seed).permutation(COPIES * len(windows))[: params.windows]

    def make_batch(
        indices: NDArray[np.int64], rng: np.random.Generator
    ) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        copies, positions = np.divmod(examples[indices], len(windows))
        chosen = [windows[position] for position in positions]
        clean = np.stack([audio.window(job.corpus, each, start, length) for each, start in chosen])
        x = paper.with_noise_class(clean, rng)
        x[copies > 0] = paper.augment(x[copies > 0], job.policy.paper, rng)
        return to_paper_rate(x), np.array([recording.label for recording, _ in chosen])

    rows = rows_of(job.sets, Split.VALIDATION, PAPER)
    held_out = to_paper_rate(job.sets["x"][rows, 0, :length].astype(np.float32))
    network = SpectrogramNetwork(params.network, len(labels), params.n_fft, params.pretrained)

    def validate() -> float:
        """Early stopping watches the validation loss."""
        logits = torch.from_numpy(logits_of(network, held_out, params.schedule.batch_size))
        return -torch.nn.functional.cross_entropy(logits, torch.tensor(job.sets["y"][rows])).item()

    history = fit(
        CrossEntropy(network),
        make_batch,
        examples=len(examples),
        validate=validate,
        schedule=params.schedule,
        seed=job.seed,
        checkpoint=job.checkpoint,
    )
    frontend = {"rate_hz": PAPER_RATE_HZ, "duration_s": params.duration_s}
    card = Card("spectrogram", labels, frontend, {**job.provenance, "steps": history.step})
    export(network, torch.from_numpy(held_out[:2]), card, bundle)
