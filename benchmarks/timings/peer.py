"""`identify` beside the paper's EfficientNet-B0 (4 s, 256 bins), in CPU time on one thread.

A decision includes each model's own front end, and whatsig's includes its code check.
EfficientNet's weights are random, which costs it nothing.
"""

import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from timings.bench import WHATSIG, Bench, in_turns
from timings.inputs import clip, held_out, wav
from timings.meter import measure
from whatsig.bundle import Bundle, Card
from whatsig.catalog import PAPER_IDS
from whatsig.channel.conditions import TEST_CONDITIONS
from whatsig.identify.classify import BUNDLED_MODEL, PAPER_RATE_HZ, Classifier, to_paper_rate
from whatsig.models.spectrogram import SpectrogramNetwork
from whatsig.training.export import export

WINDOWS = 98


def export_peer(folder: Path) -> None:
    network = SpectrogramNetwork("efficientnet_b0", len(PAPER_IDS), 256, pretrained=False)
    card = Card("spectrogram", list(PAPER_IDS), {"duration_s": 4})
    export(network, torch.zeros(2, 4 * PAPER_RATE_HZ), card, folder)


def run(bench: Bench) -> None:
    peer = cache(partial(bench.file, "efficientnet", export_peer))

    def cells(ours: float, theirs: float, places: int) -> list[str]:
        return [f"{1000 * each:,.{places}f} ms" for each in (ours, theirs)] + [
            f"{ours / theirs:.2f}"
        ]

    def decisions(condition: str) -> list[str]:
        held, theirs = held_out(bench), Bundle(peer())
        modes = np.resize([mode for mode in held.modes if mode in PAPER_IDS], WINDOWS)
        windows = held.send(modes, 4, TEST_CONDITIONS[condition], np.random.default_rng(0)).audio

        def timed(decide) -> float:
            started = time.thread_time()
            list(map(decide, windows))
            return (time.thread_time() - started) / WINDOWS

        deciders = Classifier().decide, lambda window: theirs.run(to_paper_rate(window[None]))
        with threadpool_limits(1):
            return cells(*in_turns([partial(timed, each) for each in deciders], 3), places=2)

    def command(file: Path, repeats: int) -> list[str]:
        words = (WHATSIG, "identify", "--json", file, "--model")
        rivals = [partial(measure, *words, model) for model in (BUNDLED_MODEL, peer())]
        return cells(*in_turns(rivals, repeats)[:, 1], places=0)

    rows = {f"A 4 s decision, `{name}`": partial(decisions, name) for name in TEST_CONDITIONS}
    rows["The command, on 8 s at 48 kHz"] = lambda: command(clip(bench, 0), 5)
    rows["The command, on an hour of `hf` at 8 kHz"] = lambda: command(wav(bench, 3600), 1)
    bench.table(("Work", "whatsig", "EfficientNet-B0", "Share"), rows)
