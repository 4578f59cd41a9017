"""Run both tracks on data sets that are larger than the memory that they may use.

The cap is RLIMIT_DATA, which counts all that a process allocates but not the files that it maps:
the system can drop those pages whenever it needs to.
"""

from functools import partial
from pathlib import Path

import numpy as np

from timings.bench import STAGES, Bench, params
from whatsig.datasets.store import Split, allocate, open_dataset, write_dataset
from whatsig.stages.output import write_receipt

CAP_BYTES, DATA_BYTES = 2000 * 10**6, 2500 * 10**6
FRAME_LENGTH = 1024


def enlarge(source: Path, folder: Path) -> None:
    """Write a corpus with further training recordings, which are copies."""
    data = open_dataset(source)
    rows = np.flatnonzero(data["split"] == Split.TRAIN)
    parts = [np.arange(len(data)), *[rows] * (DATA_BYTES // data["x"][rows].nbytes + 1)]
    order = np.concatenate(parts)
    x = allocate(folder, "x", (len(order), *data["x"].shape[1:]), data["x"].dtype)
    for start in range(0, len(x), 1000):
        x[start : start + 1000] = data["x"][order[start : start + 1000]]
    columns = {name: column[order] for name, column in data.arrays.items() if name != "x"}
    columns["group"] += len(data) * np.repeat(range(len(parts)), list(map(len, parts)))
    write_dataset(folder, data.metadata, **columns)
    write_receipt(folder, {}, [])


def run(bench: Bench) -> None:
    content = params(1)
    modes, iq = content["smoke"]["modes"], content["smoke"]["iq"]
    brief = {"epochs": 1, "checks": 1, "minutes": 0.05, "batch_size": 32}
    network = {"network": "resnet18", "duration_s": 1, "n_fft": 64, "pretrained": False}
    modes["spectrogram"]["models"]["resnet18"] = network | {"schedule": brief}
    iq["ingest"]["source"] = {"kind": "file", "path": "frames.npz"}
    iq["augment"] |= {"test": 0.01}
    iq["pretrain"]["schedule"] = iq["finetune"]["schedule"] = brief
    capped = Bench(bench.folder / "capped", content=content, cap_bytes=CAP_BYTES)
    project = capped.project(1)

    def row(name: str) -> list[str]:
        corpus = project / "out/smoke/modes/ingest"
        if name.startswith("modes") and not corpus.exists():
            enlarge(bench.output("modes.ingest"), corpus)
        if name.startswith("iq") and not (project / "frames.npz").exists():
            data = open_dataset(bench.output("iq.ingest"))
            frames = np.tile(data["x"], FRAME_LENGTH // data["x"].shape[2])
            order = np.arange(DATA_BYTES // frames[0].nbytes) % len(frames)
            arrays = {"x": frames[order], "y": data["y"][order], "classes": data.metadata.classes}
            np.savez(project / "frames.npz", **arrays)
        return [f"{seconds:.0f}" for seconds in capped.stage(name)[:2]]

    rows = {f"`{name}`": partial(row, name) for name in STAGES if name != "modes.ingest"}
    title = f"{DATA_BYTES / 1e9:g} GB of data in {CAP_BYTES / 1e9:g} GB"
    bench.table((title, "Wall, s", "CPU, s"), rows)
