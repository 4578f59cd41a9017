"""Complex arithmetic on pairs of real tensors, since ONNX has no complex numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

TINY = 1e-7
"""Keeps silence finite. The exporter would drop a smaller addend."""
ROLL_OFF = 0.35


@dataclass(frozen=True)
class Phasors:
    """Complex samples. Time is the last axis."""

    real: Tensor
    imag: Tensor

    def __mul__(self, other: "Phasors") -> "Phasors":
        return Phasors(
            self.real * other.real - self.imag * other.imag,
            self.real * other.imag + self.imag * other.real,
        )

    def against(self, other: "Phasors") -> "Phasors":
        """The product with the other's conjugate."""
        return Phasors(
            self.real * other.real + self.imag * other.imag,
            self.imag * other.real - self.real * other.imag,
        )

    def lagged(self, lag: int) -> "Phasors":
        """Each sample against the one `lag` before it."""
        later = Phasors(self.real[..., lag:], self.imag[..., lag:])
        return later.against(Phasors(self.real[..., :-lag], self.imag[..., :-lag]))

    def squared(self) -> "Phasors":
        return Phasors(self.real * self.real - self.imag * self.imag, 2 * self.real * self.imag)

    def scaled(self, gain: Tensor) -> "Phasors":
        return Phasors(self.real * gain, self.imag * gain)

    def shifted(self, radians: Tensor) -> "Phasors":
        """Raise the frequency by so many radians a sample."""
        phase = radians * torch.arange(self.real.shape[-1], device=radians.device)
        return self * Phasors(phase.cos(), phase.sin())

    def mean(self) -> "Phasors":
        return Phasors(self.real.mean(-1), self.imag.mean(-1))

    def power(self) -> Tensor:
        return self.real * self.real + self.imag * self.imag + TINY

    @staticmethod
    def stack(parts: list["Phasors"], dim: int) -> "Phasors":
        real, imag = [part.real for part in parts], [part.imag for part in parts]
        return Phasors(torch.stack(real, dim), torch.stack(imag, dim))


def blocks(x: Tensor, size: int) -> Tensor:
    """Cut the last axis into as many whole blocks as fit."""
    return x[..., : x.shape[-1] // size * size].unflatten(-1, (-1, size))


class Lags(nn.Module):
    """Delays a sequence by each of some lags at once: (N, L) to (N, lags, L), with zeros first."""

    sources: Tensor
    present: Tensor

    def __init__(self, length: int, lags: Sequence[int]) -> None:
        super().__init__()
        sources = torch.arange(length) - torch.tensor(lags)[:, None]
        self.register_buffer("sources", sources.clamp(min=0).flatten(), persistent=False)
        self.register_buffer("present", (sources >= 0).float(), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return x.index_select(1, self.sources).unflatten(1, self.present.shape) * self.present

    def steps(self, z: Phasors) -> Phasors:
        """Each sample against the one that each lag puts before it."""
        return Phasors(z.real[:, None], z.imag[:, None]).against(
            Phasors(self(z.real), self(z.imag))
        )


class Spectrum(nn.Module):
    """The power spectrum, averaged over blocks. A steady tone of unit power peaks at 1."""

    basis: Tensor
    radians: Tensor

    def __init__(self, length: int, longest: int, padding: int = 2) -> None:
        super().__init__()
        self.size = min(length, longest)
        radians = 2 * math.pi * torch.fft.fftfreq(padding * self.size)
        phase = torch.arange(self.size)[:, None] * radians
        cos, sin = phase.cos() / self.size, phase.sin() / self.size
        basis = torch.cat([torch.cat([cos, -sin], 1), torch.cat([sin, cos], 1)])
        self.register_buffer("basis", basis, persistent=False)
        self.register_buffer("radians", radians, persistent=False)

    def forward(self, z: Phasors) -> Tensor:
        pairs = torch.cat([blocks(z.real, self.size), blocks(z.imag, self.size)], -1)
        power: Tensor = Phasors(*(pairs @ self.basis).chunk(2, -1)).power().mean(-2)
        return power

    def centre(self, z: Phasors) -> Tensor:
        """The middle of what stands above the noise, in radians a sample."""
        power = self(z)
        weight = (power - power.mean(-1, keepdim=True)).relu()
        sin, cos = (weight * self.radians.sin()).sum(-1), (weight * self.radians.cos()).sum(-1)
        return torch.atan2(sin, cos + TINY)[..., None]


def matched_filter(delay: Tensor, period: float) -> Tensor:
    """The root-raised-cosine pulse of a symbol period, at any delays, with unit gain at 0 Hz."""
    symbols = delay.double() / period
    near = symbols.abs() < 16
    rates = (torch.arange(256) + 0.5).double() / 256
    response = torch.cos(math.pi / 2 * ((rates - 0.5) / ROLL_OFF + 0.5).clamp(0, 1))
    taps = torch.zeros_like(symbols)
    for rate, gain in zip(rates, response, strict=True):
        taps += gain * torch.cos(2 * math.pi * rate * symbols)
    return (near * 2 * taps / 256 / period).float()
