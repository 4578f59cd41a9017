"""Play audio through one fldigi: `python -m whatsig.decoding.playback FOLDER`.

It reads a `Job` from FOLDER/job.json and sound from FOLDER/audio.wav, and prints the bytes that
fldigi decodes. Like everything that starts fldigi, it must have a network to itself.
"""

import json
import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whatsig.sources.fldigi.headless import open_audio_file, running, wait_for, xdotool

TEXT_PORT = ("127.0.0.1", 7322)
"""fldigi's ARQ port. At high speed its window, and so its XML-RPC, drops characters."""
HIGH_SPEED = "<HS:on>"
QUIET_S = 0.6
"""The port is written 20 times a second. Quiet for this long after the audio, it has no more."""
HEAD_BYTES = 4096


@dataclass(frozen=True)
class Job:
    modem: str
    carrier_hz: int
    settings: dict[str, float]


@contextmanager
def played(home: Path, fldigi: Any) -> Iterator[None]:
    """Enter when fldigi has heard the audio, which a FIFO shows.

    The last sample is held back, or fldigi would go on to make letters of silence.
    """
    import fcntl  # Windows has neither, and imports this module for its `Job`.
    import termios

    os.mkfifo(fifo := home / "playback")  # The name that its dialog offers.
    open_audio_file("Playback")

    def decline_to_loop() -> int:
        for question in xdotool("search --onlyvisible --name ^$")[1:]:  # The first is the screen.
            if geometry := xdotool(f"getwindowgeometry {question}"):
                width, height = map(int, geometry[-1].split("x"))
                xdotool(f"mousemove --window {question} {width - 25} {height - 22} click 1")  # No
        return os.open(fifo, os.O_WRONLY | os.O_NONBLOCK)  # which fails until fldigi opens it

    pipe = wait_for(decline_to_loop, "playback", 20)
    os.set_blocking(pipe, True)
    audio = memoryview((home / "audio.wav").read_bytes())
    with os.fdopen(pipe, "wb") as stream:
        stream.write(audio[:HEAD_BYTES])
        stream.flush()
        fldigi.main.run_macro(0)
        stream.write(audio[HEAD_BYTES:-2])
        stream.flush()
        wait_for(lambda: not any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4))), "progress")
        yield


def main(home: Path) -> None:
    job = Job(**json.loads((home / "job.json").read_bytes()))
    with running(home, job.modem, job.settings, HIGH_SPEED) as fldigi:
        fldigi.main.set_squelch(False)
        fldigi.modem.set_carrier(job.carrier_hz)
        port = wait_for(lambda: socket.create_connection(TEXT_PORT, QUIET_S), "ARQ port")
        heard = threading.Event()

        def copy() -> None:
            while True:
                last = heard.is_set()
                with suppress(TimeoutError):
                    while text := port.recv(2**16):
                        sys.stdout.buffer.write(text)
                    return
                if last:
                    return

        (copier := threading.Thread(target=copy, daemon=True)).start()
        with played(home, fldigi):
            heard.set()
            copier.join()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
