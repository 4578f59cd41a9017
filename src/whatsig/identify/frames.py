"""Label I/Q frames with a model that `whatsig learn` or the I/Q track made."""

import errno
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.bundle import Bundle, softmax
from whatsig.errors import WhatsigError
from whatsig.identify.framing import Framing
from whatsig.identify.unknown import FRONTEND_KEY, UNKNOWN, Reference, sureness
from whatsig.recordings.numpy_files import load_npz, open_npy

BATCH_SAMPLES = 2**13


@dataclass(frozen=True, slots=True)
class Prediction:
    label: str
    confidence: float


def as_frames(array: NDArray[Any]) -> NDArray[Any]:
    """View real (N, 2, L) or (N, L, 2), or complex (N, L), as (N, 2, L) without reading it."""
    if array.dtype.kind == "c" and array.ndim == 2:
        array = array[..., None].view(array.real.dtype)
    if array.dtype.kind not in "iuf" or array.ndim != 3 or 2 not in array.shape[1:]:
        raise WhatsigError(
            "frames must be real (N, 2, L) or (N, L, 2), or complex (N, L), "
            f"not {array.dtype} {array.shape}"
        )
    return array if array.shape[1] == 2 else array.transpose(0, 2, 1)


def as_floats(frames: NDArray[Any], first: int = 0) -> NDArray[np.float32]:
    """Read some frames, the first of which has the number `first`, and refuse NaN and infinity.

    Unsigned samples are offset binary, as an RTL-SDR writes them.
    """
    with np.errstate(over="ignore"):
        floats = np.array(frames, np.float32, order="C")
    if frames.dtype.kind == "u":
        floats -= np.iinfo(frames.dtype).max / 2
    if not (finite := np.isfinite(floats).all(axis=(1, 2))).all():
        raise WhatsigError(f"frame {first + finite.argmin()} holds a NaN or an infinity")
    return floats


def unit_power(frames: NDArray[np.float32]) -> NDArray[np.float32]:
    """The whole front end: scale each frame to a mean |I + jQ|^2 of one. Silence stays silent."""
    power = 2 * np.square(frames, dtype=np.float64).mean(axis=(1, 2), keepdims=True)
    return (frames / np.sqrt(np.where(power, power, 1))).astype(np.float32)


class FrameModel(Bundle):
    """A bundle that classifies I/Q frames."""

    def __init__(self, folder: Path, threads: int = 1) -> None:
        super().__init__(folder, threads)
        with reading(folder):
            if self.card.kind != "frames":
                raise WhatsigError("a model of audio modes, which takes recordings and not frames")
            self.framing = Framing.of(self.card.frontend)
            stored = self.card.frontend.get(FRONTEND_KEY)
            self.reference = Reference.from_json(stored) if stored else None
            """Without one, the model never answers unknown."""


def load_model(folder: Path, threads: int = 1) -> FrameModel:
    return FrameModel(folder, threads)


def frame_outputs(
    model: Bundle, array: NDArray[Any]
) -> Iterator[tuple[NDArray[np.float32], NDArray[np.float32]]]:
    """Yield the logits and the embeddings of frames, a batch at a time."""
    frames, length = as_frames(array), model.card.frontend["frame_length"]
    if frames.shape[2] != length:
        raise WhatsigError(f"frames have {frames.shape[2]} samples, but the model takes {length}")
    batch = max(1, BATCH_SAMPLES // length)
    for start in range(0, len(frames), batch):
        yield model.run(unit_power(as_floats(frames[start : start + batch], start)))


def all_outputs(model: Bundle, array: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the logits and the embeddings of a few frames, at least one."""
    logits, embeddings = map(np.concatenate, zip(*frame_outputs(model, array), strict=True))
    return logits, embeddings


def frame_logits(model: Bundle, array: NDArray[Any]) -> Iterator[NDArray[np.float32]]:
    return (logits for logits, _ in frame_outputs(model, array))


def predict(model: FrameModel, frames: NDArray[Any], forced: bool = False) -> Iterator[Prediction]:
    """Yield each frame's likeliest label or, unless `forced`, unknown if it is like none.

    Frames may have any level and any `as_frames` layout.
    """
    reference = None if forced else model.reference
    for logits, embeddings in frame_outputs(model, frames):
        excess = np.zeros(len(logits))
        if reference:
            excess = reference.excess(reference.novelty(embeddings)[:, None])
        for row, beyond in zip(softmax(logits), excess, strict=True):
            if beyond > 0:
                yield Prediction(UNKNOWN, float(sureness(beyond)))
            else:
                yield Prediction(model.card.labels[row.argmax()], float(row.max()))


@contextmanager
def reading(file: Path) -> Iterator[None]:
    """Put the file's name before whatever goes wrong with it."""
    try:
        yield
    except WhatsigError as error:
        named = str(error).startswith((f"{file}:", f"{file}{os.sep}"))
        raise WhatsigError(str(error) if named else f"{file}: {error}") from error
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise WhatsigError(f"{error.filename or file}: {error.strerror}") from error
    except MemoryError as error:
        raise WhatsigError(f"{file}: too large for the memory, or damaged") from error
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EPIPE):
            raise  # A fault of the output, and not of this file.
        cause = str(error).partition("\n")[0]
        raise WhatsigError(f"{file}: truncated, or not in the expected format: {cause}") from error


def load_frames(file: Path) -> NDArray[Any]:
    """Open an `.npy`, or the `x` of an `.npz`, as (N, 2, L). One frame alone is a batch of one."""
    with reading(file):
        if file.suffix.lower() == ".npy":
            array: NDArray[Any] | None = open_npy(file)
        elif file.suffix.lower() == ".npz":
            array = load_npz(file).get("x")
        else:
            raise WhatsigError("frames must be in an .npy or .npz file")
        if array is None or not array.size:
            raise WhatsigError("holds no frames (in an .npz, they are the array `x`)")
        alone = array.ndim == (1 if array.dtype.kind == "c" else 2)
        return as_frames(array[None] if alone and (array.ndim == 1 or 2 in array.shape) else array)
