"""Label whole recordings with a model of frames."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.bundle import softmax
from whatsig.errors import WhatsigError
from whatsig.identify.frames import (
    FrameModel,
    Prediction,
    as_floats,
    as_frames,
    frame_outputs,
    load_frames,
)
from whatsig.identify.framing import Stretch, cut, evenly
from whatsig.identify.unknown import UNKNOWN, sureness
from whatsig.recordings.examples import AUDIO, Item, Opened, open_example, open_npy
from whatsig.recordings.excerpts import excerpts, holds_samples
from whatsig.recordings.recording import Hints

JUDGED_SAMPLES, FEWEST_FRAMES, SCANNED_SAMPLES = 2**16, 32, 2**24
"""Of each recording or annotation: what the model sees, and what is searched for it."""


def predict_recording(
    model: FrameModel,
    file: Path,
    hints: Hints | None = None,
    *,
    items: Sequence[Item] | None = None,
    forced: bool = False,
) -> Iterator[tuple[Item, Prediction]]:
    """Yield an answer for each of `items`: by default each annotation, or else the whole file."""
    opened, framing = _open(model, file, hints or Hints()), model.framing
    items = items or opened.annotations() or [Item(file)]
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
    logits, embeddings = map(np.concatenate, zip(*frame_outputs(model, frames), strict=True))
    reference = None if forced else model.reference
    if reference and (excess := reference.excess(reference.novelty(embeddings))) > 0:
        return Prediction(UNKNOWN, float(sureness(excess)))
    shares = softmax(logits).mean(axis=0)
    return Prediction(model.card.labels[shares.argmax()], float(shares.max()))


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


def _open(model: FrameModel, file: Path, hints: Hints) -> Opened:
    """To a model of I/Q, two channels of audio are I and Q."""
    opened, audio = None, model.framing.audio
    if not audio and hints.iq is None and file.suffix.lower() in AUDIO:
        with suppress(WhatsigError):
            opened = open_example(file, replace(hints, iq=True))
    opened = opened or open_example(file, hints)
    if opened.is_audio != audio:
        kinds = ("I/Q", "audio")
        raise WhatsigError(f"it is {kinds[not audio]}, but the model learned from {kinds[audio]}")
    unstated = not (audio or opened.rate_hz or opened.array is not None)
    if unstated and (rate_hz := model.framing.sample_rate_hz):
        raise WhatsigError(f"it states no sample rate; give --rate (the model's is {rate_hz:.10g})")
    return opened
