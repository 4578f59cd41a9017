"""Read an audio file of any common format as a stream of mono chunks."""

from collections.abc import Iterator
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from whatsig.errors import WhatsigError
from whatsig.recordings import AUDIO_RATE_HZ

CHUNK = 4 * AUDIO_RATE_HZ
LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 1000, 768_000


def read_audio(path: str | PathLike[str]) -> Iterator[NDArray[np.float32]]:
    """Yield a file's audio at `AUDIO_RATE_HZ`, in bounded memory.

    Of several channels the loudest is taken: a mix would cancel channels in antiphase. The error
    for a bad file names the cause and leaves naming the file to the caller.
    """
    try:
        with Path(path).open("rb") as file, _open(file) as container:
            energy, channel = np.zeros(1), 0
            for channels in _decode(container):
                if not np.isfinite(channels).all():
                    raise WhatsigError("the audio has samples that are not numbers")
                energy = energy + channels.var(axis=1, dtype=np.float64)
                if energy.max() > 2 * energy[channel]:
                    channel = int(energy.argmax())
                yield channels[channel]
    except (av.FFmpegError, ValueError) as error:
        raise WhatsigError("not an audio file, or a damaged one") from error
    except OSError as error:
        raise WhatsigError(str(error.strerror).lower()) from error


def _open(file: BinaryIO) -> InputContainer:
    if not file.peek(1):  # type: ignore[attr-defined]
        raise WhatsigError("the file is empty")
    # With no protocol allowed, a playlist cannot make FFmpeg open other files or the network.
    return av.open(file, "r", options={"protocol_whitelist": "none"}, metadata_errors="ignore")


def _decode(container: InputContainer) -> Iterator[NDArray[np.float32]]:
    """Yield (channel, time) arrays. A damaged packet is left out, as any player would."""
    if not container.streams.audio:
        raise WhatsigError("not an audio file: it has no sound track")
    resampler = av.AudioResampler("fltp", rate=AUDIO_RATE_HZ, frame_size=CHUNK)
    for packet in container.demux(container.streams.audio[0]):
        with suppress(av.InvalidDataError):
            for frame in packet.decode():
                if not LOWEST_RATE_HZ <= frame.sample_rate <= HIGHEST_RATE_HZ:
                    limits = f"{LOWEST_RATE_HZ} to {HIGHEST_RATE_HZ} Hz"
                    raise WhatsigError(f"its sample rate, {frame.sample_rate} Hz, is not {limits}")
                frame.pts = None
                yield from map(_samples, resampler.resample(frame))
    yield from map(_samples, resampler.resample(None))


def _samples(frame: av.AudioFrame) -> NDArray[np.float32]:
    return frame.to_ndarray().astype(np.float32, copy=False)
