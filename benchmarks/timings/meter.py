"""Measure one command.

A process inherits its parent's peak memory, so this file also runs as a small parent.
"""

import os
import resource
import subprocess
import sys
import time
from typing import NamedTuple

CLEARED = ("MALLOC_", "OMP_NUM_", "OPENBLAS_", "MLFLOW_TRACKING", "PYTHONDONTWRITEBYTECODE")
"""Commands run as in a user's shell, without what `make` sets."""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    """Of the command and its children."""
    peak_mb: float
    """The resident memory of its largest process, with the pages of files that it has mapped."""


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith(CLEARED)}


def measure(*words: object, cwd=None, stdin=os.devnull, cap_bytes=-1, **variables: str) -> Cost:
    """Run a command, which must succeed. `cap_bytes` limits all memory but that of mapped files."""
    command = [sys.executable, "-IS", __file__, *map(str, (cap_bytes, stdin, *words))]
    done = subprocess.run(command, cwd=cwd, env=environment() | variables, capture_output=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{done.stderr.decode()[-2000:]}")
    return Cost(*map(float, done.stdout.split()))


def _parent(cap_bytes: str, stdin: str, *words: str) -> int:
    resource.setrlimit(resource.RLIMIT_DATA, (int(cap_bytes),) * 2)
    source, started = os.open(stdin, os.O_RDONLY), time.perf_counter()
    status = subprocess.call(words, stdin=source, stdout=subprocess.DEVNULL)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
    return status


if __name__ == "__main__":
    sys.exit(_parent(*sys.argv[1:]))
