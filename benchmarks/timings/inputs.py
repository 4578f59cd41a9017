"""Simulated recordings, of test prose that no model has trained on."""

from functools import cache
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np
import soxr
from clips import HeldOut

from timings.bench import Bench
from whatsig.catalog import NOISE
from whatsig.channel import link
from whatsig.channel.conditions import TEST_CONDITIONS
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.recordings.wav import write_wav

OVER_S = 15
CODECS = {".wav": "pcm_s16le", ".flac": "flac", ".mp3": "libmp3lame"}


@cache
def held_out(bench: Bench) -> HeldOut:
    return HeldOut(bench.corpus or bench.output("modes.ingest"))


def overs(bench: Bench, seconds: int, seed: int = 0) -> np.ndarray:
    """Return `hf` audio in which the modes take turns, each newly tuned and faded."""
    held, rng = held_out(bench), np.random.default_rng([seconds, seed])
    modes = [mode for mode in np.roll(held.modes, seed) if mode != NOISE]
    turns = islice(cycle(modes), -(-seconds // OVER_S))
    sent = (held.send([mode], OVER_S, TEST_CONDITIONS["hf"], rng).audio[0] for mode in turns)
    return np.concatenate([0.1 * each / each.std() for each in sent])[: seconds * AUDIO_RATE_HZ]


def wav(bench: Bench, seconds: int) -> Path:
    return bench.file(f"{seconds}s.wav", lambda file: write_wav(file, overs(bench, seconds)))


def clip(bench: Bench, seed: int, rate_hz: int = 48000, suffix: str = ".wav") -> Path:
    """Return 8 s of one mode."""

    def make(file: Path) -> None:
        audio = soxr.resample(overs(bench, 8, seed), AUDIO_RATE_HZ, rate_hz)
        frame = av.AudioFrame.from_ndarray(audio[None], "fltp", "mono")
        frame.sample_rate = rate_hz
        with av.open(file, "w") as container:
            stream = container.add_stream(CODECS[suffix], rate_hz, layout="mono")
            container.mux(stream.encode(frame) + stream.encode(None))

    return bench.file(f"clip-{seed}-{rate_hz}{suffix}", make)


def write_capture(file: Path, audio: np.ndarray) -> None:
    """Write the 8-bit I/Q at 1 MHz that the paper's HackRF records of audio sent on USB."""
    with file.open("wb") as out:
        for block in link.capture(audio, link.RECEIVERS["r1"], np.random.default_rng(0)):
            out.write((block.view(np.float32) + 128).astype(np.uint8).tobytes())


def capture(bench: Bench, seconds: int) -> Path:
    name = f"{seconds}s_1000k.cu8"
    return bench.file(name, lambda file: write_capture(file, overs(bench, seconds)))
