"""Every stage of dvc.yaml, and the commands that work on a project."""

import tempfile
from functools import partial
from pathlib import Path

from timings.bench import GROWTH, SIZES, STAGES, WHATSIG, Bench, growth
from timings.meter import Cost, measure


def run(bench: Bench) -> None:
    def promote(size: int) -> Cost:
        bench.output("modes.evaluate", size)
        words = ("promote", "whatsig-smoke-identifier", "--dry-run")
        return measure(WHATSIG, *words, cwd=bench.project(size))

    def once(*words: str) -> list[str]:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            if words[0] != "init":
                measure(WHATSIG, "init", folder)
            return growth(lambda _: measure(WHATSIG, *words, cwd=folder), [1])

    if bench.profile:
        stage, sizes = partial(bench.stage, profile=bench.profile), [1]
    else:
        stage, sizes = bench.stage, SIZES
    rows = {f"`{name}`": partial(growth, partial(stage, name), sizes) for name in STAGES}
    if not bench.profile:
        rows["`promote --dry-run`"] = partial(growth, promote)
        rows["`init`"] = partial(once, "init", "project")
        rows["`check`"] = partial(once, "check")
        rows["`submit --compile`"] = partial(once, "submit", "--compile", "dag.yaml")
    bench.table(("Stage or command", *GROWTH), rows)
