"""Choose the frame length, the sample rate and the tuning that suit a collection."""

import math
from dataclasses import dataclass, replace

import numpy as np

from whatsig.identify.frames import as_frames, reading
from whatsig.identify.framing import Framing, Stretch, evenly
from whatsig.params.iq_sources import File
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.recordings.examples import NOMINAL_RATE_HZ, open_example
from whatsig.recordings.excerpts import excerpts, holds_samples
from whatsig.sources.collection import Collection

IQ_FRAME, LONGEST_IQ_FRAME, AUDIO_FRAME = 128, 1024, 1024
PROBED_ITEMS = 100
NARROW, OVERSAMPLING, MOST_DECIMATION = 16, 4, 1024
"""Signals so many times narrower than the rate are decimated, to at least so many times."""
SYMBOLS, FEWEST_FRAMES = 12, 16
"""That a frame should hold of the narrowest class, and a typical recording of frames."""
TONE_BINS = 6
"""A signal within so few bins of its spectrum has no width that could be measured."""


@dataclass(frozen=True)
class Seen:
    """What one labelled item's spectrum shows."""

    label: str | None
    rate_hz: float | None
    seconds: float
    crowded: bool
    center_hz: float | None = None
    width_hz: float = 0.0
    """Zero for a tone, and if there is no signal."""

    @classmethod
    def of(cls, stretch: Stretch) -> "Seen":
        (first, last), rate_hz = stretch.span, stretch.rate_hz
        seconds = (last - first) / rate_hz
        seen = cls(stretch.item.label, stretch.samples.rate_hz, seconds, stretch.crowded)
        band = stretch.band if seen.crowded or first == last else stretch.spectrum.occupied()
        if first == last or not band:
            return seen
        width = band[1] - band[0]
        measured = seen.crowded or width * len(stretch.spectrum.cycles) > TONE_BINS
        return replace(seen, center_hz=rate_hz * sum(band) / 2, width_hz=rate_hz * width * measured)


def choose_framing(collection: Collection, params: File) -> Framing:
    """The rate is the lowest of the labelled recordings' that loses none of their signals."""
    if collection.audio:
        return Framing(params.frame_length or AUDIO_FRAME, AUDIO_RATE_HZ / 2, audio=True)
    seen, lengths = _probe(collection)
    stated = sorted({each.rate_hz for each in seen if each.rate_hz})
    needed_hz = max((2 * abs(each.center_hz or 0) + each.width_hz for each in seen), default=0)
    rate_hz = min((r for r in stated if r >= needed_hz), default=max(stated, default=None))
    framing = Framing(params.frame_length or min(lengths, default=IQ_FRAME), rate_hz)
    if lengths:  # Frames that are ready cannot be tuned or lengthened.
        return replace(framing, sample_rate_hz=rate_hz or params.sample_rate_hz)
    framing = _narrowed(framing, seen, params.carrier)
    return framing if params.frame_length else _lengthened(framing, seen)


def _probe(collection: Collection) -> tuple[list[Seen], set[int]]:
    """Look at some labelled items of every class. Files of frames only give their lengths."""
    labelled = [item for item in collection.items if item.label]
    firsts = {item.label: item for item in labelled}.values()
    probed = {*firsts, *(labelled[index] for index in evenly(len(labelled), PROBED_ITEMS))}
    seen, lengths = [], set()
    for item in (item for item in labelled if item in probed):
        with reading(item.file):
            opened = open_example(item.file, collection.hints)
            if opened.array is not None and not holds_samples(opened.array):
                lengths.add(as_frames(opened.array).shape[2])
                continue
            with excerpts(opened) as samples:
                seen.append(Seen.of(Stretch(samples, item)))
    return seen, lengths


def _narrowed(framing: Framing, seen: list[Seen], carrier: str) -> Framing:
    """Tune to signals that have neighbours or fill little of the band, and decimate."""
    rate_hz, widest = framing.sample_rate_hz or NOMINAL_RATE_HZ, max(s.width_hz for s in seen)
    heard = [(each, each.center_hz) for each in seen if each.center_hz is not None]
    # One class may be noise. Others that look like it are signals as wide as the band.
    unheard = {each.label for each in seen} - {each.label for each, _ in heard}
    crowded = any(each.crowded for each in seen)
    if not crowded and (not 0 < NARROW * widest < rate_hz or len(unheard) > 1):
        return framing
    low = min(center - each.width_hz / 2 for each, center in heard)
    high = max(center + each.width_hz / 2 for each, center in heard)
    fixed = not crowded and (
        carrier == "evidence"
        or (carrier == "auto" and (high - low < 2 * widest or _apart(heard, widest)))
    )
    needed_hz = max(OVERSAMPLING * widest, 1.3 * (high - low) * fixed)
    samples = rate_hz * float(np.median([each.seconds for each in seen]))
    most = min(rate_hz / needed_hz, samples / FEWEST_FRAMES / framing.frame_length, MOST_DECIMATION)
    decimation = 2 ** math.floor(math.log2(max(most, 1)))
    if fixed and decimation == 1:
        return framing
    rate_hz /= decimation
    return replace(
        framing,
        sample_rate_hz=framing.sample_rate_hz and rate_hz,
        decimation=decimation,
        width=widest / rate_hz,
        tuning=(low + high) / 2 / rate_hz if fixed else None,
        filtered=crowded,
    )


def _apart(heard: list[tuple[Seen, float]], widest: float) -> bool:
    """Whether each class keeps to a frequency, so that this is evidence."""
    centers: dict[str | None, list[float]] = {}
    for each, center in heard:
        centers.setdefault(each.label, []).append(center)
    spreads = [max(found) - min(found) for found in centers.values() if found[1:]]
    return bool(spreads) and max(spreads) < widest / 2


def _lengthened(framing: Framing, seen: list[Seen]) -> Framing:
    """Make frames long enough for the narrowest class, as far as the recordings' length allows."""
    rate_hz = framing.sample_rate_hz or NOMINAL_RATE_HZ / framing.decimation
    labels = {each.label for each in seen}
    medians = (np.median([s.width_hz for s in seen if s.label == label]) for label in labels)
    widths = [*sorted(float(width) for width in medians if width), math.inf, math.inf]
    if framing.decimation == 1 and 2 * NARROW * widths[1] > rate_hz:
        return framing  # One narrow class is known by its width.
    wanted = SYMBOLS * rate_hz / widths[0]
    allowed = rate_hz * float(np.median([each.seconds for each in seen])) / (4 * FEWEST_FRAMES)
    length = framing.frame_length
    while length < wanted and 2 * length <= min(allowed, LONGEST_IQ_FRAME):
        length *= 2
    return replace(framing, frame_length=length)
