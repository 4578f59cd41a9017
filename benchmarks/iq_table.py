"""Train the default method and those of FLA-CL's Table 1 on one CPU budget.

    OMP_NUM_THREADS=1 python benchmarks/iq_table.py WORK reference.pkl   # a data set on disk
    OMP_NUM_THREADS=1 python benchmarks/iq_table.py WORK                 # simulated transmitters

Each run has a folder of its own under WORK, so the script can be stopped and started again,
and several copies of it can share the work. `iq_table_report.py` scores the runs.
"""

import argparse
from itertools import product
from pathlib import Path

from filelock import FileLock, Timeout

from whatsig.params import iq, iq_sources
from whatsig.params.base import Schedule
from whatsig.stages.iq import augment, finetune, ingest, pretrain
from whatsig.training.methods import METHODS

SCHEDULE = Schedule(
    epochs=1000, batch_size=64, learning_rate=1e-3, weight_decay=0.01, warmup=0.03, checks=4
)


def train(method: str, seed: int, minutes: float, data: Path, folder: Path) -> None:
    first = iq.Pretrain(
        methods=(method,),
        seeds=(seed,),
        sizes=iq.Sizes(flacl=iq.NARROW, tcssamr=iq.NARROW),
        schedule=SCHEDULE.model_copy(update={"minutes": minutes / 2}),
        validation_frames=512,
    )
    second = iq.Finetune(schedule=SCHEDULE, run_minutes=minutes, validation_frames=2000)
    if not (folder / "pretrain").exists():
        pretrain.run(first, data, out=folder / "pretrain")
    if not (folder / "finetune").exists():
        finetune.run(second, data, folder / "pretrain", out=folder / "finetune")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("file", type=Path, nargs="?")
    parser.add_argument("--minutes", type=float, default=3, help="of CPU time for each run")
    parser.add_argument("--labels", type=float, default=0.1, help="fixed by WORK's first run")
    parser.add_argument("--methods", nargs="+", default=list(reversed(METHODS)), choices=METHODS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    args = parser.parse_args()
    source = iq_sources.Transmitters(kind="transmitters")
    methods = [name for name in args.methods if args.file or name != "flacl-no-eph"]
    if args.file:
        source = iq_sources.File(kind="file", path=args.file, origin="simulated")
    data = args.work / "augment"
    if not data.exists():
        ingest.run(iq_sources.Ingest(source=source), out=args.work / "ingest")
        augment.run(iq.Augment(labels=args.labels), args.work / "ingest", out=data)
    for seed, method in product(args.seeds, methods):
        folder = args.work / "runs" / f"{method}-seed{seed}"
        try:
            with FileLock(folder / "lock", blocking=False):
                train(method, seed, args.minutes, data, folder)
        except Timeout:
            print(f"{folder.name}: another process has it")


if __name__ == "__main__":
    main()
