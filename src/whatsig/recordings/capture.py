"""A file of uncompressed samples, I/Q or real, read as a stream in bounded memory."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.errors import WhatsigError
from whatsig.recordings.samples import Encoding, Rows, mended

CHUNK_BYTES = 2**18
PROBES, PROBED_SPANS, PROBED_SAMPLES = 16, 512, 2**18

Span = tuple[int, int]
"""A stretch of a file that holds samples: its first byte, and the number of bytes."""


@contextmanager
def file_faults() -> Iterator[None]:
    """Turn what the system says of a file into a message. Naming the file is the caller's."""
    try:
        yield
    except OSError as error:
        raise WhatsigError(str(error.strerror or error).lower()) from error


@dataclass(frozen=True)
class Tuning:
    first_sample: int = 0
    center_hz: float | None = None
    """The radio frequency at 0 Hz, from that sample on."""


@dataclass(frozen=True)
class Capture:
    file: Path
    encoding: Encoding
    spans: Callable[[], Iterable[Span]]
    rate_hz: float
    tunings: tuple[Tuning, ...] = (Tuning(),)
    real: bool = False
    """Whether the columns are separate real channels, and not I and Q."""
    sigmf: dict[str, Any] | None = None
    """The metadata, if this is a SigMF recording."""

    @property
    def length(self) -> int:
        return sum(size for _, size in self.spans()) // self.encoding.sample_bytes

    def rows(self) -> Iterator[Rows]:
        """Yield every sample, as chunks of (sample, column)."""
        blocks = map(self.encoding.floats, self._reads(self.spans()))
        return mended(blocks) if self.encoding.dtype.kind == "f" else blocks

    def chunks(self) -> Iterator[NDArray[np.complex64]]:
        """Yield every sample as I + jQ. Of several channels, real or complex, the loudest."""
        loudest = 0
        if self.encoding.columns > 2 - self.real:
            powers = self.probe().var(axis=0).reshape(-1, 2 - self.real).sum(axis=1)
            loudest = int(powers.argmax())
        for rows in self.rows():
            column = (rows if self.real else rows.view("c8"))[:, loudest]
            yield np.ascontiguousarray(column, np.complex64)

    def probe(self) -> Rows:
        """Return some stretches from all along the samples, end to end, as (sample, column)."""
        spans, sample_bytes = list(islice(self.spans(), PROBED_SPANS)), self.encoding.sample_bytes
        if len(spans) == 1:
            first, size = spans[0]
            step = max(-(-size // sample_bytes // PROBES), 4096) * sample_bytes
            spans = [(first + done, min(step, size - done)) for done in range(0, size, step)]
        longest = PROBED_SAMPLES // max(len(spans), PROBES) * sample_bytes
        data = b"".join(self._reads((first, min(size, longest)) for first, size in spans))
        if not len(rows := self.encoding.decode(data)):
            raise WhatsigError("it holds no samples")
        return rows

    def _reads(self, spans: Iterable[Span]) -> Iterator[bytes]:
        step = CHUNK_BYTES - CHUNK_BYTES % self.encoding.sample_bytes
        with file_faults(), self.file.open("rb") as file:
            for first, size in spans:
                file.seek(first)
                for done in range(0, size, step):
                    yield file.read(min(step, size - done))
