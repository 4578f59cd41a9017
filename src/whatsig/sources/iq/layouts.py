"""Choose the reader for a data set on disk."""

from whatsig.errors import WhatsigError
from whatsig.identify.frames import load_npz
from whatsig.params.iq_sources import File
from whatsig.sources.iq.annotated import read_annotated, recordings_in
from whatsig.sources.iq.arrays import named_arrays, npy_pairs, read_mat
from whatsig.sources.iq.pickles import read_pickle
from whatsig.sources.iq.radioml import radioml_2016, radioml_2018
from whatsig.sources.iq.source import Source


def read_file(params: File) -> Source:
    """Open a data set by its file's suffix, or by what its folder holds."""
    path = params.path
    path.stat()
    if recordings := recordings_in(path):
        return read_annotated(recordings, params)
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
    raise WhatsigError(
        "not a known kind of data set: expected .npz, .npy, .pkl, .dat, .hdf5, .mat, SigMF "
        "or a folder"
    )
