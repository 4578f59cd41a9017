"""Choose the reader for a data set on disk."""

from contextlib import ExitStack

from whatsig.errors import WhatsigError
from whatsig.params.iq_sources import File
from whatsig.recordings import sigmf_files
from whatsig.recordings.numpy_files import load_npz
from whatsig.recordings.recording import Hints
from whatsig.sources.collection import Collection, collect
from whatsig.sources.iq.arrays import named_arrays, npy_pairs, npy_sets, read_mat
from whatsig.sources.iq.collected import read_collection
from whatsig.sources.iq.pickles import read_pickle
from whatsig.sources.iq.radioml import radioml_2016, radioml_2018
from whatsig.sources.iq.source import Source
from whatsig.sources.label_tables import TABLES


def collection_of(params: File) -> Collection | None:
    """List a data set of recordings. One of arrays gives None."""
    path = params.path
    if path.is_dir():
        arrays = any(labels.exists() for pairs in npy_sets(path).values() for _, labels in pairs)
    else:
        arrays = path.suffix.lower() not in TABLES and not sigmf_files.is_sigmf(path)
    hints = Hints(rate_hz=params.sample_rate_hz, datatype=params.datatype, iq=params.iq)
    return None if arrays else collect(path, hints)


def read_file(params: File, stack: ExitStack, collection: Collection | None = None) -> Source:
    """Open a data set by its file's suffix, or by what its folder holds, until `stack` closes."""
    path = params.path
    path.stat()
    if collection := collection or collection_of(params):
        return read_collection(collection, params, stack)
    match "folder" if path.is_dir() else path.suffix.lower():
        case ".npz":
            return named_arrays(load_npz(path))
        case ".mat":
            return named_arrays(read_mat(path))
        case ".pkl" | ".pickle" | ".dat":
            arrays = read_pickle(path)
            return named_arrays(arrays) if arrays.keys() & {"x", "data"} else radioml_2016(arrays)
        case ".h5" | ".hdf5":
            return radioml_2018(path)
        case ".npy" | "folder":
            return npy_pairs(path)
        case ".xlsx" | ".xls" | ".ods" | ".numbers":
            raise WhatsigError("a spreadsheet's own format; save it as CSV")
    raise WhatsigError(
        "not a known kind of data set: expected a folder of recordings, a CSV of their labels, "
        "SigMF, .npz, .npy, .pkl, .dat, .hdf5 or .mat"
    )
