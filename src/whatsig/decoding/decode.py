"""Cut each signal out of its recording, tune it, and have a headless fldigi read it."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tenacity import retry, retry_if_exception_type, stop_after_attempt

from whatsig.catalog import MODES, Mode
from whatsig.decoding import playback
from whatsig.decoding.tuning import fine_tuned
from whatsig.errors import WhatsigError
from whatsig.identify.classify import Classifier
from whatsig.identify.signal import Signal
from whatsig.identify.stream import identify_audio
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.recordings.recording import Recording
from whatsig.recordings.wav import write_wav
from whatsig.sources.fldigi import isolation
from whatsig.sources.fldigi.headless import RTTY_BAUD_SETTING, RTTY_CUSTOM_SHIFT
from whatsig.wideband.regions import Baseband, Region, cut, pitch_hz

NO_TEXT = ("hell", "wefax", "fsq")
"""Families of which fldigi shows pictures, or keeps the text to its own window."""
FIXED_CARRIERS_HZ = {"ofdm2000": 1325, "ofdm2000f": 1325, "ofdm3500": 2250}
MARGIN_S = 30.0
"""A long interleaver takes nearly this to fill and to empty, and may not be named meanwhile."""
BLOCK = 32
MOST_AT_ONCE = 4
ATTEMPTS = 3
SETTINGS: dict[str, float] = {"RSIDNOTIFYONLY": 1}
"""The OFDM modems always listen for RSID, and would restart and lose text on hearing it."""


def has_text(mode: str) -> bool:
    """Say whether fldigi turns a mode into text."""
    return mode in MODES and bool(MODES[mode].fldigi_modem) and MODES[mode].family not in NO_TEXT


def check_host() -> None:
    """Raise an error that names what this machine lacks to decode."""
    if sys.platform != "linux":
        raise WhatsigError("decoding runs fldigi unseen, which needs Linux; try `listen --fldigi`")
    if missing := isolation.missing_programs():
        packages = "fldigi xvfb xdotool iproute2 util-linux"
        raise WhatsigError(f"decoding needs {', '.join(missing)}; on Debian, install {packages}")
    if refusal := isolation.namespace_refusal():
        raise WhatsigError(
            "decoding keeps fldigi off the network with a user namespace, which this machine "
            f"refuses ({refusal}); see docs/decode.md"
        )


def decode(
    recording: Recording, signals: Sequence[Signal], classifier: Classifier
) -> list[str | None]:
    """Return each signal's plain text, or None for a mode of which fldigi gives none."""
    if not (readable := [each for each in signals if has_text(each.mode)]):
        return [None] * len(signals)
    check_host()
    if not recording.path.is_file():
        raise WhatsigError("--decode reads it a second time, so it cannot be a pipe")
    bands = cut(recording, [Region.around(each, MARGIN_S) for each in readable])
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_AT_ONCE)) as pool:
        texts = pool.map(_read, bands, readable, [classifier] * len(bands))
        return [next(texts) if has_text(each.mode) else None for each in signals]


def plain_text(received: bytes) -> str:
    """Keep what can be printed, and line ends. Nothing off the air can then act on a screen."""
    kept: list[str] = []
    for letter in re.sub(r"\r+\n?", "\n", received.decode("utf-8", "ignore")).replace("\t", " "):
        if letter == "\b":  # Typists correct themselves.
            del kept[-1:]
        elif letter.isprintable() or letter == "\n":
            kept.append(letter)
    return "".join(kept).strip()


def _while_on(band: Baseband, signal: Signal) -> Baseband:
    """Keep of the margins only what the signal runs on into: fldigi makes letters of noise."""
    before_s = min(signal.start_s, MARGIN_S)
    edges = np.array([before_s, before_s + signal.end_s - signal.start_s]) * band.rate_hz
    first, stop = int(edges[0] // BLOCK), int(edges[1] // BLOCK) + 1
    blocks = np.pad(band.samples, (0, -len(band.samples) % BLOCK)).reshape(-1, BLOCK)
    power = np.mean(np.abs(blocks) ** 2, axis=1)
    noise_share = 1 / (1 + 10 ** (min(signal.snr_db, 60) / 10) * 3000 / band.rate_hz)
    level = power[first:stop].sum() / (stop - first)
    off = np.flatnonzero(power < level * (0.3 + 0.7 * noise_share))
    first = max(off[off <= first], default=0)
    stop = min(off[off >= stop - 1], default=len(power)) + 1
    return replace(band, samples=band.samples[first * BLOCK : stop * BLOCK])


def _read(band: Baseband, signal: Signal, classifier: Classifier) -> str:
    band = _while_on(band, signal)
    if signal.inside:  # Its centre is then the channel's, and must be found again in the audio.
        sound = band.demodulated(signal.inside)
        (signal,) = identify_audio([sound], classifier, among=[signal.mode])
        region = Region.around(signal)
        band = Baseband(sound.astype(np.complex64), AUDIO_RATE_HZ, 0).tuned(region.center_hz)
        band = band.resampled(min(region.width_hz, 2 * region.center_hz))
    mode, band = MODES[signal.mode], band.tuned(signal.center_hz)
    if signal.sideband == "reversed":
        band = replace(band, samples=band.samples.conj())
    middle_hz = round(pitch_hz(Region(low_hz=0, high_hz=signal.bandwidth_hz)))
    carrier_hz = FIXED_CARRIERS_HZ.get(mode.id, middle_hz)
    audio = fine_tuned(band, mode).audio(carrier_hz, mode.fldigi_rate_hz)
    audio = np.pad(audio, (0, round(_delay_s(mode) * mode.fldigi_rate_hz)))
    job = playback.Job(mode.fldigi_modem, carrier_hz, SETTINGS | _settings(signal))
    return plain_text(_play(job, audio, mode.fldigi_rate_hz))


def _delay_s(mode: Mode) -> float:
    """Return the silence that brings the last character out of a modem."""
    symbols = {"olivia": 6 * 64, "contestia": 6 * 32, "mt63": 80, "thor": 48}.get(mode.family, 0)
    return 0.5 + (symbols / mode.baud if symbols else 0)


def _settings(signal: Signal) -> dict[str, float]:
    if signal.mode == "cw" and signal.wpm:
        return {"CWSPEED": min(max(round(signal.wpm), 5), 60), "CWUPPERLIMIT": 70}
    if signal.mode == "rtty" and (baud := signal.baud) and signal.shift_hz:
        return {
            "RTTYBAUD": RTTY_BAUD_SETTING[min(RTTY_BAUD_SETTING, key=lambda n: abs(n - baud))],
            "RTTYSHIFT": RTTY_CUSTOM_SHIFT,
            "RTTYCUSTOMSHIFT": round(signal.shift_hz),
        }
    return {}


@retry(
    retry=retry_if_exception_type(isolation.FldigiError),
    stop=stop_after_attempt(ATTEMPTS),
    reraise=True,
)
def _play(job: playback.Job, audio: NDArray[np.float32], rate_hz: int) -> bytes:
    limit_s = round(90 + len(audio) / rate_hz)
    with tempfile.TemporaryDirectory(prefix="whatsig-") as home:
        Path(home, "job.json").write_text(json.dumps(asdict(job)))
        write_wav(Path(home, "audio.wav"), audio, rate_hz)
        return isolation.run_module(playback, Path(home), limit_s, isolation.ISOLATE)
