"""Real 1090 MHz captures: find the squitters, check their parity, and label them by address."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from whatsig.datasets.store import Metadata
from whatsig.errors import WhatsigError
from whatsig.identify.frames import as_floats, reading
from whatsig.params.iq_sources import Captures
from whatsig.recordings.samples import DATATYPES
from whatsig.sources.iq import squitter
from whatsig.sources.iq.arrays import index_names
from whatsig.sources.iq.source import CHUNK_SAMPLES, Source, in_chunks

STEPS_PER_CHIP = 5
SEARCH_RATE_HZ = 2e6 * STEPS_PER_CHIP
MARGIN_US = 8


@dataclass(frozen=True)
class Squitter:
    start_s: float
    address: str


def find_squitters(samples: NDArray[np.float32], rate_hz: float) -> Iterator[Squitter]:
    """Yield the squitters whose parity holds, in (N, 2) samples of I and Q. None is repaired."""
    magnitude = np.hypot(*soxr.resample(samples, rate_hz, SEARCH_RATE_HZ).T)
    offsets = STEPS_PER_CHIP * np.arange(2 * squitter.FRAME_US)
    if len(magnitude) < offsets[-1] + STEPS_PER_CHIP:
        return
    middles = np.convolve(magnitude, np.ones(STEPS_PER_CHIP - 2, np.float32), "valid")[1:]
    places = len(middles) - offsets[-1]
    preamble = np.stack([middles[offset : offset + places] for offset in offsets[:16]])
    pulses, gaps = preamble[squitter.PREAMBLE], preamble[~squitter.PREAMBLE].mean(axis=0)
    starts = np.flatnonzero(pulses.min(axis=0) > 1.5 * gaps)
    chips = middles[starts[:, None] + offsets[16:]]
    contrast = chips[:, 0::2] - chips[:, 1::2]
    received = np.packbits(contrast > 0, axis=1)
    taken = np.zeros(len(middles), bool)
    for index in np.argsort(-np.abs(contrast).sum(axis=1)):  # The best-timed copy comes first.
        start = starts[index]
        if not taken[start] and (address := squitter.address_of(received[index].tobytes())):
            taken[max(0, start - offsets[16]) : start + offsets[16]] = True
            yield Squitter((start - 0.5) / SEARCH_RATE_HZ, address)


def cut_frame(
    samples: NDArray[np.float32], start_s: float, params: Captures
) -> NDArray[np.float32]:
    """Return the stored frame, (2, L), of the squitter that starts at a time in the samples."""
    per_us, start = params.sample_rate_hz / 1e6, start_s * params.sample_rate_hz
    first = math.floor(start - MARGIN_US * per_us)
    indices = first + np.arange(math.ceil((squitter.FRAME_US + MARGIN_US) * per_us))
    time_us, (payload_start, payload_end) = (indices - start) / per_us, squitter.PAYLOAD_US
    # Blank the address first, or the resampler would smear it into its neighbours.
    head = time_us < squitter.HEAD_END_US + 0.2
    payload = (payload_start - 0.5 <= time_us) & (time_us < payload_end + 0.5)
    burst = samples.take(indices, axis=0, mode="clip") * (head | payload)[:, None]
    burst = soxr.resample(burst, params.sample_rate_hz, params.frame_rate_hz)
    lead = round((start - first) * params.frame_rate_hz / params.sample_rate_hz)
    return burst[lead + squitter.kept_samples(params.frame_rate_hz, params.frame_length)].T


def _frames_in(file: Path, params: Captures) -> Iterator[tuple[str, NDArray[np.float32]]]:
    dtype = np.dtype(DATATYPES[params.datatype])
    if file.stat().st_size % (2 * dtype.itemsize):
        raise WhatsigError(f"truncated: it does not hold whole {params.datatype} samples")
    raw: NDArray[Any] = np.memmap(file, dtype, "r").reshape(-1, 2)[
        :, :: -1 if params.q_first else 1
    ]
    rate = params.sample_rate_hz
    overlap = math.ceil((squitter.FRAME_US + MARGIN_US) * rate / 1e6)
    last_s = -math.inf
    for block in range(0, len(raw), CHUNK_SAMPLES):
        first = max(0, block - overlap)
        samples = as_floats(raw[None, first : block + CHUNK_SAMPLES + overlap])[0]
        for found in sorted(find_squitters(samples, rate), key=lambda found: found.start_s):
            start_s = first / rate + found.start_s
            if start_s > last_s + MARGIN_US / 1e6:  # Else the block before had it too.
                last_s = start_s
                yield found.address, cut_frame(samples, found.start_s, params)


def read_captures(params: Captures) -> Source:
    addresses, frames, files = [], [], []
    for number, file in enumerate(params.paths):
        with reading(file):
            for address, frame in _frames_in(file, params):
                addresses.append(address)
                frames.append(frame)
                files.append(number)
    if not frames:
        raise WhatsigError(
            "found no ADS-B frame with valid parity; check the rate and the datatype"
        )
    classes, y = index_names(addresses)
    metadata = Metadata(classes=classes, origin="off-air", sample_rate_hz=params.frame_rate_hz)
    group = np.array(files) if params.group_by == "file" else None
    return Source(metadata, in_chunks(np.stack(frames)), y, group)
