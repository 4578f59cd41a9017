"""Time every command, both APIs and every stage, and print the tables of docs/speed.md.

    python benchmarks/speed.py [PART...] [--only TEXT] [--write]

It makes its own inputs, which are simulated. It needs Linux, fldigi and the `train` extra.
"""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from timings.bench import Bench

PARTS = ("start", "peer", "commands", "stages")
ON_REQUEST = ("batches", "memory")
"""The last writes about 10 GB."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    choices = ", ".join(PARTS + ON_REQUEST)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{choices}; four if none")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="the rows with this in their name"
    )
    parser.add_argument("--work", type=Path, help="a folder that keeps the inputs for the next run")
    parser.add_argument(
        "--corpus", type=Path, help="an output of modes.ingest to take signals from"
    )
    parser.add_argument("--profile", help="time the stages in this profile, and not at two sizes")
    parser.add_argument("--write", action="store_true", help="put the rows into docs/speed.md")
    options = parser.parse_args()
    if unknown := set(options.parts) - {*PARTS, *ON_REQUEST}:
        parser.error(f"no part {min(unknown)}; there are {choices}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.work or Path(scratch)).resolve()
        bench = Bench(folder, options.only, options.corpus, options.profile, options.write)
        for part in options.parts or PARTS:
            import_module(f"timings.{part}").run(bench)
            print(flush=True)


if __name__ == "__main__":
    main()
