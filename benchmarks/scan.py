"""Time a scan of the amateur-modes paper's capture beside one plain FFT pass over it.

    python benchmarks/scan.py [SECONDS]

The capture is simulated: 75 s of 8-bit I/Q at 1 MHz, with fldigi's signal on USB 200 kHz up, from
the paper's HackRF with its DC spike and image. Both sides read the same file and make floats of it.
The plain pass then only transforms it, in single precision and in frames that do not overlap:
of 4096 samples, where NumPy is at its fastest, and of the scan's own 16384. The scan is all of
`identify_recording`, naming included. Times are CPU time on one thread.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from timings.inputs import write_capture

from whatsig import catalog
from whatsig.datasets.audio import Style
from whatsig.datasets.store import Split
from whatsig.identify.classify import Classifier
from whatsig.recordings.recording import open_recording
from whatsig.sources.fldigi import corpus
from whatsig.wideband.files import identify_recording

MODES = ("bpsk31", "olivia-8-250", "mt63-2000l")
FRAMES = (4096, 16384)
REPEATS = 5


def record(file: Path, mode: str, seconds: int) -> None:
    session = corpus.Session(catalog.mode(mode), 0, [(Split.TEST, Style.PROSE, seconds)])
    (audio,) = corpus.record(session, seed=0)
    write_capture(file, audio)


def plain_pass(file: Path, frame: int) -> None:
    for chunk in open_recording(file).iq.chunks():
        # With a `norm`, NumPy keeps to single precision, which is several times faster.
        np.fft.fft(chunk[: len(chunk) // frame * frame].reshape(-1, frame), norm="ortho")


def cpu_ms(work: Callable[[], object]) -> float:
    start = time.thread_time()
    work()
    return 1000 * (time.thread_time() - start)


def main(folder: Path, seconds: int) -> None:
    file = folder / "capture_1000k.cu8"
    scan = partial(identify_recording, file, Classifier())
    rivals = [scan, *(partial(plain_pass, file, frame) for frame in FRAMES)]
    print("| Sent | Found | At | Scan | FFT, 4096 | Ratio | FFT, 16384 | Ratio |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for mode in MODES:
        record(file, mode, seconds)
        signals = scan()
        # They take turns, so that all meet the same machine.
        ours, *plains = np.median([list(map(cpu_ms, rivals)) for _ in range(REPEATS)], axis=0)
        found = ", ".join(signal.mode for signal in signals)
        at = ", ".join(f"{signal.center_hz:,.0f} Hz" for signal in signals)
        others = " | ".join(f"{plain:.0f} ms | {ours / plain:.2f}" for plain in plains)
        print(f"| {mode} | {found} | {at} | {ours:.0f} ms | {others} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), int(sys.argv[1]) if sys.argv[1:] else 75)
