"""NumPy's files, mapped where they can be. Arrays of objects, which are pickles, are refused."""

import math
import os
import struct
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from lzma import LZMAError
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from whatsig.errors import WhatsigError

MEMORY_LIMIT_BYTES = 8 * 2**30
"""For the formats that must be read whole."""
MAPPED_BYTES = 2**26
"""Larger arrays in an `.npz` are mapped, unless they are compressed."""
NAME_LENGTHS_AT = 26
"""In a ZIP member's own header."""


def check_memory(size_bytes: int) -> None:
    if size_bytes > MEMORY_LIMIT_BYTES:
        raise WhatsigError(
            "over 8 GiB, the limit for a format that is read whole; use an uncompressed .npz"
        )


@contextmanager
def _damage() -> Iterator[None]:
    """Turn all that a damaged header raises into ValueError."""
    faults = ArithmeticError, TypeError, SyntaxError, TokenError, RuntimeError, LZMAError
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except faults as error:
        raise ValueError(error) from error


def open_npy(file: Path) -> NDArray[Any]:
    with _damage():
        array = npy.open_memmap(file, "r")
    if not array.nbytes:
        raise WhatsigError("it holds no samples")
    return array


def load_npz(file: Path) -> dict[str, NDArray[Any]]:
    with _damage(), zipfile.ZipFile(file) as archive:
        members = [each for each in archive.infolist() if each.filename.endswith(".npy")]
        check_memory(sum(each.file_size for each in members if not _is_mapped(each)))
        arrays = {each.filename[:-4]: _array(file, archive, each) for each in members}
    if any(not array.itemsize for array in arrays.values()):  # Such an array may have any size.
        raise WhatsigError("holds an array whose elements are empty")
    return arrays


def _is_mapped(member: zipfile.ZipInfo) -> bool:
    return member.compress_type == zipfile.ZIP_STORED and member.file_size > MAPPED_BYTES


def _array(file: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    with archive.open(member) as stream:
        if not _is_mapped(member):
            return npy.read_array(stream)
        old = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
        shape, fortran, dtype = read_header(stream)
        header = stream.tell()
        if dtype.hasobject or header + math.prod(shape) * dtype.itemsize > member.file_size:
            raise ValueError("not a whole array of numbers")
        while stream.read(2**20):  # This checks its CRC.
            pass
    with file.open("rb") as raw:
        raw.seek(member.header_offset + NAME_LENGTHS_AT)
        first = raw.seek(sum(struct.unpack("<HH", raw.read(4))), os.SEEK_CUR)
    return np.memmap(file, dtype, "r", first + header, shape, "F" if fortran else "C")
