"""augment: fix the splits, the labels that training may see, and its augmentation policy.

The output holds the frames at unit power: first the training split, then validation, then
test. Labels that are not kept are gone from it, so no later stage can use them by mistake.
"""

from pathlib import Path

import numpy as np

from whatsig.datasets.splits import hold_out, split_by_group, thin_labels
from whatsig.datasets.store import UNLABELLED, Split, allocate, open_dataset, write_dataset
from whatsig.errors import WhatsigError
from whatsig.identify.frames import unit_power
from whatsig.params.iq import Augment
from whatsig.sources.iq.source import CHUNK_SAMPLES
from whatsig.stages.output import publish


def run(params: Augment, frames: Path, *, out: Path) -> None:
    with publish(out, params, frames) as folder:
        data, rng = open_dataset(frames), np.random.default_rng(params.seed)
        y, group = np.array(data["y"]), data["group"]
        level = data.arrays.get("snr_db", np.zeros(len(data)))
        split = split_by_group(y, group, level, params.validation, params.test, rng)
        train = split == Split.TRAIN
        if len(np.setdiff1d(y[train], [UNLABELLED])) < 2:
            raise WhatsigError("training needs labelled frames of at least two classes")
        y[train] = thin_labels(y[train], level[train], params.labels, rng)
        held_out = np.zeros(len(data), bool)
        held_out[train] = hold_out(group[train], params.pretrain_validation, rng)

        order = np.argsort(split, kind="stable")
        order = order[(train | (y != UNLABELLED))[order]]
        x = allocate(folder, "x", (len(order), *data["x"].shape[1:]), np.float32)
        step = max(1, CHUNK_SAMPLES // x.shape[2])
        for start in range(0, len(x), step):
            x[start : start + step] = unit_power(data["x"][order[start : start + step]])
        columns = {**data.arrays, "y": y, "split": split, "pretrain_validation": held_out}
        notes = {**data.metadata.notes, "policy": params.policy.model_dump(mode="json")}
        write_dataset(
            folder,
            data.metadata.model_copy(update={"notes": notes}),
            **{name: column[order] for name, column in columns.items() if name != "x"},
        )
