"""Read a pickle of NumPy arrays without running anything that it names.

Not even NumPy's own constructors are called: an array of objects, built from a file's bytes,
would be an array of that file's pointers. Inert stand-ins collect the arguments instead.
A pickle can also refer to one object many times, so a small file is kept from growing large.
"""

import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from whatsig.errors import WhatsigError
from whatsig.recordings.numpy_files import check_memory

LARGEST_TUPLE, DEEPEST_LIST, MOST_GROWTH = 100, 4, 64
"""Values in a tuple and those within it; nesting; bytes in memory for each in the file."""


class _Dtype:
    def __init__(self, code: str | bytes, *_: object) -> None:
        self.code, self.byte_order = _text(code), "<"
        if not re.fullmatch(r"[biufcSU]\d+", self.code):
            raise WhatsigError(f"holds an array of {self.code!r}, which is not numbers or text")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.byte_order = ">" if _text(state[1]) == ">" else "<"


class _Array:
    """Its values are made last, once it is known that they fit."""

    state: tuple[Any, ...]
    axes: Any = None

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.state = state[-4:]

    def values(self) -> NDArray[Any]:
        shape, dtype, fortran, data = self.state
        array = _values(data, dtype).reshape(shape, order="F" if fortran else "C")
        return array if self.axes is None else array.transpose(self.axes)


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
    array.axes = axes
    return array


def _scalar(dtype: _Dtype, data: str | bytes) -> Any:
    if len(data) > 8 * LARGEST_TUPLE:
        raise WhatsigError("holds a NumPy scalar that is too long to be a label")
    return _values(data, dtype).item()


def _size(value: Any) -> int:
    return 1 + sum(map(_size, value)) if isinstance(value, tuple) else 1


def _bounded(load: Callable[[Any], None]) -> Callable[[Any], None]:
    """Hashing a tuple that nests deeply would take for ever, or overflow the stack."""

    def checked(unpickler: Any) -> None:
        load(unpickler)
        if _size(unpickler.stack[-1]) > LARGEST_TUPLE:
            raise WhatsigError(f"holds a tuple of over {LARGEST_TUPLE} values, the limit")

    return checked


def _refuse_set(_: Any) -> None:
    raise WhatsigError("holds a set; only arrays are read")


class _Unpickler(pickle._Unpickler):
    """Python's own, since the faster one allocates whatever a file asks for."""

    dispatch: ClassVar[dict[int, Any]] = {
        **pickle._Unpickler.dispatch,
        **{
            code: _bounded(pickle._Unpickler.dispatch[code])
            for code in pickle.TUPLE + pickle.TUPLE1 + pickle.TUPLE2 + pickle.TUPLE3
        },
        **dict.fromkeys(pickle.EMPTY_SET + pickle.FROZENSET, _refuse_set),
        pickle.BYTEARRAY8[0]: pickle._Unpickler.dispatch[pickle.BINBYTES8[0]],
    }

    def __init__(self, stream: IO[bytes], size: int) -> None:
        super().__init__(stream, encoding="latin1")
        self._left = MOST_GROWTH * size + 2**16

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise WhatsigError(f"unpacks to over {MOST_GROWTH} times its size, the limit")

    def array(self, item: Any) -> NDArray[Any]:
        if isinstance(item, _Array):
            self.spend(len(item.state[-1]))
            return item.values()
        level, longest = [item], 1
        for _ in range(DEEPEST_LIST + 1):
            self.spend(8 * sum(len(each) for each in level if isinstance(each, list | tuple)))
            longest = max(
                [longest, *(len(each) for each in level if isinstance(each, str | bytes))]
            )
            self.spend(4 * longest * len(level))
            level = [part for each in level if isinstance(each, list | tuple) for part in each]
        if level:
            raise WhatsigError(f"holds lists that nest over {DEEPEST_LIST} deep, the limit")
        return np.array(item)

    def _encode(self, text: str, _: str) -> bytes:
        self.spend(len(text))
        return text.encode("latin1")

    def find_class(self, module: str, name: str) -> Any:
        stand_ins = {
            ("numpy", "dtype"): _Dtype,
            ("numpy", "ndarray"): _Array,
            ("numpy", "_reconstruct"): _Array,
            ("numpy", "_frombuffer"): lambda *arguments: _from_buffer(*arguments),
            ("numpy", "scalar"): lambda *arguments: _scalar(*arguments),
            ("_codecs", "encode"): lambda *arguments: self._encode(*arguments),
        }
        if (stand_in := stand_ins.get((module.partition(".")[0], name))) is None:
            raise WhatsigError(
                f"the pickle would run {f'{module}.{name}'!r:.80}; only arrays are read"
            )
        return stand_in


def read_pickle(file: Path) -> dict[Any, NDArray[Any]]:
    """Return the arrays of a pickled dict, from Python 2 or 3."""
    check_memory(size := file.stat().st_size)
    with file.open("rb") as stream:
        try:
            content = (unpickler := _Unpickler(stream, size)).load()
            if not isinstance(content, dict):
                raise WhatsigError(f"must hold a dict of arrays, not a {type(content).__name__}")
            return {_key(key): unpickler.array(item) for key, item in content.items()}
        except WhatsigError:
            raise
        except Exception as error:  # A damaged pickle raises nearly anything.
            raise WhatsigError(f"truncated, or not a pickle of arrays: {error!r:.100}") from error


def _key(key: Any) -> Any:
    return tuple(map(_text, key)) if isinstance(key, tuple) else _text(key)
