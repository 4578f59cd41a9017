"""spectrogram: train the audio models, the paper's networks and the identifier alike."""

from pathlib import Path

import torch

from whatsig.bundle import CARD_FILE
from whatsig.datasets.store import open_dataset
from whatsig.params.identifier import Identifier
from whatsig.params.modes import Spectrogram
from whatsig.stages.modes import train_identifier
from whatsig.stages.modes.augment import POLICY_FILE, Policy
from whatsig.stages.modes.job import Job
from whatsig.stages.output import SCRATCH, digest, publish
from whatsig.stages.provenance import provenance


def run(params: Spectrogram, corpus: Path, augmented: Path, *, out: Path) -> None:
    """Write one bundle a model, in a folder of its name."""
    policy = Policy.model_validate_json((augmented / POLICY_FILE).read_bytes())
    with publish(out, params, corpus, augmented) as folder:
        for name, model in params.models.items():
            if (folder / name / CARD_FILE).exists():
                continue
            origin = {**provenance(model, corpus), "seed": params.seed}
            job = Job(
                corpus=open_dataset(corpus),
                sets=open_dataset(augmented),
                policy=policy,
                seed=params.seed,
                checkpoint=folder / SCRATCH / name / f"{name}.pt",
                provenance={**origin, "augment_hash": digest(augmented)},
            )
            torch.manual_seed(params.seed)
            if isinstance(model, Identifier):
                train_identifier.train(model, job, folder / name)
            else:
                from whatsig.stages.modes import train_paper  # timm takes seconds to import.

                train_paper.train(model, job, folder / name)
