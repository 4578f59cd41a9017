"""Frames and labels in NumPy and MATLAB files, which is also how the ADS-B sets come."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io
from numpy.typing import NDArray

from whatsig.datasets.store import UNLABELLED, Metadata
from whatsig.errors import WhatsigError
from whatsig.identify.frames import as_frames, reading
from whatsig.recordings.numpy_files import check_memory, open_npy
from whatsig.sources.iq.source import Source, in_chunks

SPLIT_NAME = r"(?<=_)(train|val|valid|validation|test)(?=_)"
LABEL_FILES = {
    r"^X(_.+Class\.npy)$": r"Y\1",
    r"^(.+_)data\.npy$": r"\1label.npy",
    r"^x\.npy$": "y.npy",
}
"""From the name of a file of frames to the name of the file of its labels."""


def named_arrays(arrays: Mapping[Any, NDArray[Any]]) -> Source:
    """Read `x` and `y`, or `data` and `label`; and `classes`, `group` and `snr_db` if present."""
    x, y = ("data", "label") if "data" in arrays else ("x", "y")
    if x not in arrays or y not in arrays:
        found = ", ".join(map(str, arrays)) or "none"
        raise WhatsigError(f"needs the arrays x and y, or data and label; it has {found}")
    named = _plain(arrays, "classes", "biufSU") if "classes" in arrays else None
    classes, labels = _indices(arrays[y], named)
    snr_db = _plain(arrays, "snr_db", "iuf").astype(float) if "snr_db" in arrays else None
    group = _plain(arrays, "group", "biufSU") if "group" in arrays else None
    metadata, item = Metadata(classes=classes, origin="unstated"), None
    if group is not None:
        names, item = np.unique(group, return_inverse=True)
        metadata.notes = {"items": [f"group {name}" for name in names.astype(str).tolist()]}
    return Source(metadata, in_chunks(as_frames(arrays[x])), labels, group, snr_db, item)


def _plain(arrays: Mapping[Any, NDArray[Any]], name: str, kinds: str) -> NDArray[Any]:
    if arrays[name].dtype.kind not in kinds:
        raise WhatsigError(f"{name} cannot be an array of {arrays[name].dtype}")
    return arrays[name].ravel()


def read_mat(file: Path) -> dict[str, NDArray[Any]]:
    """Read the arrays of a MATLAB file. Version 7.3 is HDF5, with the axes reversed."""
    check_memory(file.stat().st_size)
    if not h5py.is_hdf5(file):
        try:
            content = scipy.io.loadmat(file)
        except (scipy.io.matlab.MatReadError, IndexError, TypeError) as error:
            raise ValueError(error) from error
        return {name: array for name, array in content.items() if isinstance(array, np.ndarray)}
    with h5py.File(file) as content:
        arrays = stored_arrays(content)
        check_memory(sum(array.nbytes for array in arrays.values()))
        return {name: array[...].T for name, array in arrays.items()}


def stored_arrays(content: h5py.File) -> dict[str, h5py.Dataset]:
    """Return an HDF5 file's own arrays. It may not point to other files."""
    arrays = {}
    for name in content:
        if not isinstance(content.get(name, getlink=True), h5py.HardLink):
            raise WhatsigError(f"its {name!r:.40} is a link, which is not followed")
        if isinstance(item := content[name], h5py.Dataset) and item.shape:
            if item.external or item.is_virtual:
                raise WhatsigError(f"its {name!r:.40} lies in another file, which is not read")
            arrays[name] = item
    return arrays


def npy_sets(folder: Path) -> dict[str, list[tuple[Path, Path]]]:
    """Return the files of frames and of labels of each data set in a folder."""
    sets: dict[str, list[tuple[Path, Path]]] = {}
    for file in sorted(folder.glob("*.npy")):
        for pattern, replacement in LABEL_FILES.items():
            if re.match(pattern, file.name):
                pair = file, file.with_name(re.sub(pattern, replacement, file.name))
                sets.setdefault(re.sub(SPLIT_NAME, "*", file.name), []).append(pair)
    return sets


def npy_pairs(path: Path) -> Source:
    """Read pairs of `.npy` files, pooling a set's splits. `path` is its folder, or one file."""
    sets = npy_sets(path if path.is_dir() else path.parent)
    names = [name for name in sets if path.is_dir() or name == re.sub(SPLIT_NAME, "*", path.name)]
    if not names:
        raise WhatsigError(
            "found no frames with labels: expected x.npy and y.npy, "
            "NAME_SPLIT_{data,label}.npy, or {X,Y}_SPLIT_NClass.npy"
        )
    if len(names) > 1:
        raise WhatsigError(f"holds several sets ({', '.join(names)}); name one file of frames")
    frames, labels = zip(*(_open_pair(*pair) for pair in sets[names[0]]), strict=True)
    classes, y = _indices(np.concatenate(labels), None)
    chunks = (chunk for array in frames for chunk in in_chunks(array))
    return Source(Metadata(classes=classes, origin="unstated"), chunks, y)


def _open_pair(frames_file: Path, labels_file: Path) -> tuple[NDArray[Any], NDArray[Any]]:
    with reading(frames_file):
        frames = as_frames(open_npy(frames_file))
    with reading(labels_file):
        labels = _one_a_frame(open_npy(labels_file))
        if len(labels) != len(frames):
            raise WhatsigError(f"holds {len(labels)} labels for {len(frames)} frames")
    return frames, labels


def _one_a_frame(labels: NDArray[Any]) -> NDArray[Any]:
    if not labels.size or labels.size != max(labels.shape, default=0):
        raise WhatsigError(f"labels must have shape (N,), not {labels.shape}")
    return labels.ravel()


def _indices(labels: NDArray[Any], names: NDArray[Any] | None) -> tuple[list[str], NDArray[Any]]:
    """Return the class names and each frame's index. Without names, the labels name themselves."""
    labels = _one_a_frame(labels)
    if labels.dtype.kind in "SU":
        return index_names(labels.astype(str).tolist())
    if labels.dtype.kind not in "biuf" or not np.isfinite(labels).all() or (labels % 1).any():
        raise WhatsigError("labels must be whole numbers or text, without NaN")
    if labels.size and max(-float(labels.min()), float(labels.max())) >= 2**63:
        raise WhatsigError("a label is too large a number")
    labels = labels.astype(np.int64)
    if names is not None:
        return [name.strip() for name in names.astype(str).ravel().tolist()], labels
    values = np.unique(labels[labels != UNLABELLED])
    indices = np.where(labels == UNLABELLED, UNLABELLED, np.searchsorted(values, labels))
    return [str(value) for value in values], indices


def index_names(labels: Sequence[str]) -> tuple[list[str], NDArray[np.int64]]:
    """Return the sorted names and each label's index among them. An empty label is no label."""
    classes = sorted(set(labels) - {""})
    index = {name: number for number, name in enumerate(classes)}
    return classes, np.array([index.get(label, UNLABELLED) for label in labels], np.int64)
