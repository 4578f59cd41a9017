"""Time `identify` beside the paper's EfficientNet-B0 (4 s, 256 bins), on one thread, in one run.

    python benchmarks/identify_speed.py

Both models go through the same command and the same Python calls, on simulated signals. Times are
CPU time, as medians. EfficientNet's weights are random, which does not change its speed.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import soxr
import torch

from whatsig import catalog
from whatsig.bundle import Card
from whatsig.channel.conditions import TEST_CONDITIONS
from whatsig.channel.receiver import receive
from whatsig.datasets.audio import Style
from whatsig.datasets.store import Split
from whatsig.identify.classify import BUNDLED_MODEL, PAPER_RATE_HZ, Classifier
from whatsig.models.spectrogram import SpectrogramNetwork
from whatsig.recordings.wav import write_wav
from whatsig.sources.fldigi import corpus
from whatsig.training.export import export

MODES = ("bpsk31", "8psk500f", "olivia-16-500", "mfsk16", "mt63-1000l", "rtty", "cw")
"""One in seven needs its code checked, as in the whole catalogue."""


def signals() -> np.ndarray:
    """Return four windows of 4 s of each mode, under the hf condition."""
    windows = []
    for mode in map(catalog.mode, MODES):
        (audio,) = corpus.record(corpus.Session(mode, 0, [(Split.TEST, Style.PROSE, 16)]), seed=0)
        band = np.tile(1500 + mode.bandwidth_hz * np.array([-0.5, 0.5]), (4, 1))
        rng = np.random.default_rng(0)
        windows += list(receive(audio.reshape(4, -1), band, TEST_CONDITIONS["hf"], rng).audio)
    return np.stack(windows)


def cpu_seconds(work: Callable[[], object], repeats: int) -> float:
    def now() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.thread_time() + children.ru_utime + children.ru_stime

    times = []
    for _ in range(repeats):
        start = now()
        work()
        times.append(now() - start)
    return statistics.median(times)


def command(*words: object) -> Callable[[], object]:
    return partial(subprocess.run, list(map(str, words)), check=True, capture_output=True)


def main(folder: Path) -> None:
    peer = folder / "efficientnet"
    network = SpectrogramNetwork("efficientnet_b0", 98, 256, pretrained=False)
    card = Card("spectrogram", list(catalog.PAPER_IDS), {"duration_s": 4})
    export(network, torch.zeros(2, 4 * PAPER_RATE_HZ), card, peer)
    windows = signals()
    write_wav(folder / "clip.wav", soxr.resample(windows[:2].ravel(), 8000, 48000), 48000)
    write_wav(folder / "hour.wav", np.resize(windows, 3600 * 8000))

    def decide_all(classifier: Classifier) -> None:
        for window in windows:
            classifier.decide(window)

    whatsig = Path(sys.executable).with_name("whatsig")
    rows = {}
    for model in (BUNDLED_MODEL, peer):
        identify = partial(command, whatsig, "identify", "--json", "--model", model)
        times = {
            "one 4 s decision": cpu_seconds(partial(decide_all, Classifier(model)), 9)
            / len(windows),
            "8 s clip at 48 kHz, with start-up": cpu_seconds(identify(folder / "clip.wav"), 7),
            "an hour at 8 kHz": cpu_seconds(identify(folder / "hour.wav"), 1),
        }
        for name, seconds in times.items():
            rows.setdefault(name, []).append(seconds)
    print("| Work | whatsig | EfficientNet-B0 | Ratio |\n|---|--:|--:|--:|")
    for name, (ours, theirs) in rows.items():
        print(f"| {name} | {1000 * ours:,.1f} ms | {1000 * theirs:,.1f} ms | {theirs / ours:.2f} |")
    for name, work in {
        "import numpy, onnxruntime": command(sys.executable, "-c", "import numpy, onnxruntime"),
        "whatsig --help": command(whatsig, "--help"),
    }.items():
        print(f"| `{name}` | {1000 * cpu_seconds(work, 7):,.1f} ms | | |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
