"""augment: fix the validation and test sets, and the policy by which training augments."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from pydantic import BaseModel

from whatsig.channel import link, paper
from whatsig.channel.conditions import PAPER_VALIDATION, TEST_CONDITIONS, TRAINING_POLICY
from whatsig.channel.receiver import receive
from whatsig.datasets import audio
from whatsig.datasets.audio import Recording, Style
from whatsig.datasets.store import Dataset, Split, allocate, open_dataset, write_dataset
from whatsig.evaluation.modes import paper_classes
from whatsig.params.channel import Channel, PaperChannel
from whatsig.params.modes import Augment
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.stages.output import publish

WINDOW_S = 4
AT_ONCE = 32
"""Windows that cross the channel together, which bounds the memory."""
POLICY_FILE = "policy.json"
LINK_FOLDER = "link"
"""A data set of its own: test recordings as the paper's receivers hear them, one row a second."""
PAPER, SWEEP = "paper", "sweep"
"""Conditions besides `TEST_CONDITIONS`: the paper's validation setting, and its SNR sweep."""
CONDITIONS = (*TEST_CONDITIONS, PAPER, SWEEP)
"""What the `condition` column indexes."""


class Policy(BaseModel):
    """How training augments: the identifier's channels, and the paper's."""

    identifier: dict[str, Channel]
    paper: PaperChannel


@dataclass(frozen=True)
class Batch:
    """Windows spread evenly over one recording, and the channel that they cross."""

    split: Split
    condition: str
    channel: Channel | PaperChannel
    recording: Recording
    count: int


def run(params: Augment, corpus: Path, *, out: Path) -> None:
    """Write a data set of 4 s windows, with `condition` and `snr_db` columns, and the policy."""
    source = open_dataset(corpus)
    batches = list(_plan(params, source))
    counts = [batch.count for batch in batches]
    first_row = np.cumsum([0, *counts])
    with publish(out, params, corpus) as folder:
        x = allocate(folder, "x", (sum(counts), 1, WINDOW_S * AUDIO_RATE_HZ), np.float16)

        def fill(index: int) -> NDArray[np.float64]:
            batch = batches[index]
            rng = _generator(params, source, batch.recording, f"{batch.split}/{batch.channel!r}")
            rows, snr_db = x[first_row[index] : first_row[index + 1], 0], np.empty(batch.count)
            spare = len(audio.samples(source, batch.recording)) - rows.shape[1]
            offsets = (np.arange(batch.count) + rng.random()) * spare / batch.count
            for start in range(0, batch.count, AT_ONCE):
                part = slice(start, start + AT_ONCE)
                rows[part], snr_db[part] = _send(source, batch, offsets[part], rng)
            return snr_db

        snr_db = Parallel(-1, prefer="threads")(map(delayed(fill), range(len(batches))))
        columns = {
            "y": [batch.recording.label for batch in batches],
            "group": [source["group"][batch.recording.start] for batch in batches],
            "split": [batch.split for batch in batches],
            "condition": [CONDITIONS.index(batch.condition) for batch in batches],
        }
        rows = {name: np.repeat(column, counts) for name, column in columns.items()}
        metadata = source.metadata.model_copy(update={"notes": {"conditions": list(CONDITIONS)}})
        write_dataset(folder, metadata, snr_db=np.concatenate(snr_db), **rows)
        policy = Policy(identifier=params.policy or TRAINING_POLICY, paper=params.paper_policy)
        (folder / POLICY_FILE).write_text(policy.model_dump_json(indent=1), encoding="utf-8")
        if params.link_s:
            _write_link(params, source, folder / LINK_FOLDER)


def rows_of(sets: Dataset, split: Split, *conditions: str) -> NDArray[np.intp]:
    """Return the rows of this stage's data set that are in a split and in some conditions."""
    wanted = np.isin(sets["condition"], [CONDITIONS.index(name) for name in conditions])
    return np.flatnonzero(wanted & (sets["split"] == split))


