"""Accuracy against the share of labels, through `whatsig learn`.

    python benchmarks/iq_labels.py WORK reference.pkl --labels 0.002 0.01 --seeds 0 1 2
    python benchmarks/iq_labels.py WORK reference.pkl --methods invariant-scratch

Finished runs stay in WORK. The table, and WORK/labels.png, show all of them.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

RUN_FILE = "benchmark.json"


def run(data: Path, method: str, labels: float, seed: int, minutes: float, out: Path) -> None:
    options = {"out": out, "method": method, "labels": labels, "seed": seed, "minutes": minutes}
    command = [sys.executable, "-m", "whatsig", "learn", str(data)]
    before, started = sum(os.times()[2:4]), time.monotonic()
    subprocess.run(command + [f"--{name}={value}" for name, value in options.items()], check=True)
    times = {"cpu_s": sum(os.times()[2:4]) - before, "wall_s": time.monotonic() - started}
    scores = json.loads((out / "metrics.json").read_bytes())["methods"][method]
    facts = {"title": scores["title"], "labels": labels, "accuracy": 100 * scores["accuracy"]}
    (out / RUN_FILE).write_text(json.dumps(facts | times))


def report(work: Path) -> None:
    cells, lines = defaultdict(list), defaultdict(list)
    for file in sorted(work.glob(f"*/{RUN_FILE}")):
        facts = json.loads(file.read_bytes())
        cells[facts["title"], facts["labels"]].append(facts)
    print("| Method | Labels (%) | Accuracy (%), by seed | Mean | Most CPU (s) | Most wall (s) |")
    print("|---|--:|---|--:|--:|--:|")
    for (title, labels), runs in sorted(cells.items()):
        each = [facts["accuracy"] for facts in runs]
        cpu_s, wall_s = (max(facts[name] for facts in runs) for name in ("cpu_s", "wall_s"))
        row = [title, f"{100 * labels:g}", ", ".join(f"{one:.1f}" for one in each)]
        print("|", " | ".join([*row, f"{np.mean(each):.1f}", f"{cpu_s:.0f}", f"{wall_s:.0f}"]), "|")
        lines[title].append((100 * labels, np.mean(each)))
    figure = Figure(figsize=(6.5, 4), layout="constrained")
    axes = figure.subplots()
    for title, points in lines.items():
        axes.semilogx(*zip(*points, strict=True), marker="o", label=title)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{share:g}"))
    axes.set(xlabel="Share of the labels (%)", ylabel="Accuracy, all SNRs (%)")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(work / "labels.png", dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--methods", nargs="*", default=["invariant"])
    parser.add_argument("--labels", nargs="+", type=float, default=[0.0005, 0.002, 0.01, 0.1])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--minutes", type=float, default=10, help="give another its own WORK")
    args = parser.parse_args()
    for method, labels, seed in product(args.methods, args.labels, args.seeds):
        out = args.work / f"{method}-{labels}-seed{seed}"
        if not out.exists():
            run(args.data, method, labels, seed, args.minutes, out)
    report(args.work)


if __name__ == "__main__":
    main()
