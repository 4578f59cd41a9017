"""ingest: each mode's source sends it, and the clean audio is stored as a data set."""

from pathlib import Path

import numpy as np
from joblib import Parallel, cpu_count, delayed
from numpy.typing import NDArray
from tqdm import tqdm

from whatsig import catalog
from whatsig.datasets.audio import FULL_SCALE
from whatsig.datasets.store import Metadata, allocate, write_dataset
from whatsig.durable import sync
from whatsig.params.corpus import Ingest
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.sources import corpus
from whatsig.stages.output import SCRATCH, publish

SESSIONS_PER_CORE = 3
"""An fldigi spends much of its short life waiting for its own window."""


def run(params: Ingest, *, out: Path) -> None:
    """Record the corpus. The class `noise` has silent recordings: the channel adds its sound."""
    modes = [catalog.mode(name) for name in params.modes or catalog.MODES]
    corpus.check_host(modes)
    sessions = list(corpus.plan(params, modes))
    takes = [(modes.index(session.mode), *take) for session in sessions for take in session.takes]
    label, split, style, seconds = np.array(takes).T
    first_take = np.cumsum([0] + [len(session.takes) for session in sessions])
    first_row = np.cumsum([0, *seconds])

    with publish(out, params) as folder:
        resumed = (folder / "x.npy").exists()
        shape = (int(first_row[-1]), 1, AUDIO_RATE_HZ)
        x = np.load(folder / "x.npy", "r+") if resumed else allocate(folder, "x", shape, np.int16)

        def record(index: int) -> None:
            done, session = folder / SCRATCH / str(index), sessions[index]
            if session.mode.source and not done.exists():
                audio = np.concatenate(corpus.record(session, params.seed))
                rows = slice(*first_row[first_take[index : index + 2]])
                audio *= FULL_SCALE / max(1, np.abs(audio).max())  # resampling can overshoot
                x[rows, 0] = np.rint(audio).reshape(-1, AUDIO_RATE_HZ)
                sync(folder / "x.npy")  # After a power cut, zeros must not pass for audio.
                done.touch()

        jobs = params.workers or SESSIONS_PER_CORE * cpu_count()
        threads = Parallel(jobs, prefer="threads", return_as="generator_unordered")
        # Radiofax is sent in real time. Taken together, its sessions would leave every core idle.
        mixed = np.random.default_rng(0).permutation(len(sessions)).tolist()
        finished = threads(map(delayed(record), mixed))
        list(tqdm(finished, "recording", len(sessions), mininterval=5))

        def session_band(index: int) -> tuple[float, float]:
            rows = x[slice(*first_row[first_take[index : index + 2]]), 0]
            if sessions[index].mode.id in catalog.PAPER_IDS:  # A minute of payload shows it.
                rows = rows[-sessions[index].takes[-1][2] :][:60]
            return occupied_band(rows)

        bands = list(map(session_band, range(len(sessions))))
        band = np.repeat(bands, np.diff(first_take), axis=0)
        columns = {"y": label, "split": split, "style": style, "band_hz": band}
        columns["group"] = np.arange(len(takes))
        metadata = Metadata(
            classes=[mode.id for mode in modes], origin="simulated", sample_rate_hz=AUDIO_RATE_HZ
        )
        rows = {name: np.repeat(column, seconds, axis=0) for name, column in columns.items()}
        write_dataset(folder, metadata, **rows)


def occupied_band(seconds: NDArray[np.int16]) -> tuple[float, float]:
    """Return the frequencies in Hz between which 99 % of the power of one-second rows lies."""
    taper, minutes = np.hanning(AUDIO_RATE_HZ), np.split(seconds, range(60, len(seconds), 60))
    below = np.cumsum(sum((np.abs(np.fft.rfft(each * taper)) ** 2).sum(axis=0) for each in minutes))
    low, high = np.searchsorted(below, below[-1] * np.array([0.005, 0.995]))
    return float(low), float(high)
