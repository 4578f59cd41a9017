"""The identifier's examples: what a sweep over a scene looks at, labelled by the truth."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from joblib import delayed
from numpy.lib import format as npy
from numpy.typing import NDArray
from tqdm import tqdm

from whatsig.bundle import open_session
from whatsig.catalog import NOISE, UNKNOWN
from whatsig.durable import replacing
from whatsig.identify.classify import EDGE_SCALE_HZ
from whatsig.identify.isolate import Candidate, Isolated, Passband, bin_of
from whatsig.identify.measure import Band
from whatsig.identify.sweep import is_astray, sweep
from whatsig.identify.views import segments
from whatsig.stages.modes.scenes import Scenes, Truth
from whatsig.workers import processes

SHARD = 1000
"""Examples that are drawn together, from one seed."""
MOST_FILES = 128
"""Each stays open while training, and macOS allows a process 256."""
LEFTOVER_SHARE = 0.25
"""How often a sweep goes on when it has found every signal. There is no end of leftovers."""
EDGE_ERROR = 0.04
"""How well a model places a signal's edges, as a share of its width."""

Records = NDArray[Any]
"""Examples, with the fields `features`, `y`, `edges`, `origin` and `cpu_s`."""


def extractor(graph: Path) -> Callable[[Isolated], NDArray[np.float16]]:
    """Return the function from a window to its features, computed just as a bundle will."""
    session = open_session(graph.read_bytes())
    return lambda window: session.run(None, {"input": segments(window)})[0][0].astype(np.float16)


def looks(
    audio: NDArray[np.float32], truths: Sequence[Truth], rng: np.random.Generator
) -> Iterator[tuple[Isolated, Truth | None]]:
    """Sweep a scene as a nearly perfect model would. Yield each look, and what it is at."""
    unfound = list(truths)

    def examine(
        passband: Passband, candidate: Candidate
    ) -> tuple[tuple[list[Isolated], Truth | None], Band | None]:
        windows = [passband.tune(candidate)]
        if not (truth := _meant(passband, candidate, unfound)):
            return (windows, None), None
        unfound.remove(truth)
        low, high = sorted(truth.band + rng.normal(0, EDGE_ERROR * np.ptp(truth.band) + 1, 2))
        if is_astray(candidate, (low, high)):
            windows.append(passband.tune(passband.around(low, high)))
        return (windows, truth), (low, high)

    for windows, truth in sweep(Passband.of(audio), examine):
        yield from ((window, truth) for window in windows)
        if not unfound and rng.random() > LEFTOVER_SHARE:
            return


def _meant(passband: Passband, candidate: Candidate, truths: Sequence[Truth]) -> Truth | None:
    """Return the signal under a candidate's anchor, or else the nearest with much of its power."""
    anchor, reach = candidate.anchor_hz, 0.6 * candidate.width_hz
    excess = np.maximum(passband.modulated - passband.floor, 0)
    excess[: bin_of(anchor - reach)] = excess[bin_of(anchor + reach) + 1 :] = 0
    claims = []
    for truth in truths:
        low, high = truth.band
        share = excess[bin_of(low - 8) : bin_of(high + 8) + 1].sum() / (excess.sum() + 1e-36)
        outside_hz = max(low - anchor, anchor - high, 0)
        claims.append((outside_hz < 10 or share > 0.25, -outside_hz, share))
    return truths[claims.index(max(claims))] if claims and max(claims)[0] else None


@dataclass(frozen=True)
class Pool:
    """A fixed number of examples, in files that outlive a crash and are never read whole."""

    files: list[Path]

    @classmethod
    def draw(cls, scenes: Scenes, graph: Path, count: int, seed: int, folder: Path) -> "Pool":
        """Draw the missing files on every core. Processes that share the folder share the work."""
        size = SHARD * math.ceil(count / SHARD / MOST_FILES)
        spans = {
            folder / f"examples-{start}.npy": range(start, min(start + size, count))
            for start in range(0, count, size)
        }
        missing = [
            delayed(_save)(scenes, graph, file, span, seed)
            for file, span in spans.items()
            if not file.exists()
        ]
        drawn = processes(return_as="generator_unordered")(missing)
        list(tqdm(drawn, "windows", len(missing), unit_scale=size, mininterval=5))
        return cls(list(spans))

    @cached_property
    def _parts(self) -> list[Records]:
        return [np.asarray(np.load(file, mmap_mode="r")) for file in self.files]

    def __reduce__(self) -> tuple[Any, ...]:
        """Reach a worker process as paths, not as a copy of the examples."""
        return Pool, (self.files,)

    def column(self, name: str) -> NDArray[Any]:
        return np.concatenate([part[name] for part in self._parts])

    def features(self, indices: NDArray[np.int64]) -> NDArray[np.float16]:
        places = (divmod(index, len(self._parts[0])) for index in indices.tolist())
        return np.stack([self._parts[part]["features"][row] for part, row in places])


def _save(scenes: Scenes, graph: Path, file: Path, span: range, seed: int) -> None:
    with FileLock(file.with_suffix(".lock")):
        if file.exists():
            return
        with replacing(file) as unfinished, unfinished.open("wb") as out:
            for start in span[::SHARD]:
                count = min(SHARD, span.stop - start)
                records = _records(scenes, graph, count, [seed, start // SHARD])
                if start == span.start:
                    header = npy.header_data_from_array_1_0(records) | {"shape": (len(span),)}
                    npy.write_array_header_1_0(out, header)
                out.write(records.tobytes())


def _records(scenes: Scenes, graph: Path, count: int, seed: Sequence[int]) -> Records:
    started, rng = time.thread_time(), np.random.default_rng(seed)
    labels, extract = list(scenes.weights), extractor(graph)
    # A corpus without the class `noise` has nothing else to call leftovers.
    nothing = labels.index(NOISE if NOISE in labels else UNKNOWN)
    seen = (look for audio, truths in scenes.draw(rng) for look in looks(audio, truths, rng))
    rows = []
    for window, truth in islice(seen, count):
        y, origin, edges = nothing, nothing, np.full(2, np.nan)
        if truth:
            y, origin = labels.index(truth.label), labels.index(truth.origin)
            edges = np.arcsinh((np.array(truth.band) - window.anchor_hz) / EDGE_SCALE_HZ)
        rows.append((extract(window), y, edges, origin, 0))
    fields = [("y", np.int64), ("edges", np.float32, 2), ("origin", np.int64), ("cpu_s", float)]
    records = np.array(rows, [("features", np.float16, len(rows[0][0])), *fields])
    records["cpu_s"] = (time.thread_time() - started) / count
    return records
