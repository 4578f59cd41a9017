"""What the spectrogram stage hands to the training of one model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whatsig.datasets.store import Dataset
from whatsig.stages.modes.augment import Policy


@dataclass(frozen=True)
class Job:
    corpus: Dataset
    """The clean recordings, from ingest."""
    sets: Dataset
    """The fixed validation and test windows, from augment."""
    policy: Policy
    seed: int
    checkpoint: Path
    """Its folder outlives a crash, and may hold other unfinished work."""
    provenance: dict[str, Any]
