"""The RadioML data sets: 2016.10a and 2016.10b (pickles) and 2018.01A (HDF5)."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from whatsig.datasets.store import Metadata
from whatsig.errors import WhatsigError
from whatsig.params.iq_sources import LONGEST_FRAME
from whatsig.sources.iq.arrays import stored_arrays
from whatsig.sources.iq.source import Source, in_chunks

CLASSES_2018 = (
    "OOK 4ASK 8ASK BPSK QPSK 8PSK 16PSK 32PSK 16APSK 32APSK 64APSK 128APSK 16QAM 32QAM 64QAM "
    "128QAM 256QAM AM-SSB-WC AM-SSB-SC AM-DSB-WC AM-DSB-SC FM GMSK OQPSK"
).split()
"""The true order of the one-hot columns. The set's own classes.txt has it wrong."""

MOST_FRAMES = 100_000_000
FRAMES_PER_GROUP = 25
"""The 2016 files do not say which frames were cut from one burst, but those are neighbours."""


def radioml_2016(arrays: dict[Any, NDArray[Any]]) -> Source:
    """Read a dict from (modulation, SNR) to frames."""
    if not sum(frames.size for frames in arrays.values()):
        raise WhatsigError("holds no frames")
    for key, frames in arrays.items():
        if not (isinstance(key, tuple) and len(key) == 2 and isinstance(key[1], int | float)):
            raise WhatsigError(
                f"keys must be (modulation, SNR), or data and label, not {key!r:.60}"
            )
        if frames.ndim != 3 or frames.shape[1] != 2 or not frames.shape[2]:
            raise WhatsigError(f"{key} must have shape (N, 2, L), not {frames.shape}")
    keys = sorted(arrays, key=lambda key: (str(key[0]), key[1]))
    classes, labels = np.unique([str(name) for name, _ in keys], return_inverse=True)
    counts = [len(arrays[key]) for key in keys]
    place = np.array([index for count in counts for index in range(count)])
    return Source(
        Metadata(classes=classes.tolist(), origin="unstated"),
        (chunk for key in keys for chunk in in_chunks(arrays[key])),
        y=np.repeat(labels, counts),
        group=np.cumsum(place % FRAMES_PER_GROUP == 0),
        snr_db=np.repeat([float(np.clip(snr, -1e6, 1e6)) for _, snr in keys], counts),
    )


def radioml_2018(file: Path) -> Source:
    """Read `X` (N, 1024, 2), one-hot `Y` and `Z`, the SNR. Frames are streamed."""
    with h5py.File(file) as content:
        arrays = stored_arrays(content)
        if missing := {"X", "Y", "Z"} - arrays.keys():
            raise WhatsigError(f"has no array {min(missing)}; RadioML2018.01A has X, Y and Z")
        x, y, z = (arrays[name] for name in "XYZ")
        if y.shape[1:] != (len(CLASSES_2018),) or not len(y):
            raise WhatsigError(f"Y must have shape (N, 24), not {y.shape}")
        if x.ndim != 3 or x.size > 2 * len(x) * LONGEST_FRAME or not len(x) == len(y) == z.size:
            raise WhatsigError(f"X {x.shape}, Y {y.shape} and Z {z.shape} are not of N frames")
        if any(each.dtype.kind not in "biuf" for each in (x, y, z)) or len(y) > MOST_FRAMES:
            raise WhatsigError(f"X, Y and Z must be numbers, for at most {MOST_FRAMES:,} frames")
        labels = [_one_hot_index(chunk) for chunk in in_chunks(y)]
        snr_db = z[:].ravel()

    def chunks() -> Iterator[NDArray[Any]]:
        with h5py.File(file) as content:
            yield from in_chunks(content["X"])

    metadata = Metadata(classes=CLASSES_2018, origin="unstated")
    return Source(metadata, chunks(), np.concatenate(labels), snr_db=snr_db)


def _one_hot_index(rows: NDArray[Any]) -> NDArray[np.int64]:
    if ((rows == 1).sum(axis=1) != 1).any():
        raise WhatsigError("Y is not one-hot")
    return rows.argmax(axis=1)