def _generator(
    params: Augment, source: Dataset, recording: Recording, purpose: str
) -> np.random.Generator:
    """Seed by the mode's name, so that its signals do not depend on the corpus's other modes."""
    key = f"{purpose}/{source.metadata.classes[recording.label]}"
    return np.random.default_rng([params.seed, zlib.crc32(key.encode())])


def paper_recordings(source: Dataset, split: Split, *styles: Style) -> list[Recording]:
    """List a split's recordings of the paper's classes."""
    classes, wanted = source.metadata.classes, paper_classes(source.metadata.classes)
    return [
        each for each in audio.recordings(source, split, styles) if classes[each.label] in wanted
    ]


def _plan(params: Augment, source: Dataset) -> Iterator[Batch]:
    random = audio.recordings(source, Split.VALIDATION, [Style.RANDOM])
    level = {"level_dbfs": params.level_dbfs} if params.level_dbfs else {}
    conditions = {name: each.model_copy(update=level) for name, each in TEST_CONDITIONS.items()}
    swept = set(paper_recordings(source, Split.TEST))
    for recording in paper_recordings(source, Split.VALIDATION, Style.RANDOM):
        count = (recording.stop - recording.start) // WINDOW_S
        yield Batch(Split.VALIDATION, PAPER, PAPER_VALIDATION, recording, count)
    for recording in audio.recordings(source, Split.VALIDATION, [Style.PROSE]) or random:
        for name, channel in conditions.items():
            yield Batch(Split.VALIDATION, name, channel, recording, params.validation_windows)
    for recording in audio.recordings(source, Split.TEST):
        for name, channel in conditions.items():
            yield Batch(Split.TEST, name, channel, recording, params.test_windows)
        for snr_db in params.sweep_snr_db if recording in swept else ():
            channel = conditions["uhf"].model_copy(update={"snr_db": (snr_db, snr_db)})
            yield Batch(Split.TEST, SWEEP, channel, recording, params.sweep_windows)


def _send(
    source: Dataset, batch: Batch, offsets: NDArray[np.float64], rng: np.random.Generator
) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    recording, length = batch.recording, WINDOW_S * AUDIO_RATE_HZ
    clean = np.stack([audio.window(source, recording, int(offset), length) for offset in offsets])
    if isinstance(batch.channel, PaperChannel):
        received = paper.augment(paper.with_noise_class(clean, rng), batch.channel, rng)
        return received, np.full(len(clean), np.mean(batch.channel.snr_db or np.inf))
    bands = np.tile([recording.low_hz, recording.high_hz], (len(clean), 1))
    reception = receive(clean, bands, batch.channel, rng)
    return reception.audio, reception.snr_db


def _write_link(params: Augment, source: Dataset, folder: Path) -> None:
    """Store whole recordings, since windows half a second apart would be eight times the size."""
    pairs = list(product(link.RECEIVERS, paper_recordings(source, Split.TEST)))
    seconds = [min(params.link_s or 0, each.stop - each.start) for _, each in pairs]
    first_row = np.cumsum([0, *seconds])
    x = allocate(folder, "x", (sum(seconds), 1, AUDIO_RATE_HZ), np.float16)

    def fill(index: int) -> None:
        (name, recording), length = pairs[index], seconds[index] * AUDIO_RATE_HZ
        middle = (len(audio.samples(source, recording)) - length) // 2
        clean = audio.window(source, recording, middle, length)
        heard = link.send(clean, link.RECEIVERS[name], _generator(params, source, recording, name))
        x[first_row[index] : first_row[index + 1], 0] = heard.reshape(-1, AUDIO_RATE_HZ)

    Parallel(-1, prefer="threads")(map(delayed(fill), range(len(pairs))))
    columns: dict[str, Sequence[int]] = {
        "y": [recording.label for _, recording in pairs],
        "group": range(len(pairs)),
        "receiver": [list(link.RECEIVERS).index(name) for name, _ in pairs],
    }
    metadata = source.metadata.model_copy(update={"notes": {"receivers": list(link.RECEIVERS)}})
    write_dataset(folder, metadata, **{key: np.repeat(v, seconds) for key, v in columns.items()})
