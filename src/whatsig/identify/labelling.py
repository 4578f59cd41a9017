"""Label whole recordings with any model that `learn` makes."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.bundle import CARD_FILE, softmax
from whatsig.errors import WhatsigError
from whatsig.identify.classes import class_of
from whatsig.identify.classify import Classifier
from whatsig.identify.frames import (
    FrameModel,
    Prediction,
    all_outputs,
    as_floats,
    as_frames,
    load_frames,
    unit_power,
)
from whatsig.identify.framing import Stretch, cut, evenly
from whatsig.identify.unknown import UNKNOWN, sureness
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.recordings.examples import AUDIO, Item, Opened, open_example
from whatsig.recordings.excerpts import excerpts, holds_samples
from whatsig.recordings.numpy_files import open_npy
from whatsig.recordings.recording import Hints

JUDGED_SAMPLES, FEWEST_FRAMES, SCANNED_SAMPLES = 2**16, 32, 2**24
"""Of each recording or annotation: what the model sees, and what is searched for it."""
NOISIER_DB = 20
"""A signal may be unfamiliar only for being cleaner than any in training, so it gets noise."""

Model = FrameModel | Classifier


def open_model(folder: Path) -> Model:
    """Open a model of frames, or an identifier."""
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        if json.loads((folder / CARD_FILE).read_bytes())["kind"] != "frames":
            return Classifier(folder)
    return FrameModel(folder)


def predict_recording(
    model: Model,
    file: Path,
    hints: Hints | None = None,
    *,
    items: Sequence[Item] | None = None,
    forced: bool = False,
) -> Iterator[tuple[Item, Prediction]]:
    """Yield an answer for each of `items`: by default each annotation, or else the whole file."""
    opened = _open(model, file, hints or Hints())
    items = items or opened.annotations() or [Item(file)]
    if isinstance(model, Classifier):
        for item in items:
            yield item, Prediction(*class_of(partial(_audio, opened, item), model, forced))
        return
    framing = model.framing
    if opened.array is not None and not holds_samples(opened.array):
        answer = pooled(model, as_frames(opened.array), forced)
        yield from ((item, answer) for item in items)
        return
    with excerpts(opened) as samples:
        for item in items:
            stretch = Stretch(samples, item)
            frames = cut(stretch, framing, _most(model), SCANNED_SAMPLES)
            if item.start_s is None and not stretch.frames(framing):
                raise WhatsigError(f"shorter than the model's {framing.frame_length} samples")
            yield item, pooled(model, frames, forced)


def pooled(model: FrameModel, frames: NDArray[Any], forced: bool = False) -> Prediction:
    """Answer once for all the frames of a recording."""
    if not len(frames):
        if forced:
            raise WhatsigError("silent, or too short, so that there is nothing to choose by")
        return Prediction(UNKNOWN, 1.0)
    frames = frames[evenly(len(frames), _most(model))]
    logits, excess = _judged(model, frames)
    if excess > 0 and not forced:
        noise = np.random.default_rng(0).normal(0, 10 ** (-NOISIER_DB / 20) / 2**0.5, frames.shape)
        logits, again = _judged(model, unit_power(as_floats(frames)) + noise)
        if again > 0:
            return Prediction(UNKNOWN, float(sureness(min(excess, again))))
    shares = softmax(logits).mean(axis=0)
    return Prediction(model.card.labels[shares.argmax()], float(shares.max()))


def _judged(model: FrameModel, frames: NDArray[Any]) -> tuple[NDArray[Any], float]:
    """Return the frames' logits, and their excess over what the model knows."""
    logits, embeddings = all_outputs(model, frames)
    reference = model.reference
    return logits, float(reference.excess(reference.novelty(embeddings))) if reference else 0.0


def _audio(opened: Opened, item: Item) -> Iterator[NDArray[np.float32]]:
    first = round((item.start_s or 0) * AUDIO_RATE_HZ)
    left = sys.maxsize if item.end_s is None else round(item.end_s * AUDIO_RATE_HZ)
    for chunk in opened.recording.audio():
        if len(part := chunk[max(first, 0) : left]):
            yield part
        first, left = first - len(chunk), left - len(chunk)
        if left <= 0:
            return


def frames_in(model: FrameModel, file: Path) -> NDArray[Any] | None:
    """Open a file of frames, and check them all. A recording gives None."""
    if (suffix := file.suffix.lower()) == ".npy":
        array = open_npy(file)
        samples = array.size // (1 if array.dtype.kind == "c" else 2)
        if holds_samples(array) and samples > model.framing.frame_length:
            return None
    elif suffix != ".npz":
        return None
    frames = load_frames(file)
    for first in range(0, len(frames), step := _most(model)):
        as_floats(frames[first : first + step], first)
    return frames


def _most(model: FrameModel) -> int:
    return max(FEWEST_FRAMES, JUDGED_SAMPLES // model.framing.frame_length)


def _open(model: Model, file: Path, hints: Hints) -> Opened:
    """To a model of I/Q, two channels of audio are I and Q."""
    opened, audio = None, isinstance(model, Classifier) or model.framing.audio
    if not audio and hints.iq is None and file.suffix.lower() in AUDIO:
        with suppress(WhatsigError):
            opened = open_example(file, replace(hints, iq=True))
    opened = opened or open_example(file, hints)
    if opened.is_audio != audio:
        kinds = ("I/Q", "audio")
        raise WhatsigError(f"it is {kinds[not audio]}, but the model learned from {kinds[audio]}")
    unstated = not (audio or opened.rate_hz or opened.array is not None)
    if unstated and isinstance(model, FrameModel) and (rate_hz := model.framing.sample_rate_hz):
        usual = f"the model learned from {rate_hz * model.framing.decimation:.10g} Hz"
        raise WhatsigError(f"it states no sample rate; give --rate ({usual})")
    return opened
