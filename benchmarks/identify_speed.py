"""Time `identify` beside the paper's EfficientNet-B0 (4 s, 256 bins), on one thread, in one run.

    python benchmarks/identify_speed.py

The signals are simulated. A decision includes each model's own front end, and whatsig's includes
its code check. Times are CPU time. EfficientNet's weights are random, which costs it nothing.
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import soxr
import torch

from whatsig import catalog
from whatsig.bundle import Bundle, Card
from whatsig.channel.conditions import TEST_CONDITIONS
from whatsig.channel.receiver import receive
from whatsig.datasets.audio import Style
from whatsig.datasets.store import Split
from whatsig.identify.classify import BUNDLED_MODEL, PAPER_RATE_HZ, Classifier, to_paper_rate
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


def cpu_seconds(rivals: Sequence[Callable[[], object]], repeats: int) -> np.ndarray:
    """Return each one's median time. They take turns, so that both meet the same machine."""

    def timed(work: Callable[[], object]) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN), time.thread_time()
        work()
        after = resource.getrusage(resource.RUSAGE_CHILDREN), time.thread_time()
        return sum(after[0][:2]) + after[1] - sum(before[0][:2]) - before[1]

    return np.median([list(map(timed, rivals)) for _ in range(repeats)], axis=0)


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

    whatsig = Path(sys.executable).with_name("whatsig")
    ours, theirs = Classifier(), Bundle(peer)
    deciders = (ours.decide, lambda window: theirs.run(to_paper_rate(window[None])))

    def identify(file: str) -> list[Callable[[], object]]:
        words = (whatsig, "identify", "--json", folder / file, "--model")
        return [command(*words, model) for model in (BUNDLED_MODEL, peer)]

    batches = [partial(lambda decide: list(map(decide, windows)), decide) for decide in deciders]
    rows = {
        "One 4 s decision": cpu_seconds(batches, 15) / len(windows),
        "`identify`: 8 s at 48 kHz, with start-up": cpu_seconds(identify("clip.wav"), 7),
        "`identify`: an hour at 8 kHz": cpu_seconds(identify("hour.wav"), 1),
    }
    print("| Work | whatsig | EfficientNet-B0 | Ratio |\n|---|--:|--:|--:|")
    for name, (mine, peers) in rows.items():
        print(f"| {name} | {1000 * mine:,.1f} ms | {1000 * peers:,.1f} ms | {peers / mine:.2f} |")
    for name, work in {
        "import numpy, onnxruntime": command(sys.executable, "-c", "import numpy, onnxruntime"),
        "whatsig --help": command(whatsig, "--help"),
    }.items():
        print(f"| `{name}` | {1000 * cpu_seconds([work], 7)[0]:,.1f} ms | | |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
