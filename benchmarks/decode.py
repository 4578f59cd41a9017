"""How many of the paper's 97 modes `whatsig identify --decode` reads from `uhf` recordings.

    python benchmarks/decode.py FOLDER [MODE...] [--seed N] [--model BUNDLE]

fldigi sends one whole transmission of test prose in each mode, which FOLDER keeps for the next
run. Nothing tells the command the mode or the tuning.
"""

import argparse
import difflib
import os
import re
import subprocess
import sys
import tempfile
import time
import wave
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soxr
from clips import identify
from tenacity import retry, stop_after_attempt

from whatsig.catalog import MODES, NOISE, PAPER_IDS
from whatsig.channel.conditions import TEST_CONDITIONS
from whatsig.channel.receiver import receive
from whatsig.datasets.store import Split
from whatsig.identify.classify import BUNDLED_MODEL
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.sources import text
from whatsig.sources.fldigi import headless, session
from whatsig.sources.fldigi.isolation import ISOLATE, SYSTEM_PATH

TEXT_S, FEWEST_CHARACTERS, QUIET_S = 20, 60, 2
RECOVERED = 0.9
"""The share of the characters sent that must be read, in order."""
SHORTEST_RUN = 4
"""Fewer characters in a row may be right by chance, and do not count."""


def send(name: str, folder: Path) -> None:
    """Record one transmission, from its preamble to its tail. This runs in isolation."""
    mode, rng = MODES[name], np.random.default_rng(zlib.crc32(name.encode()))
    prose = " ".join(re.findall("[A-Za-z]+", text.prose(rng, 40_000, Split.TEST)))
    settings = {"WAV_SAMPLERATE": session.WAV_RATE_SETTING[mode.fldigi_rate_hz]}
    with tempfile.TemporaryDirectory() as home:
        with headless.running(Path(home), mode.fldigi_modem, settings) as fldigi:
            fldigi.modem.set_carrier(session.CARRIER_HZ)
            overhead_s = session.send("e")  # A long interleaver must have time to fill.
            enough, _ = session.fill(prose, max(TEXT_S, 2 * overhead_s), overhead_s, 1)
            message = prose[: max(len(enough), FEWEST_CHARACTERS)]
            wav = session.start_capture(Path(home))
            size = 2 * mode.fldigi_rate_hz * (session.send(message) - 0.5)
            headless.wait_for(lambda: wav.stat().st_size >= size, "whole file")
            headless.wait_for(lambda: fldigi.main.get_trx_state() == "RX", "end")
        with wave.open(str(wav)) as file:
            samples = np.frombuffer(file.readframes(file.getnframes()), "<i2") / np.float32(32768)
    (folder / f"{name}.txt").write_text(message)
    np.save(folder / f"{name}.npy", soxr.resample(samples, mode.fldigi_rate_hz, AUDIO_RATE_HZ))


@retry(stop=stop_after_attempt(3), reraise=True)
def heard(name: str, folder: Path, seed: int) -> np.ndarray:
    if not (folder / f"{name}.npy").exists():
        command = [*ISOLATE, sys.executable, __file__, folder, name, "--send"]
        subprocess.run(command, env={**os.environ, "PATH": SYSTEM_PATH}, check=True, timeout=300)
    clean = np.load(folder / f"{name}.npy")
    clean = np.pad(clean, (QUIET_S * AUDIO_RATE_HZ, -len(clean) % AUDIO_RATE_HZ + AUDIO_RATE_HZ))
    share = np.cumsum(np.abs(np.fft.rfft(clean)) ** 2)
    band_hz = np.searchsorted(share / share[-1], [0.005, 0.995]) * AUDIO_RATE_HZ / len(clean)
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    return receive(clean[None], band_hz[None], TEST_CONDITIONS["uhf"], rng).audio[0]


def characters_right(sent: str, read: str) -> int:
    """Several modes have only capitals, and RTTY breaks its lines."""
    sent, read = (" ".join(each.upper().split()) for each in (sent, read))
    runs = difflib.SequenceMatcher(None, sent, read, autojunk=len(sent) > 3000)
    return sum(run.size for run in runs.get_matching_blocks() if run.size >= SHORTEST_RUN)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("modes", nargs="*", default=[id_ for id_ in PAPER_IDS if id_ != NOISE])
    parser.add_argument("--seed", type=int, default=0, help="of the channel")
    parser.add_argument("--model", type=Path, default=BUNDLED_MODEL)
    parser.add_argument("--send", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    if options.send:
        return send(options.modes[0], options.folder)
    options.folder.mkdir(parents=True, exist_ok=True)

    def trial(name: str) -> bool:
        clip = heard(name, options.folder, options.seed)
        (signals,) = identify([clip], options.model, "--decode")
        signals.sort(key=lambda signal: signal["start_s"])
        sent = (options.folder / f"{name}.txt").read_text()
        read = " ".join(signal.get("text", "") for signal in signals)
        share = characters_right(sent, read) / len(sent.strip())
        named = " ".join(signal["mode"] for signal in signals)
        print(f"{name:18} {share:6.1%} of {len(sent):5} sent, {len(read):5} printed  {named}")
        return share >= RECOVERED

    began = time.monotonic()
    with ThreadPoolExecutor(2 * (os.cpu_count() or 1)) as pool:  # Most of a trial is waiting.
        passed = dict(zip(options.modes, pool.map(trial, options.modes), strict=True))
    print(f"{sum(passed.values())} of {len(passed)} recovered in {time.monotonic() - began:.0f} s")
    print("Not recovered:", " ".join(name for name in passed if not passed[name]) or "none")
    return None


if __name__ == "__main__":
    main()
