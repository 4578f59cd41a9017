"""Commands that are mostly start-up, beside Python importing what `identify` cannot do without."""

import sys
from functools import partial
from itertools import count

from timings.bench import WHATSIG, Bench, in_turns
from timings.inputs import clip
from timings.meter import measure

REPEATS = 5
# OpenBLAS's idle threads would slow the floor, and flatter whatsig, which starts none.
FLOOR = partial(
    measure, sys.executable, "-c", "import numpy, onnxruntime", OPENBLAS_NUM_THREADS="1"
)


def run(bench: Bench) -> None:
    def row(*words: str, **form: object) -> list[str]:
        seeds = count()  # Each turn has another mode.

        def ours():
            return measure(WHATSIG, *words, *([clip(bench, next(seeds), **form)] if form else []))

        (wall, cpu, peak), (floor, _, _) = in_turns([ours, FLOOR], REPEATS)
        times = [f"{1000 * seconds:.0f}" for seconds in (wall, floor)]
        return [*times, f"{wall / floor:.2f}", f"{1000 * cpu:.0f}", f"{peak:.0f}"]

    as_json = partial(row, "identify", "--json")
    rows = {
        "`identify`, 8 s of WAV at 48 kHz": partial(row, "identify", rate_hz=48000),
        "`identify --json`, the same": partial(as_json, rate_hz=48000),
        "`identify --json`, WAV at 8 kHz": partial(as_json, rate_hz=8000),
        "`identify --json`, FLAC": partial(as_json, suffix=".flac"),
        "`identify --json`, MP3": partial(as_json, suffix=".mp3"),
        "`--help`": partial(row, "--help"),
        "`modes`": partial(row, "modes"),
    }
    bench.table(("Command", "Wall, ms", "Floor, ms", "Ratio", "CPU, ms", "Memory, MB"), rows)
