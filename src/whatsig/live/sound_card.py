"""Audio from a sound card, through PortAudio."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from queue import Empty, Full, Queue
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.errors import WhatsigError
from whatsig.live.inputs import MEMORY_S, NOTHING, POLL_S, Block, Input
from whatsig.recordings.audio import Loudest

BLOCK_S = 0.1
BUFFER_S = 20.0
"""When the work falls further behind than this, audio is dropped."""


@dataclass(frozen=True)
class Device:
    number: int
    name: str
    system: str
    """Such as ALSA, Core Audio or WASAPI."""
    channels: int
    rate_hz: float
    default: bool


def devices() -> list[Device]:
    """Return the devices that can record."""
    audio = _portaudio()
    return [
        Device(
            each["index"],
            each["name"],
            audio.query_hostapis(each["hostapi"])["name"],
            each["max_input_channels"],
            each["default_samplerate"],
            each["index"] == audio.default.device["input"],
        )
        for each in audio.query_devices()
        if each["max_input_channels"]
    ]


def find_device(wanted: str | None) -> Device:
    """Find a device by its number, its name or a part of that; or else the system's default."""
    if not (every := devices()):
        raise WhatsigError("no sound card can record here; `whatsig listen -` reads a pipe")
    if wanted is None:
        found = [each for each in every if each.default]
    elif wanted.isdecimal():
        found = [each for each in every if each.number == int(wanted)]
    else:
        found = [each for each in every if wanted.lower() in each.name.lower()]
        found = [each for each in found if each.name == wanted] or found
    if len({each.name for each in found}) != 1:  # Windows lists a device once for each system.
        fault = f"{'several devices match' if found else 'no device matches'} {wanted!r}"
        raise WhatsigError(
            f"{'there is no default input' if wanted is None else fault}; "
            "give --device a number from `whatsig listen --list-devices`"
        )
    return found[0]


@contextmanager
def open_sound_card(device: Device, rate_hz: float | None = None) -> Iterator[Input]:
    """Record from the louder of a device's first two channels, by default at its own rate."""
    audio, rate_hz = _portaudio(), rate_hz or device.rate_hz
    buffer: Queue[tuple[NDArray[np.float32], bool]] = Queue(round(BUFFER_S / BLOCK_S))
    dropped = False

    def take(rows: NDArray[np.float32], _frames: int, _time: Any, status: Any) -> None:
        nonlocal dropped
        try:
            buffer.put_nowait((rows.copy(), dropped or status.input_overflow))
            dropped = False
        except Full:
            dropped = True

    def blocks(stream: Any) -> Iterator[Block]:
        loudest = Loudest(MEMORY_S * rate_hz)
        while stream.active or not buffer.empty():
            try:
                rows, overrun = buffer.get(timeout=POLL_S)
            except Empty:
                yield NOTHING
            else:
                yield Block(loudest(rows), overrun)
        raise WhatsigError(f"{device.name} has stopped; was it unplugged?")

    size, channels = max(round(BLOCK_S * rate_hz), 1), min(device.channels, 2)
    try:
        with audio.InputStream(
            rate_hz, size, device.number, channels, "float32", "high", callback=take
        ) as stream:
            yield Input(device.name, rate_hz, blocks(stream))
    except audio.PortAudioError as error:
        raise WhatsigError(f"cannot record from {device.name}: {error.args[0]}") from error


def _portaudio() -> Any:
    try:
        import sounddevice
    except OSError as error:  # The wheels for macOS and Windows bring their own.
        raise WhatsigError("sound cards need PortAudio; install libportaudio2") from error
    return sounddevice
