"""Name the signals in many recordings, on every core."""

import os
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, suppress
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from whatsig.errors import WhatsigError
from whatsig.identify.classify import Classifier
from whatsig.identify.signal import Signal
from whatsig.recordings.recording import Hints, Recording, open_recording
from whatsig.wideband.files import identify_recording

START_S = 0.6
"""What it takes to start and warm up workers. Until they would save more, there are none."""
TIMED_S = 0.2
"""Less work than this is mostly first calls, and says little of the pace."""
QUICKEST_PACE = 1e-8
"""Seconds for a byte, as assumed until then."""
FILE_BYTES = 2**18
"""Any file costs as much as so many more bytes."""
STREAMS = ("/dev/stdin", "/dev/fd/", "/proc/self/")
"""Names that mean something else in another process."""

File = str | PathLike[str]
Outcome = tuple[Recording, list[Signal]] | WhatsigError


def identify_recordings(
    files: Sequence[File],
    classifier: Classifier | None = None,
    among: Sequence[str] = (),
    hints: Hints | None = None,
    tune_hz: float | None = None,
    jobs: int | None = None,
) -> Iterator[Outcome]:
    """Yield, in order, each file's recording and signals, or else its error.

    At most `jobs` files are read at once; by default, one for each core. The other arguments are
    those of `identify_recording`.
    """
    work = partial(_identify, classifier or Classifier(), among, hints, tune_hz)
    alone = jobs == 1 or any(os.fspath(file).startswith(STREAMS) for file in files)
    sizes = np.array([_size(file) for file in files])
    left, largest = sizes[::-1].cumsum()[::-1], np.maximum.accumulate(sizes[::-1])[::-1]
    spared = np.minimum(left - largest, left / 2)  # from this process, by two workers
    pace, spent = QUICKEST_PACE, 0.0
    for index, file in enumerate(files):
        if not alone and pace * spared[index] > START_S:
            yield from _in_workers(work, files[index:], jobs)
            return
        started = time.process_time()
        outcome = work(file)
        spent += time.process_time() - started
        if spent > TIMED_S:
            pace = spent / (left[0] - left[index] + sizes[index])
        yield outcome


def _size(file: File) -> int:
    with suppress(OSError, ValueError):
        return FILE_BYTES + Path(file).stat().st_size
    return FILE_BYTES


def _identify(
    classifier: Classifier,
    among: Sequence[str],
    hints: Hints | None,
    tune_hz: float | None,
    file: File,
) -> Outcome:
    try:
        recording = open_recording(file, hints)
        return recording, identify_recording(recording, classifier, among, tune_hz=tune_hz)
    except WhatsigError as error:
        return error


def _in_workers(
    work: Callable[[File], Outcome], files: Sequence[File], jobs: int | None
) -> Iterator[Outcome]:
    from concurrent.futures import BrokenExecutor

    from joblib import cpu_count, delayed

    from whatsig.workers import processes

    folder = Path.cwd()

    def work_here(file: File) -> Outcome:
        with chdir(folder):  # joblib keeps its workers for the next call.
            return work(file)

    # A caller may stop early, as on Ctrl-C, and joblib would advise on that.
    warnings.filterwarnings("ignore", r"\d+ tasks ", UserWarning, "joblib")
    workers = processes(min(jobs or cpu_count(), len(files)), return_as="generator")
    try:
        yield from workers(map(delayed(work_here), files))
    except BrokenExecutor as error:
        raise WhatsigError("a worker was killed, perhaps for memory; try fewer --jobs") from error
