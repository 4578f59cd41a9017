"""Worker processes that do not outlive the one that started them."""

import os
import threading
import time
from typing import Any

from joblib import Parallel


def processes(count: int = -1, **options: Any) -> Parallel:
    """Return a `joblib.Parallel`, by default on every core.

    After a kill, joblib's own workers keep their memory and the command's pipes for minutes.
    """
    return Parallel(count, initializer=_end_with, initargs=(os.getpid(),), **options)


def _end_with(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":  # On Windows a process's parent never changes.
        threading.Thread(target=watch, daemon=True).start()
