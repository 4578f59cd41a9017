"""Identify one region of a recording, with nothing else to distract the search."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from whatsig.identify.classify import Classifier
from whatsig.identify.isolate import FRAME, WINDOW, Passband, bin_of
from whatsig.identify.measure import noise_density
from whatsig.identify.signal import Signal, ranked
from whatsig.identify.stream import identify_audio
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.recordings.recording import Recording
from whatsig.wideband.files import placed
from whatsig.wideband.regions import AUDIBLE_HZ, Region, cut, pitch_hz, samples_in
from whatsig.wideband.scanner import Scanner


def identify_region(recording: Recording, region: Region, classifier: Classifier) -> list[Signal]:
    """Return the signals whose centres lie in a region, strongest first."""
    region, capture, dial_hz = region.within(recording), recording.iq, 0.0
    if capture and region.width_hz > AUDIBLE_HZ:
        step = capture.encoding.step
        scanner = Scanner(classifier, capture.rate_hz, real=capture.real, step=step)
        found = [each for chunk in samples_in(recording, region) for each in scanner.feed(chunk)]
        found += scanner.flush()
    else:
        if capture:
            dial_hz = region.center_hz - pitch_hz(region)
            (channel,) = cut(recording, [replace(region, low_hz=dial_hz, high_hz=dial_hz + 3700)])
            audio = channel.audio(channel.center_hz - dial_hz)
        else:
            audio = np.concatenate(list(samples_in(recording, region)))
        windows = _alone(audio, region.low_hz - dial_hz, region.high_hz - dial_hz)
        found = identify_audio(windows, classifier)
    channel_heard = None if capture else region.channel
    moved = (
        replace(each, center_hz=round(each.center_hz + dial_hz, 1), channel=channel_heard)
        for each in found
    )
    center_hz = recording.center_hz(region.start_s, region.end_s)
    return ranked(
        placed(each, center_hz, region.start_s)
        for each in moved
        if region.low_hz <= each.center_hz <= region.high_hz
    )


def _alone(
    audio: NDArray[np.float32], low_hz: float, high_hz: float
) -> Iterator[NDArray[np.float32]]:
    """Yield windows in which all but one band is replaced by noise as strong as that beside it.

    Silence would not do: the band's own noise would then stand out like a signal.
    """
    rng = np.random.default_rng(0)
    for start in range(0, len(audio), WINDOW):
        window = audio[max(min(start, len(audio) - WINDOW), 0) : start + WINDOW]
        if len(window) < FRAME:
            yield window
            return
        density = noise_density(Passband.of(window).spectrum, bin_of(low_hz), bin_of(high_hz) + 1)
        hz = np.fft.rfftfreq(len(window), 1 / AUDIO_RATE_HZ)
        noise = np.fft.rfft(rng.normal(0, density**0.5, len(window)))
        kept = np.where((low_hz <= hz) & (hz <= high_hz), np.fft.rfft(window), noise)
        fresh = min(len(audio) - start, WINDOW)
        yield np.fft.irfft(kept, len(window))[-fresh:].astype(np.float32)
