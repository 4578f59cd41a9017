"""Choose the frame length, the sample rate and the tuning that suit a collection."""

import math

import numpy as np

from whatsig.identify.frames import as_frames, reading
from whatsig.identify.framing import Framing, Stretch, evenly
from whatsig.params.iq_sources import File
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.recordings.examples import open_example
from whatsig.recordings.excerpts import excerpts, holds_samples
from whatsig.sources.collection import Collection

IQ_FRAME, AUDIO_FRAME = 128, 1024
PROBED_ITEMS = 100
OVERSAMPLING = 4
"""Signals that are cut out of a crowded band keep at least so many samples a second per hertz."""


def choose_framing(collection: Collection, params: File) -> Framing:
    """The rate is the lowest of the labelled recordings' that loses none of their signals."""
    if collection.audio:
        return Framing(params.frame_length or AUDIO_FRAME, AUDIO_RATE_HZ / 2, audio=True)
    labelled = [item for item in collection.items if item.label]
    firsts = {item.label: item for item in labelled}.values()
    probed = {*firsts, *(labelled[index] for index in evenly(len(labelled), PROBED_ITEMS))}
    rates, lengths, widths, crowded, needed_hz = set(), set(), [], False, 0.0
    for item in (item for item in labelled if item in probed):
        with reading(item.file):
            opened = open_example(item.file, collection.hints)
            if opened.array is not None and not holds_samples(opened.array):
                lengths.add(as_frames(opened.array).shape[2])
                continue
            with excerpts(opened) as samples:
                stretch = Stretch(samples, item)
                rates.add(samples.rate_hz or math.inf)
                crowded |= stretch.crowded
                if band := stretch.band:
                    widths.append((band[1] - band[0]) * stretch.rate_hz)
                needed_hz = max(needed_hz, _needed_rate(stretch))
    length = params.frame_length or min(lengths, default=IQ_FRAME)
    if not (stated := sorted(rates - {math.inf})):
        return Framing(length, params.sample_rate_hz, band_hz=max(widths) if crowded else None)
    if crowded:
        halvings = max(0, math.floor(math.log2(stated[-1] / (OVERSAMPLING * max(widths)))))
        return Framing(length, stated[-1] / 2 ** min(halvings, 10), band_hz=max(widths))
    return Framing(length, next((rate for rate in stated if rate >= needed_hz), stated[-1]))


def _needed_rate(stretch: Stretch) -> float:
    """Return the rate whose band holds most of the power of the stretch's signals."""
    first, last = stretch.span
    if first == last or not (spectrum := stretch.spectrum).excess.any():
        return 0.0
    edge = np.quantile(np.abs(spectrum.cycles), 0.8, weights=spectrum.excess, method="inverted_cdf")
    return 2 * float(edge) * stretch.rate_hz
