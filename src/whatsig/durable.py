"""Files that are whole after a kill, a full disk or a power cut."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def sync(file: Path) -> None:
    """Wait until a file's content is on the disk, whatever wrote or mapped it."""
    with file.open("r+b" if os.name == "nt" else "rb") as stream:
        os.fsync(stream.fileno())


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """Yield a path to write, which becomes `file` if the block ends without an error.

    It is the same path each time, so that kills leave no pile: only one process may be at it.
    """
    unfinished = file.with_name(f".partial-{file.name}")
    try:
        yield unfinished
        sync(unfinished)
        unfinished.replace(file)
    finally:
        unfinished.unlink(missing_ok=True)
