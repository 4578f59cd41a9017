"""What a model was made from."""

import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from whatsig.stages.output import digest


def provenance(params: BaseModel, data: Path) -> dict[str, Any]:
    """Return a bundle's provenance: the data (a stage's output), the parameters and the code."""
    return {
        "data_hash": digest(data),
        "params": params.model_dump(mode="json"),
        "commit": _commit(),
        "whatsig": version("whatsig"),
    }


def _commit() -> str:
    """The working folder's commit, with "-dirty" after it if tracked files have changed."""
    if not shutil.which("git"):
        return "unknown"
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or "unknown"
