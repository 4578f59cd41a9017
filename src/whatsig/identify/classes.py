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
    audio: Callable[[], Iterable[NDArray[np.float32]]], classifier: Classifier
) -> tuple[str, float]:
    """Return a recording's class, as its teacher named it, or unknown; and the confidence.

    `audio` gives the recording's chunks, as `Recording.audio` does. A model that was taught
    nothing answers with the mode of the strongest signal.
    """
    signals = identify_audio(audio(), classifier)
    names = {each.label: each.name for each in classifier.taught}
    if not signals:
        return names.get(NOISE, UNKNOWN if names else NOISE), 1.0
    if not names:
        return signals[0].mode, signals[0].confidence
    for signal in lasting(signals):
        if signal.mode in names:
            return names[signal.mode], signal.confidence
        alike = [each.label for each in classifier.taught if signal.mode in each.also]
        if len(alike) == 1:
            return names[alike[0]], signal.confidence
        if alike:
            chosen = identify_audio(audio(), classifier, alike)[0]
            return names[chosen.mode], round(chosen.confidence * signal.confidence, 3)
    return UNKNOWN, signals[0].confidence


def lasting(signals: Sequence[Signal]) -> list[Signal]:
    """Leave out the modes that are only glimpsed, as a stretch of another may be misnamed."""
    seconds: dict[str, float] = defaultdict(float)
    for signal in signals:
        seconds[signal.mode] += signal.end_s - signal.start_s
    longest = max((time for mode, time in seconds.items() if mode != CARRIER), default=0)
    return [signal for signal in signals if seconds[signal.mode] >= LEAST_SHARE * longest]
