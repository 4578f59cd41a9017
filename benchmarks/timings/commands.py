"""The commands and the APIs, on an input and on ten times as much."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from timings import server
from timings.bench import GROWTH, WHATSIG, Bench, growth
from timings.inputs import capture, clip, held_out, wav
from timings.meter import Cost, measure
from whatsig.channel.conditions import TEST_CONDITIONS
from whatsig.datasets.store import open_dataset
from whatsig.recordings.wav import write_wav

FILE_API = """
import sys
from whatsig.wideband.files import identify_recording
identify_recording(sys.argv[1])
"""
STREAM_API = """
import sys
from whatsig.identify.classify import Classifier
from whatsig.identify.stream import Stream
from whatsig.recordings.audio import read_audio
stream = Stream(Classifier())
for chunk in read_audio(sys.argv[1]):
    for start in range(0, len(chunk), 160):
        stream.feed(chunk[start : start + 160])
stream.flush()
"""
LEARN_MINUTES = 0.2


def whatsig(*words: object, **options: object) -> Cost:
    """Run a command in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        return measure(WHATSIG, *words, cwd=folder, **options)


def frames(bench: Bench, size: int) -> Path:
    """Return the I/Q track's frames, ten times over, as a user's .npz."""

    def make(file: Path) -> None:
        data = open_dataset(bench.output("iq.ingest", size))
        x, y = (np.repeat(data[name], 10, axis=0) for name in "xy")
        np.savez(file, x=x, y=y, classes=data.metadata.classes)

    return bench.file(f"frames-{size}.npz", make)


def lessons(bench: Bench, size: int) -> Path:
    """Return a folder for each of two new modes: known ones, played at a wrong speed."""

    def make(folder: Path) -> None:
        held, rng = held_out(bench), np.random.default_rng(size)
        for mode in held.modes[:2]:
            (own := folder / f"slow-{mode}").mkdir(parents=True)
            sent = held.send([mode] * 5 * size, 6, TEST_CONDITIONS["uhf"], rng).audio
            for number, audio in enumerate(sent):
                write_wav(own / f"{number}.wav", audio, 6000)

    return bench.file(f"lessons-{size}", make)


def run(bench: Bench) -> None:
    def audio(seconds: int, size: int) -> Path:
        return wav(bench, seconds * size)

    def served(request, size: int) -> Cost:
        return server.served(request, audio(60, size))

    def predict(size: int) -> Cost:
        return whatsig("predict", bench.output("iq.evaluate") / "model", frames(bench, size))

    identify, python = partial(whatsig, "identify"), partial(measure, sys.executable, "-c")
    exports = ("--plot", "a.png", "--csv", "a.csv", "--labels", "a.txt")
    raw = ("--format", "cu8", "--rate", "1M")
    learn = partial(whatsig, "learn", "--out", "model", "--minutes", LEARN_MINUTES)
    work = {
        "`identify`, 6 min of audio": lambda n: identify(audio(360, n)),
        "`identify`, 5 s of I/Q at 1 MHz": lambda n: identify(capture(bench, 5 * n)),
        "`identify`, 50 clips": lambda n: identify(*(clip(bench, i % 12) for i in range(50 * n))),
        "`identify` with exports, 1 min": lambda n: identify(audio(60, n), *exports),
        "`identify --decode`, 6 s": lambda n: identify(audio(6, n), "--decode"),
        "`listen`, 1 min of audio": lambda n: whatsig("listen", "-", "--json", stdin=audio(60, n)),
        "`listen`, 5 s of I/Q": lambda n: whatsig(
            "listen", "-", "--json", *raw, stdin=capture(bench, 5 * n)
        ),
        "Python `identify_recording`, 1 min": lambda n: python(FILE_API, audio(60, n)),
        "Python `Stream`, 1 min in chunks of 20 ms": lambda n: python(STREAM_API, audio(60, n)),
        **{
            f"HTTP `/api/{route}`, 1 min": partial(served, partial(server.post, route))
            for route in ("identify", "waterfall", "audio")
        },
        "HTTP `/api/listen`, 1 min": partial(served, server.stream),
        f"`learn --minutes {LEARN_MINUTES}`, 6,600 frames": lambda n: learn(frames(bench, n)),
        "The same, 10 clips of audio": lambda n: learn(lessons(bench, n)),
        "`predict`, 6,600 frames": predict,
    }
    rows = {name: partial(growth, each) for name, each in work.items()}
    bench.table(("Work, and ten times as much", *GROWTH), rows)
