"""Sort whole recordings into the classes that a model was taught."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from whatsig.catalog import CARRIER, NOISE, UNKNOWN
from whatsig.identify.classify import Classifier
from whatsig.identify.signal import Signal
from whatsig.identify.stream import identify_audio

LEAST_SHARE = 0.25
"""A class must be heard for this share of the time that the longest signal is."""


def class_of(
    audio: Callable[[], Iterable[NDArray[np.float32]]], classifier: Classifier, forced: bool = False
) -> tuple[str, float]:
    """Return a recording's class, as its teacher named it, or unknown; and the confidence.

    `audio` gives the recording's chunks, as `Recording.audio` does. A model that was taught
    nothing answers with the mode of the strongest signal. If `forced`, it is never unknown.
    """
    signals = identify_audio(audio(), classifier)
    names = {each.label: each.name for each in classifier.taught}

    def likeliest(labels: Sequence[str]) -> tuple[str, float]:
        chosen = identify_audio(audio(), classifier, labels)
        label, confidence = (chosen[0].mode, chosen[0].confidence) if chosen else (NOISE, 1.0)
        return names.get(label, label), confidence

    for signal in lasting(signals):
        if signal.mode in names or not (names or signal.mode == UNKNOWN):
            return names.get(signal.mode, signal.mode), signal.confidence
        if alike := [each.label for each in classifier.taught if signal.mode in each.also]:
            name, confidence = likeliest(alike)
            return name, round(confidence * signal.confidence, 3)
    if not signals and (NOISE in names or not names):
        return names.get(NOISE, NOISE), 1.0
    if forced:
        return likeliest([label for label in names or classifier.labels if label != UNKNOWN])
    return UNKNOWN, signals[0].confidence if signals else 1.0


def lasting(signals: Sequence[Signal]) -> list[Signal]:
    """Leave out the modes that are only glimpsed, as a stretch of another may be misnamed."""
    seconds: dict[str, float] = defaultdict(float)
    for signal in signals:
        seconds[signal.mode] += signal.end_s - signal.start_s
    longest = max((time for mode, time in seconds.items() if mode != CARRIER), default=0)
    return [signal for signal in signals if seconds[signal.mode] >= LEAST_SHARE * longest]
