"""Train on the built-in generator's frames and test on GNU Radio's, and the other way round.

    OMP_NUM_THREADS=1 python benchmarks/iq_transfer.py WORK reference.pkl

GNU Radio's set labels its noise amplitude as 10^(-label / 10), so its SNR is twice the label
plus the channel's gain. The generator's SNRs here are those of the labels from 0 to 18 dB.
"""

import argparse
from pathlib import Path

import numpy as np

from whatsig.datasets.store import Split
from whatsig.identify.frames import frame_logits, load_model
from whatsig.params import iq, iq_sources
from whatsig.params.base import Schedule
from whatsig.sources.iq.pickles import read_pickle
from whatsig.sources.iq.radioml import radioml_2016
from whatsig.sources.iq.source import store
from whatsig.stages.iq import augment, finetune, ingest, pretrain
from whatsig.stages.iq.runs import Splits
from whatsig.stages.output import publish

LABELS_DB, CHANNEL_GAIN_DB = range(0, 20, 2), 2
ANALOGUE = ("AM-DSB", "AM-SSB", "WBFM")
SCHEDULE = Schedule(epochs=1000, minutes=1, batch_size=64, learning_rate=2e-3, checks=2)


def train(folder: Path) -> None:
    data, encoders = folder / "augment", folder / "pretrain"
    policy = iq.Policy(finetune=("rotation",))
    augment.run(iq.Augment(labels=1, policy=policy), folder / "ingest", out=data)
    plan = iq.Pretrain(
        schedule=SCHEDULE, methods=("flacl-scratch",), sizes=iq.Sizes(flacl=iq.NARROW)
    )
    pretrain.run(plan, data, out=encoders)
    finetune.run(
        iq.Finetune(schedule=SCHEDULE, validation_frames=2000),
        data,
        encoders,
        out=folder / "finetune",
    )


def score(trained: Path, tested: Path) -> str:
    splits = Splits.open(tested / "augment")
    model = load_model(trained / "finetune" / "flacl-scratch-seed0" / "model")
    rows = splits.labelled(Split.TEST)
    answers = np.concatenate(list(frame_logits(model, splits.data["x"][rows]))).argmax(axis=1)
    truth = np.array(splits.classes)[splits.data["y"][rows]]
    right = np.array(model.card.labels)[answers] == truth
    digital = right[~np.isin(truth, ANALOGUE)]
    return f"all classes {100 * right.mean():.1f} %, digital {100 * digital.mean():.1f} %"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("reference", type=Path)
    args = parser.parse_args()
    folders = generator, gnuradio = args.work / "generator", args.work / "gnuradio"
    snrs_db = tuple(2 * label + CHANNEL_GAIN_DB for label in LABELS_DB)
    ingest.run(
        iq_sources.Ingest(source=iq_sources.Modulations(kind="modulations", snrs_db=snrs_db)),
        out=generator / "ingest",
    )
    with publish(gnuradio / "ingest", iq_sources.File(kind="file", path=args.reference)) as folder:
        arrays = read_pickle(args.reference)
        store(radioml_2016({key: x for key, x in arrays.items() if key[1] in LABELS_DB}), folder)
    for folder in folders:
        train(folder)
    for trained in folders:
        for tested in folders:
            print(f"Trained on {trained.name}, tested on {tested.name}: {score(trained, tested)}")


if __name__ == "__main__":
    main()
