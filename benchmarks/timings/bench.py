"""What the parts share: a pipeline project at two sizes, and the tables."""

import re
import shlex
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ruamel.yaml import YAML

from timings.meter import Cost, measure
from whatsig.catalog import NOISE, PAPER_IDS

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/speed.md"
WHATSIG = Path(sys.executable).with_name("whatsig")
SIZES = (1, 10)
OFF_AIR = "data/off-air"
MODES = [*(name for name in PAPER_IDS[3::8] if name != NOISE), NOISE]
"""Every eighth of the paper's classes, so that the families have about their shares."""
STAGES = {
    words[2]: words[1:]
    for stage in YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"].values()
    for words in [shlex.split(stage["cmd"].replace("${off_air}", OFF_AIR))]
}


def params(size: int) -> dict:
    """Return params.yaml, with so many times the data in its `smoke` profile."""
    file = YAML(typ="safe").load(ROOT / "params.yaml") | {"profile": "smoke"}
    modes, iq = file["smoke"]["modes"], file["smoke"]["iq"]
    seconds = {"train_s": 8 * size, "validation_s": 5 * size, "test_s": 16 * size}
    modes["ingest"] = {"seed": size, "modes": MODES, "paper": seconds}
    modes["augment"] |= dict.fromkeys(("test_windows", "validation_windows", "sweep_windows"), size)
    modes["spectrogram"]["models"]["identifier"]["windows"] = 500 * size
    iq["ingest"]["source"] |= {"seed": size, "frames": 20 * size}
    iq["finetune"]["schedule"]["epochs"] = 2
    return file


@dataclass(frozen=True, eq=False)
class Bench:
    folder: Path
    only: str = ""
    corpus: Path | None = None
    profile: str | None = None
    write: bool = False
    content: dict | None = None
    """Of params.yaml, instead of `params`."""
    cap_bytes: int = -1

    def project(self, size: int) -> Path:
        """Return the project's folder for a size."""
        (folder := self.folder / f"project-{size}").mkdir(parents=True, exist_ok=True)
        (folder / OFF_AIR).mkdir(parents=True, exist_ok=True)
        YAML(typ="safe").dump(self.content or params(size), folder / "params.yaml")
        return folder

    def stage(self, name: str, size: int = 1, profile: str = "smoke") -> Cost:
        """Run a stage as dvc.yaml does, after any that it needs and that have not run."""
        for earlier in STAGES:
            if f"out/${{profile}}/{earlier.replace('.', '/')}" in STAGES[name] and earlier != name:
                self.output(earlier, size, profile)
        words = [word.replace("${profile}", profile) for word in STAGES[name]]
        options = {"cwd": self.project(size), "cap_bytes": self.cap_bytes}
        return measure(WHATSIG, *words, "--profile", profile, **options)

    def output(self, name: str, size: int = 1, profile: str = "smoke") -> Path:
        folder = self.project(size) / "out" / profile / name.replace(".", "/")
        if not folder.exists():
            self.stage(name, size, profile)
        return folder

    def file(self, name: str, make: Callable[[Path], object]) -> Path:
        """Return an input, which is made only once."""
        (self.folder / "inputs").mkdir(parents=True, exist_ok=True)
        if not (file := self.folder / "inputs" / name).exists():
            make(file)
        return file

    def table(self, headers: Sequence[str], rows: dict[str, Callable[[], Iterable[str]]]) -> None:
        """Measure and print the rows that were asked for."""
        for number, name in enumerate(name for name in rows if self.only in name):
            if not number:
                print(f"| {' | '.join(headers)} |\n|---|{'--:|' * (len(headers) - 1)}")
            print(line := f"| {name} | {' | '.join(rows[name]())} |", flush=True)
            if self.write:
                _rewrite(headers[0], name, line)


def _rewrite(title: str, name: str, line: str) -> None:
    """Replace a row of the page's table that has this title."""
    row = rf"(\| {re.escape(title)} \|.*\n(?:\|.*\n)*?)\| {re.escape(name)} \|.*"
    text, found = re.subn(row, lambda match: match[1] + line, PAGE.read_text("utf-8"))
    if not found:
        sys.exit(f"{PAGE} has no such row; add it")
    PAGE.write_text(text, "utf-8")


GROWTH = ("Wall, s", "CPU, s", "Growth", "Memory, MB", "Growth")


def growth(work: Callable[[int], Cost], sizes: Sequence[int] = SIZES) -> list[str]:
    """Return the cells under `GROWTH`: each figure at both sizes, and their ratio."""
    wall, cpu, peak = zip(*map(work, sizes), strict=True)

    def both(values: Sequence[float], places: int) -> str:
        return " / ".join(f"{value:.{places}f}" for value in values)

    def ratio(values: Sequence[float]) -> str:
        return f"{values[1] / values[0]:.2f}" if values[1:] else ""

    return [both(wall, 1), both(cpu, 2), ratio(cpu), both(peak, 0), ratio(peak)]


def in_turns(rivals: Sequence[Callable[[], object]], repeats: int) -> np.ndarray:
    """Return the median of each one's figures. They take turns, so all meet the same machine."""
    return np.median([[work() for work in rivals] for _ in range(repeats)], axis=0)
