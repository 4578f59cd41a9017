"""The one Fourier transform that all of a scan works from.

Frames overlap by an eighth, under a taper whose overlaps sum to one. So the same spectra show
where the signals are, and give any channel's samples back by a small inverse transform.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.wideband.runs import runs

BIN_HZ = 62.5
"""Roughly: the size of a frame must be quick to transform."""
CELL = 32
"""Bins whose power is pooled where it is kept for each frame."""
EPOCH_FRAMES = 144
"""The frames that are surveyed together: about 2 s."""
EPOCH_BINS = 2**24
"""An epoch has fewer frames if they would take more memory than this many bins."""
PARTS = 8
"""Frames overlap by one of this many parts."""
TAPER_POWER = 1 - 1.25 / PARTS
"""The mean square of the taper."""
USUAL_PEAK = (1e-7, 1e3)
"""Floats of another level are scaled, as fourth powers of them must fit single precision."""

_ONES = np.ones(EPOCH_FRAMES, np.float32)
_SIZES = [CELL * 2**a * 3**b * 5**c for a, b, c in product(range(15), range(4), range(6))]


def taper(size: int) -> NDArray[np.float32]:
    edge = size // PARTS
    rise = np.sin(np.pi / 2 * (np.arange(edge) + 0.5) / edge) ** 2
    return np.concatenate([rise, np.ones(size - 2 * edge), rise[::-1]], dtype=np.float32)


def _frame_size(rate_hz: float) -> int:
    """A power of two is quickest to transform, if one is near."""
    ideal = rate_hz / BIN_HZ
    if abs((size := 2 ** round(np.log2(ideal))) / ideal - 1) < 0.1:
        return size
    return min(_SIZES, key=lambda size: abs(size - ideal))


def _powers(spectra: NDArray[np.complex64]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Sum the squares of each real and imaginary part over the frames, and over each cell."""
    squares = np.square(spectra.view(np.float32))
    cells = squares.reshape(-1, 2 * CELL) @ _ONES[: 2 * CELL]  # BLAS adds faster than `sum`.
    return _ONES[: len(squares)] @ squares, cells.reshape(len(squares), -1)


@dataclass(frozen=True)
class Epoch:
    """Some frames' spectra, lowest frequency first. The next epoch reuses their memory."""

    spectra: NDArray[np.complex64]
    power: NDArray[np.float32]
    """The mean in each bin."""
    cells: NDArray[np.float32]
    """The sum over each `CELL` bins, as (frame, cell)."""
    bin_hz: float
    first_frame: int

    @property
    def frames(self) -> int:
        return len(self.spectra)

    @property
    def size(self) -> int:
        return len(self.power)

    @property
    def hop_s(self) -> float:
        return (1 - 1 / PARTS) / self.bin_hz

    def time_s(self, frame: float) -> float:
        return (self.first_frame + frame) * self.hop_s

    def hz(self, index: float) -> float:
        return (index - self.size // 2) * self.bin_hz

    def index(self, hz: float) -> int:
        return self.bins(hz) + self.size // 2

    def bins(self, hz: float) -> int:
        return round(hz / self.bin_hz)

    def band(self, first: int, count: int) -> NDArray[np.complex64]:
        """Return a copy of some bins of every frame. Beyond the capture's edges they are zero."""
        band = np.zeros((self.frames, count), np.complex64)
        low, high = np.clip([first, first + count], 0, self.size)
        band[:, low - first : high - first] = self.spectra[:, low:high]
        return band

    def leave_out(self, frames: NDArray[np.bool_]) -> None:
        """Make `power` the mean of the other frames."""
        parts = [_powers(self.spectra[slice(*run)])[0] for run in runs(~frames)]
        self.power[:] = np.sum(parts, axis=0).reshape(-1, 2).sum(axis=1) / np.sum(~frames)

    def subtract(self, first: int, unwanted: NDArray[np.complexfloating]) -> None:
        """Take something out of the bins from `first` up."""
        stop = first + unwanted.shape[-1]
        self.spectra[:, first:stop] -= unwanted
        low, high = first // CELL, -(-stop // CELL)
        sums, self.cells[:, low:high] = _powers(self.spectra[:, low * CELL : high * CELL])
        self.power[low * CELL : high * CELL] = (sums[0::2] + sums[1::2]) / self.frames


class Framer:
    """Turns chunks of I/Q into epochs, which do not depend on the sizes of the chunks."""

    def __init__(self, rate_hz: float) -> None:
        size = _frame_size(rate_hz)
        self._bin_hz, self._hop = rate_hz / size, size - size // PARTS
        self._batch = 16 if size < 50_000 else 4  # NumPy transforms several frames at once.
        self._cached = min(max(2**17 // size, 1), self._batch)
        frames = min(EPOCH_FRAMES, EPOCH_BINS // size // self._batch * self._batch)
        # Alternating signs put 0 Hz in the middle. Each weight is there for I and for Q.
        self._weights = np.repeat(taper(size) * np.resize(np.array([1, -1], "f4"), size), 2)
        self._spectra = np.empty((frames, size), np.complex64)
        self._cells = np.empty((frames, size // CELL), np.float32)
        self._squares = np.zeros(2 * size, np.float32)
        self._carried = np.zeros(0, np.float32)
        self._filled = self._transformed = self._done = 0
        self._levelled = False

    def feed(self, chunk: NDArray[np.complex64]) -> Iterator[Epoch]:
        carried, numbers = self._carried, np.ascontiguousarray(chunk, np.complex64).view(np.float32)
        if not self._levelled and (peak := float(np.abs(numbers).max(initial=0))) > 1e-30:
            self._levelled = True
            if not USUAL_PEAK[0] < peak < USUAL_PEAK[1]:
                self._weights *= np.float32(2.0 ** -round(np.log2(peak)))
        frames, weights, start = self._spectra.view(np.float32), self._weights, -len(carried)
        while (stop := start + len(weights)) <= len(numbers):
            if start >= 0:
                np.multiply(numbers[start:stop], weights, out=frames[self._filled])
            else:
                frame, split = frames[self._filled], -start
                np.multiply(carried[start:], weights[:split], out=frame[:split])
                np.multiply(numbers[:stop], weights[split:], out=frame[split:])
            self._filled, start = self._filled + 1, start + 2 * self._hop
            if self._filled % self._batch == 0:
                self._transform()
            if self._filled == len(self._spectra):
                yield self._epoch()
        self._carried = np.append(carried[len(carried) + start :], numbers[max(start, 0) :])

    def flush(self) -> Iterator[Epoch]:
        """Yield the last frames. What is left of the samples is less than one."""
        if self._filled:
            self._transform()
            yield self._epoch()

    def _transform(self) -> None:
        batch: NDArray[Any] = self._spectra[self._transformed : self._filled]
        np.fft.fft(batch, norm="ortho", out=batch)
        for first in range(self._transformed, self._filled, self._cached):
            rows = slice(first, min(first + self._cached, self._filled))
            sums, self._cells[rows] = _powers(self._spectra[rows])
            self._squares += sums
        self._transformed = self._filled

    def _epoch(self) -> Epoch:
        count, first = self._filled, self._done
        power = (self._squares[0::2] + self._squares[1::2]) / np.float32(count)
        self._squares[:], self._filled, self._transformed, self._done = 0, 0, 0, first + count
        return Epoch(self._spectra[:count], power, self._cells[:count], self._bin_hz, first)
