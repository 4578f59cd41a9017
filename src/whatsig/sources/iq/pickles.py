"""Read a pickle of NumPy arrays without running anything that it names.

Not even NumPy's own constructors are called: an array of objects, built from a file's bytes,
would be an array of that file's pointers. Inert stand-ins collect the arguments instead.
"""

import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.errors import WhatsigError
from whatsig.identify.frames import check_memory


class _Dtype:
    def __init__(self, code: str | bytes, *_: object) -> None:
        self.code, self.byte_order = _text(code), "<"
        if not re.fullmatch(r"[biufcSU]\d+", self.code):
            raise WhatsigError(f"holds an array of {self.code!r}, which is not numbers or text")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.byte_order = ">" if _text(state[1]) == ">" else "<"


class _Array:
    value: NDArray[Any]

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, dtype, fortran, data = state[-4:]
        self.value = _values(data, dtype).reshape(shape, order="F" if fortran else "C")


def _text(word: str | bytes) -> str:
    return word.decode() if isinstance(word, bytes) else word


def _values(data: str | bytes, dtype: _Dtype) -> NDArray[Any]:
    raw = data.encode("latin1") if isinstance(data, str) else data
    return np.frombuffer(raw, dtype.byte_order + dtype.code)


def _from_buffer(
    data: bytes, dtype: _Dtype, shape: tuple[int, ...], order: str, axes: Any = None
) -> _Array:
    array = _Array()
    array.__setstate__((shape, dtype, order == "F", data))
    if axes is not None:
        array.value = array.value.transpose(axes)
    return array


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        stand_ins = {
            ("numpy", "dtype"): _Dtype,
            ("numpy", "ndarray"): _Array,
            ("numpy", "_reconstruct"): _Array,
            ("numpy", "_frombuffer"): lambda *arguments: _from_buffer(*arguments),
            ("numpy", "scalar"): lambda dtype, data: _values(data, dtype).item(),
            ("_codecs", "encode"): lambda text, _: text.encode("latin1"),
        }
        if (stand_in := stand_ins.get((module.partition(".")[0], name))) is None:
            raise WhatsigError(f"the pickle would run {module}.{name}; only arrays are read")
        return stand_in


def read_pickle(file: Path) -> dict[Any, NDArray[Any]]:
    """Return the arrays of a pickled dict, from Python 2 or 3."""
    check_memory(file.stat().st_size)
    with file.open("rb") as stream:
        try:
            content = _Unpickler(stream, encoding="latin1").load()
            if not isinstance(content, dict):
                raise WhatsigError(f"must hold a dict of arrays, not a {type(content).__name__}")
            return {
                _key(key): item.value if isinstance(item, _Array) else np.array(item)
                for key, item in content.items()
            }
        except WhatsigError:
            raise
        except Exception as error:  # A damaged pickle raises nearly anything.
            raise WhatsigError(f"truncated, or not a pickle of arrays: {error}") from error


def _key(key: Any) -> Any:
    return tuple(map(_text, key)) if isinstance(key, tuple) else _text(key)
