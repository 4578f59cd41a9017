"""The hidden folder beside an output in which one run at a time makes it."""

import json
import os
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from errno import EDQUOT, ENOSPC
from pathlib import Path
from signal import SIGTERM
from threading import current_thread, main_thread

from filelock import FileLock, Timeout

from whatsig.errors import WhatsigError
from whatsig.stages.code import code_hash

SCRATCH = ".scratch"
"""The subfolder for what is worth resuming from, such as checkpoints."""
FULL, FULL_BYTES = "a disk is full", 2**16


@contextmanager
def locked(file: Path, wait: bool = False) -> Iterator[None]:
    """Hold a lock that dies with the process, and leave no file behind."""
    with FileLock(file).acquire(blocking=wait):
        try:
            yield
        finally:
            with suppress(OSError):  # On Windows it cannot go yet, and filelock removes it.
                file.unlink()


def work_folder(out: Path) -> Path:
    return out.with_name(f".{out.name}.partial") / "new"


@contextmanager
def workspace(out: Path, job: object) -> Iterator[Path]:
    """Keep other runs from `out`, and yield a folder to work in, which is removed afterwards.

    After an error or a kill, a folder with something in `SCRATCH` stays. A later run gets it back
    if it has the same code and the same `job`, which is JSON; any other run starts afresh.
    """
    out = out.resolve()
    folder, described = work_folder(out), json.dumps([job, code_hash()]).encode()
    marker = folder.with_name("job.json")

    def clear() -> None:
        marker.unlink(missing_ok=True)  # First, or a kill would leave half a job to resume.
        shutil.rmtree(folder.parent, ignore_errors=True)

    def resumable() -> bool:
        started = any(folder.glob(f"{SCRATCH}/*"))
        return started and marker.exists() and marker.read_bytes() == described

    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        with locked(out.with_name(f".{out.name}.lock")), _unwinding_on_sigterm():
            try:
                if not resumable():
                    clear()
                    (folder / SCRATCH).mkdir(parents=True)
                    marker.write_bytes(described)
                yield folder
            except BaseException as error:
                full = isinstance(error, Exception) and _is_full(out.parent, error)
                if not resumable():
                    clear()
                if full:
                    raise WhatsigError(f"{out}: {FULL}; make room, and run this again") from error
                raise
            clear()
    except Timeout:
        raise WhatsigError(f"{out}: another run is writing it") from None


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """Treat it as Ctrl-C, so that containers, workers and temporary files are cleared away."""
    if current_thread() is not main_thread() or signal.getsignal(SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(SIGTERM, lambda *_: sys.exit(128 + SIGTERM))
    try:
        yield
    finally:
        signal.signal(SIGTERM, signal.SIG_DFL)


def _is_full(place: Path, error: Exception) -> bool:
    """NumPy, PyTorch and safetensors each report a full disk in a way of their own."""
    phrases = (FULL, os.strerror(ENOSPC), os.strerror(EDQUOT))
    if any(phrase in f"{error} {error.__cause__}" for phrase in phrases):
        return True
    explained = isinstance(error, WhatsigError) and not isinstance(error.__cause__, OSError)
    return not explained and shutil.disk_usage(place).free < FULL_BYTES
