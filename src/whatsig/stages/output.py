"""A stage's output folder, which appears whole or not at all."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from whatsig.durable import sync
from whatsig.errors import WhatsigError
from whatsig.stages.code import running_image
from whatsig.stages.workspace import SCRATCH as SCRATCH
from whatsig.stages.workspace import work_folder, workspace
from whatsig.training import ranks

RECEIPT = "stage.json"


def write_json(file: Path, value: object) -> None:
    file.write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")


def receipt(folder: Path) -> dict[str, Any]:
    """Return a finished stage's `params`, `inputs`, `files` and `digest`."""
    return json.loads((folder / RECEIPT).read_bytes())


def write_receipt(folder: Path, params: object, inputs: object) -> None:
    """Mark a folder as the finished output of a stage with these parameters and input digests."""
    names = [name for name in _files(folder) if name != RECEIPT and not _is_scratch(name)]
    content = {"files": names, "digest": _hash(folder, (folder / name for name in names))}
    write_json(folder / RECEIPT, {"params": params, "inputs": inputs, **running_image(), **content})
    for name in (*names, RECEIPT):
        sync(folder / name)


def digest(folder: Path) -> str:
    """Return the SHA-256 of the content of a finished stage's output, which must be all there."""
    try:
        written = receipt(folder)
        found, missing = str(written["digest"]), {*written.get("files", ())} - {*_files(folder)}
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise WhatsigError(f"{folder}: not the output of a finished stage") from error
    if missing:
        lost = min(map(repr, missing))
        raise WhatsigError(f"{folder}: {lost} is missing; fetch it, or run its stage again")
    return found


def content_digest(path: Path) -> str:
    """Return the SHA-256 of a file, or of the names and contents of a folder's files."""
    files = path.rglob("*") if path.is_dir() else [path]
    return _hash(path, (file for file in files if file.is_file() and file != path / RECEIPT))


def _hash(root: Path, files: Iterable[Path]) -> str:
    total = hashlib.sha256()
    for file in sorted(files):
        with file.open("rb") as stream:
            total.update(file.relative_to(root).as_posix().encode())
            total.update(hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()


def _files(folder: Path) -> list[str]:
    files = (file for file in folder.rglob("*") if file.is_symlink() or not file.is_dir())
    return sorted(file.relative_to(folder).as_posix() for file in files)


def _is_scratch(name: str) -> bool:
    return name.startswith(f"{SCRATCH}/")


def _require_replaceable(out: Path) -> None:
    """Only files that an earlier run wrote may be replaced."""
    written = set()
    with suppress(OSError, ValueError, KeyError, TypeError):
        written = {RECEIPT, *receipt(out)["files"]}
    if others := [out.name] if out.is_file() else sorted(set(_files(out)) - written):
        raise WhatsigError(f"{out}: {others[0]} is not an earlier output; choose another folder")
    if out.is_mount():
        raise WhatsigError(f"{out}: a mount point cannot be replaced; choose a folder inside it")


@contextmanager
def publish(out: Path, params: BaseModel, *inputs: Path) -> Iterator[Path]:
    """Yield a `workspace`, and make it `out`, less `SCRATCH`, if the block ends without an error.

    The job is the parameters and the inputs, which are earlier stages' outputs. Under torchrun
    all ranks get the same folder, which the leader prepares and publishes.
    """
    out = out.resolve()
    with _publishing(out, params, inputs) if ranks.leads() else nullcontext():
        ranks.meet()
        yield work_folder(out)
        ranks.meet()
    ranks.meet()


@contextmanager
def _publishing(out: Path, params: BaseModel, inputs: Sequence[Path]) -> Iterator[None]:
    _require_replaceable(out)
    job = {"params": params.model_dump(mode="json"), "inputs": [digest(path) for path in inputs]}
    with workspace(out, job) as folder:
        yield
        write_receipt(folder, **job)
        _require_replaceable(out)
        # Renaming is instant, and a kill while deleting would leave half of an earlier output.
        shutil.rmtree(folder.with_name("old"), ignore_errors=True)
        if out.exists():
            out.rename(folder.with_name("old"))
        (folder / SCRATCH).rename(folder.with_name("spent"))
        folder.rename(out)
