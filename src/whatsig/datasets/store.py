"""The one data-set format: a folder of memory-mapped arrays and versioned metadata.

`dataset.json` holds a `Metadata`. Each array is `NAME.npy` and has one row per frame:

    x      (N, C, L)  samples: C is 1 for audio, 2 for I and Q
    y      (N,)       index into `classes`, or -1 if unlabelled
    group  (N,)       the recording that the frame came from; a group never straddles a split
    split  (N,)       a `Split`, where the splits are fixed

Any other per-frame column may stand beside them, such as `snr_db`.
"""

import math
import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from errno import ENOSPC
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from pydantic import BaseModel, JsonValue, ValidationError

from whatsig.errors import WhatsigError, first_fault

UNLABELLED = -1
METADATA_FILE = "dataset.json"


class Split(IntEnum):
    TRAIN = 0
    VALIDATION = 1
    TEST = 2


class Metadata(BaseModel):
    format_version: Literal[1] = 1
    classes: list[str]
    origin: Literal["simulated", "off-air", "unstated"]
    sample_rate_hz: float | None = None
    notes: dict[str, JsonValue] = {}
    """Whatever the source wants to remember, such as what each group is."""


@dataclass(frozen=True)
class Dataset:
    """An opened data set. `dataset["x"]` is a read-only memory map."""

    folder: Path
    metadata: Metadata
    arrays: Mapping[str, NDArray[Any]]

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.arrays[name]

    def __len__(self) -> int:
        return len(self["y"])

    def __reduce__(self) -> tuple[Any, ...]:
        """Reach a worker process as a path, not as a copy of the samples."""
        return open_dataset, (self.folder,)


def allocate(folder: Path, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Create an array on disk, to be filled piece by piece before `write_dataset` is called.

    Its room is taken now, since writing to a memory map on a full disk kills the process.
    """
    folder.mkdir(parents=True, exist_ok=True)
    file, size = folder / f"{name}.npy", math.prod(shape) * np.dtype(dtype).itemsize
    file.unlink(missing_ok=True)
    if size > shutil.disk_usage(folder).free:
        raise OSError(ENOSPC, os.strerror(ENOSPC), str(file))
    array: NDArray[Any] = np.lib.format.open_memmap(file, "w+", dtype, shape)
    if sys.platform == "linux":  # Windows has no holes in files, and macOS no such call.
        with file.open("r+b") as stream:
            os.posix_fallocate(stream.fileno(), 0, file.stat().st_size)
    return array


def write_dataset(folder: Path, metadata: Metadata, **arrays: ArrayLike) -> Dataset:
    """Save the arrays beside any allocated ones, then the metadata, which marks the set whole."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array, allow_pickle=False)
    (folder / METADATA_FILE).write_text(metadata.model_dump_json(indent=1), encoding="utf-8")
    return open_dataset(folder)


def open_dataset(folder: Path) -> Dataset:
    """Open a data set without reading its samples and without running anything from it."""
    try:
        metadata = Metadata.model_validate_json((folder / METADATA_FILE).read_bytes())
        files = sorted(folder.glob("[!.]*.npy"))  # A copy by macOS adds files named ._NAME.
        arrays = {file.stem: np.lib.format.open_memmap(file, "r") for file in files}
    except ValidationError as error:
        raise WhatsigError(f"{folder / METADATA_FILE}: {first_fault(error)}") from error
    except (OSError, ValueError, EOFError) as error:
        raise WhatsigError(f"{folder}: not a whole data set: {error}") from error
    if missing := {"x", "y", "group"} - arrays.keys():
        raise WhatsigError(f"{folder}: not a whole data set: {min(missing)}.npy is missing")
    if len({array.shape[:1] for array in arrays.values()}) > 1:
        raise WhatsigError(f"{folder}: its arrays differ in their number of rows")
    return Dataset(folder, metadata, arrays)
