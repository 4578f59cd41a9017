"""The identifier's fixed features, which tuning, level and the start of a symbol do not change.

Each view of `identify.isolate` gets the same features. Modes come in speeds a factor of two
apart, as the views do, so what a network learns from one view serves the others. Transforms are
matrix products, because ONNX Runtime does those many times faster than its DFT operator.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from whatsig.identify.isolate import VIEW_SIZES

FRAME_LENGTHS = (8, 16, 32, 64)
EPSILON = 1e-6

Pair = tuple[Tensor, Tensor]
"""The real and imaginary parts of a complex tensor; ONNX has no complex arithmetic."""


def times(a: Pair, b: Pair) -> Pair:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


def times_conjugate(a: Pair, b: Pair) -> Pair:
    return a[0] * b[0] + a[1] * b[1], a[1] * b[0] - a[0] * b[1]


def squared(a: Pair) -> Tensor:
    return a[0] * a[0] + a[1] * a[1]


def _turns(rows: int, columns: int, period: int) -> Tensor:
    """Return exp(-2 pi j row column / period)."""
    angle = torch.outer(torch.arange(rows), torch.arange(columns)).double() * (2 * math.pi / period)
    return torch.exp(-1j * angle).to(torch.complex64)


def _as_real(matrix: Tensor) -> Tensor:
    """Return the matrix that maps a row [real | imaginary] as a complex one maps a complex row."""
    real, imaginary = matrix.real, matrix.imag
    return torch.cat([torch.cat([real, imaginary], 1), torch.cat([-imaginary, real], 1)])


class Periodogram(nn.Module):
    """The mean power spectrum of a series' segments, by a two-step Cooley-Tukey transform."""

    first: Tensor
    second: Tensor
    twiddle: Tensor

    def __init__(self, length: int) -> None:
        super().__init__()
        self.size = min(length, 4096)
        self.rows = 2 ** (self.size.bit_length() // 2)
        self.columns = self.size // self.rows
        first = _as_real(_turns(self.rows, self.rows, self.rows)).T / self.size
        second = _as_real(_turns(self.columns, self.columns, self.columns))
        twiddle = _turns(self.rows, self.columns, self.size)
        self.register_buffer("first", first.contiguous(), persistent=False)
        self.register_buffer("second", second, persistent=False)
        self.register_buffer("twiddle", torch.stack([twiddle.real, twiddle.imag]), persistent=False)

    def forward(self, series: Pair) -> Tensor:
        """Map (batch, series, time) to (batch, series, frequency)."""
        grid = torch.cat([part.unflatten(2, (-1, self.rows, self.columns)) for part in series], 3)
        real, imaginary = (self.first @ grid).chunk(2, 3)
        turned = times((real, imaginary), (self.twiddle[0], self.twiddle[1]))
        real, imaginary = (torch.cat(turned, 4) @ self.second).chunk(2, 4)
        return squared((real, imaginary)).mean(2).transpose(2, 3).flatten(2)


class Frames(nn.Module):
    """A spectrogram with frames of one length, and how its peaks step from frame to frame."""

    transform: Tensor
    to_lags: Tensor
    to_steps: Tensor

    def __init__(self, length: int) -> None:
        super().__init__()
        self.hop = length // 2
        taper = torch.sin(math.pi * (torch.arange(length) + 0.5) / length) * (2 / length) ** 0.5
        transform = _as_real(taper[:, None] * _turns(length, 2 * length, 2 * length))
        interleaved = transform.unflatten(0, (2, length)).transpose(0, 1).flatten(0, 1)
        lags = _turns(2 * length, length, 2 * length) / (2 * length)
        to_steps = _as_real(_turns(length, 2 * length, 2 * length).conj())[:, : 2 * length]
        self.register_buffer("transform", interleaved, persistent=False)
        self.register_buffer("to_lags", torch.cat([lags.real, lags.imag], 1), persistent=False)
        self.register_buffer("to_steps", to_steps.contiguous(), persistent=False)

    def power(self, z: Tensor) -> Tensor:
        """Map (batch, time, 2) to (batch, frame, frequency); the last frame wraps round."""
        halves = z.reshape(z.shape[0], -1, 2 * self.hop)
        real, imaginary = (torch.cat([halves, halves.roll(-1, 1)], 2) @ self.transform).chunk(2, 2)
        return squared((real, imaginary))

    def steps(self, power: Tensor, mean: Tensor) -> Tensor:
        """Covariance along frequency of frames 0, 1 and 2 lengths apart: (batch, view, feature).

        In FSK this is the histogram of the steps between tones. `mean` averages each view's frames.
        """
        lags = power @ self.to_lags
        real, imaginary = (part.contiguous() for part in lags.chunk(2, 2))
        steady = squared((mean @ real, mean @ imaginary))
        own = mean @ squared((real, imaginary)) - steady
        steps = [(own @ self.to_steps[: 2 * self.hop])[..., : 2 * self.hop]]
        for hops in (2, 4):
            later = (real.roll(-hops, 1), imaginary.roll(-hops, 1))
            same, cross = times_conjugate(later, (real, imaginary))
            steps.append(torch.cat([mean @ same - steady, mean @ cross], 2) @ self.to_steps)
        return torch.asinh(30 * torch.cat(steps, 2))


def _view_means(step: int) -> Tensor:
    """Return the (view, item) matrix that averages items `step` samples apart, view by view."""
    return torch.block_diag(*(torch.full((1, size // step), step / size) for size in VIEW_SIZES))


class Features(nn.Module):
    """Map the views (batch, time, 2) to features (batch, view, feature)."""

    def __init__(self) -> None:
        super().__init__()
        self.frames = nn.ModuleList(Frames(length) for length in FRAME_LENGTHS)
        self.fast = nn.ModuleList(Periodogram(size) for size in VIEW_SIZES)
        self.slow = nn.ModuleList(Periodogram(max(size // 8, 128)) for size in VIEW_SIZES)
        for step in (4, 8, 16, 32, 256):
            self.register_buffer(f"mean_{step}", _view_means(step), persistent=False)

    def _mean(self, step: int) -> Tensor:
        return self.get_buffer(f"mean_{step}")

    def _phase_means(self, series: Tensor, period: int = 1) -> Tensor:
        """Average (batch, time) over each view, by phase of a period: (batch, view, phase)."""
        blocks = self._mean(256) @ series.unflatten(1, (-1, 256))
        return blocks.unflatten(2, (-1, period)).mean(2)

    def forward(self, views: Tensor) -> Tensor:
        blocks = views.reshape(views.shape[0], -1, 512)
        level = 2 * (self._mean(256) @ (blocks * blocks)).mean(2, keepdim=True) + 1e-9
        z = (blocks * ((self._mean(256).T > 0).float() @ level.rsqrt())).reshape(views.shape)
        pair = (z[..., 0].contiguous(), z[..., 1].contiguous())
        envelope = squared(pair)
        smooth = tuple((part + part.roll(1, 1) + part.roll(2, 1)) * 0.5 for part in pair)
        # The phase change over 2 and 4 samples: PSK's symbols, in the view that fits its speed.
        changes = [
            times_conjugate((x[0].roll(-lag, 1), x[1].roll(-lag, 1)), (x[0], x[1]))
            for x, lag in ((pair, 2), (smooth, 4))
        ]
        shapes, peakiness = self._spectrograms(z)
        features = [
            level.log(),
            *shapes,
            *self._amplitudes(envelope),
            *self._moments(changes[0], 2),
            *self._moments(changes[1], 4),
            self._rhythms(envelope, changes, peakiness),
        ]
        return torch.cat(features, 2)

    def _spectrograms(self, z: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Return tone steps and the spectrum, and how peaked each frame of 16 and of 32 is."""
        features, peakiness = [], []
        for frames in self.frames:
            assert isinstance(frames, Frames)
            power, mean = frames.power(z), self._mean(frames.hop)
            features.append(frames.steps(power, mean))
            if frames.hop in (8, 16):
                peakiness.append((power * power).mean(2).sqrt())
        power = power[..., ::2]
        spectrum = mean @ power + 1e-4
        unevenness = (mean @ (power * power)) / (spectrum * spectrum) + 0.1
        return [*features, spectrum.log(), unevenness.log()], peakiness

    def _amplitudes(self, envelope: Tensor) -> list[Tensor]:
        below = [envelope.clamp(max=limit) for limit in (0.05, 0.3, 1.0, 2.0, 5.0)]
        return [self._phase_means(series) for series in below]

    def _moments(self, change: Pair, period: int) -> list[Tensor]:
        """Circular moments of the phase change: order M is large for M-PSK, at the right phase."""
        size = (squared(change) + EPSILON).sqrt()
        first = (change[0] / size, change[1] / size)
        second = times(first, first)
        fourth = times(second, second)
        units = (first, second, times(first, second), fourth, times(fourth, fourth))
        moments = [
            (self._phase_means(size * real, period), self._phase_means(size * imaginary, period))
            for real, imaginary in units
        ]
        sizes = torch.stack([(squared(moment) + EPSILON).sqrt() for moment in moments], 2)
        # A tuning error turns moment k by k times an angle, which these products cancel.
        m1, m2, m3, m4, m8 = (
            (a.mean(2, keepdim=True), b.mean(2, keepdim=True)) for a, b in moments
        )
        products = [(m1, m1, m2), (m1, m2, m3), (m2, m2, m4), (m1, m3, m4), (m4, m4, m8)]
        shapes = [part for a, b, c in products for part in times_conjugate(times(a, b), c)]
        extremes = torch.cat([sizes.amax(3), sizes.amin(3)], 2)
        return [extremes, extremes.log(), torch.asinh(1000 * torch.cat(shapes, 2))]

    def _rhythms(self, envelope: Tensor, changes: list[Pair], peakiness: list[Tensor]) -> Tensor:
        """Cyclic spectra: their lines show the symbol rate, and their slopes the bits' habits."""
        real = torch.stack([envelope - 1, changes[0][0], changes[1][0]], 1)
        imaginary = torch.stack([torch.zeros_like(envelope), changes[0][1], changes[1][1]], 1)
        slow = torch.stack([peakiness[0], peakiness[1][..., None].expand(-1, -1, 2).flatten(1)], 1)
        views = zip(
            real.split(VIEW_SIZES, 2),
            imaginary.split(VIEW_SIZES, 2),
            slow.split([size // 8 for size in VIEW_SIZES], 2),
            strict=True,
        )
        features = []
        for view, (real, imaginary, slow) in enumerate(views):
            fast = self.fast[view]((real, imaginary))
            fast = fast * fast.shape[2]
            slow = slow / (slow.mean(2, keepdim=True) + EPSILON) - 1
            slow = pad(slow, (0, max(128 - slow.shape[2], 0)))
            slow = self.slow[view]((slow, torch.zeros_like(slow)))
            slow = (slow * slow.shape[2]).unflatten(2, (128, -1)).amax(3)
            # The envelope's spectrum is symmetric, so its first half gets twice the detail.
            bands = fast[:, :1].unflatten(2, (256, -1))[:, :, :128]
            rest = fast[:, 1:].unflatten(2, (64, -1))
            parts = [
                bands.amax(3),
                bands.reshape(bands.shape[0], 32, -1).mean(2),
                rest.amax(3),
                rest.mean(3),
                slow[:, 0, :64],
                slow[:, 1, :32],
            ]
            features.append(torch.cat([part.flatten(1) for part in parts], 1))
        return (torch.stack(features, 1) + 1e-3).log()
