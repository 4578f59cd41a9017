"""What a model of frames costs to keep and to run."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from whatsig.bundle import GRAPH_FILE, Bundle
from whatsig.identify.frames import unit_power

ROUNDS, ROUND_S = 5, 0.04


@dataclass(frozen=True)
class Cost:
    onnx_bytes: int
    latency_ms: float
    """CPU time for one frame alone, on one thread of ONNX Runtime."""


def measure_cost(bundle: Path) -> Cost:
    """The latency is the best of a few rounds, each longer than a tick of Windows' CPU clock."""
    model = Bundle(bundle, threads=1)
    shape = 1, 2, model.card.frontend["frame_length"]
    frame = unit_power(np.random.default_rng(0).standard_normal(shape, np.float32))
    seconds = []
    for _ in range(ROUNDS):
        started, runs = time.thread_time(), 0
        while (spent := time.thread_time() - started) < ROUND_S:
            model.run(frame)
            runs += 1
        seconds.append(spent / runs)
    return Cost((bundle / GRAPH_FILE).stat().st_size, float(f"{1e3 * min(seconds):.3g}"))
