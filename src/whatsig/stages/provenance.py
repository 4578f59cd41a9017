"""What a model was made from."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from pydantic import BaseModel

import whatsig
from whatsig.stages.code import code_hash, running_image
from whatsig.stages.output import digest


def provenance(params: BaseModel, data: Path) -> dict[str, Any]:
    """Return a bundle's provenance: the data (a stage's output), the parameters and the code."""
    return {
        "data_hash": digest(data),
        "params": params.model_dump(mode="json"),
        "commit": commit(),
        "code_hash": code_hash(),
        "whatsig": whatsig.__version__,
        **running_image(),
    }


def commit(folder: Path | None = None) -> str:
    """A folder's commit, with "-dirty" after it if tracked files have changed."""
    if not shutil.which("git"):
        return "unknown"
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    described = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return described.stdout.strip() or "unknown"
