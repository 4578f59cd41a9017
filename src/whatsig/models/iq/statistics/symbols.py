"""Statistics of a frame's symbols, and the search for the rate at which they come."""

import math

import numpy as np
import scipy.ndimage
import scipy.signal
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from whatsig.models.iq.statistics.phasors import Phasors, Spectrum, blocks, matched_filter

TIMINGS, FEWEST, MOST, NEIGHBOURS = 8, 6, 24, 7
"""Sampling instants that are tried; symbols in a block; symbols that each is compared with."""
SHORTEST_PERIOD, LONGEST_PERIOD, MOST_PERIODS = 2.0, 32.0, 2
NEARNESS = (0.01, 0.04, 0.16)
"""Squared distances within which two symbols count as the same point."""


def symbol_periods(x: NDArray[np.float32]) -> list[float]:
    """Return the commonest symbol periods of some frames, in samples. No labels are needed.

    Shaped symbols put a line at their rate into the envelope's spectrum. It is too faint to
    see in one short frame, but stands out in the mean over many.
    """
    size, padding = min(x.shape[2], 512), 16
    power = np.square(x[..., : x.shape[2] // size * size]).sum(axis=1).reshape(-1, size)
    spectrum = np.square(np.abs(np.fft.rfft(power - power.mean(axis=1, keepdims=True), 2 * size)))
    lags = np.fft.irfft(spectrum.mean(axis=0))
    level = np.log(np.abs(np.fft.fft(np.fft.fftshift(lags), padding * size)) + 1e-9)
    raised = level - scipy.ndimage.median_filter(level, 5 * padding + 1, mode="wrap")
    peaks, found = scipy.signal.find_peaks(raised, height=0.04 + 2.5 / math.sqrt(len(power)))
    periods = len(level) / peaks[np.argsort(-found["peak_heights"])]
    longest = min(LONGEST_PERIOD, x.shape[2] / (FEWEST + 2))
    periods = np.where(np.abs(periods / periods.round() - 1) < 0.01, periods.round(), periods)
    return [float(p) for p in periods if SHORTEST_PERIOD <= p <= longest][:MOST_PERIODS]


class Symbols(nn.Module):
    """Samples symbols at every timing, and describes their rings, symmetry and clusters."""

    sampler: Tensor
    pairs: Tensor

    def __init__(self, length: int, period: float, retune: bool) -> None:
        super().__init__()
        self.retune, self.count = retune, min(MOST, int(length / period) - 2)
        self.size = min(length, math.ceil((self.count + 2) * period))
        instants = 1 + torch.arange(TIMINGS)[:, None] / TIMINGS + torch.arange(self.count)
        delay = torch.arange(self.size)[:, None] - period * instants.flatten()
        self.register_buffer("sampler", matched_filter(delay, period), persistent=False)
        first = torch.arange(self.count).repeat(shifts := min(NEIGHBOURS, self.count // 2))
        second = (first + 1 + torch.arange(shifts).repeat_interleave(self.count)) % self.count
        pairs = torch.eye(self.count)[:, torch.cat([first, second])]
        self.register_buffer("pairs", pairs, persistent=False)
        self.spectrum = Spectrum(self.count, MOST, padding=8)

    def forward(self, z: Phasors) -> Tensor:
        sampled = (blocks(part, self.size) @ self.sampler for part in (z.real, z.imag))
        z = Phasors(*(part.unflatten(-1, (TIMINGS, self.count)) for part in sampled))
        power = z.power()  # (N, blocks, timings, symbols)
        level = power.mean(-1, keepdim=True)
        z, power = z.scaled(level.rsqrt()), power / level
        radius, level = power.sqrt(), level / level.mean(-2, keepdim=True)
        if self.retune:
            line = self.spectrum(z.squared().squared()).argmax(-1, keepdim=True)
            z = z.shifted(-self.spectrum.radians[line] / 4)
        kurtosis = (power * power).mean(-1)
        rings = [(1.0001 - radius.mean(-1)).log(), kurtosis, (radius + 0.05).log().mean(-1)]
        symmetry, clusters = self._symmetry(z, radius, kurtosis), self._clusters(z, radius)
        timed = torch.cat([level, torch.stack(rings, -1), symmetry, clusters], -1)
        strongest = (timed * (30 * level).softmax(-2)).sum(-2)
        return torch.cat([timed.amax(-2), timed.amin(-2), timed.mean(-2), strongest], -1).mean(1)

    def _symmetry(self, z: Phasors, radius: Tensor, kurtosis: Tensor) -> Tensor:
        """Moments of order two, four and eight, with the outer points weighted more or less."""
        second = z.scaled(1 / radius).squared()
        fourth, power = second.squared(), radius * radius
        orders = Phasors.stack([second, fourth, fourth.squared()], -2)
        weights = torch.stack([radius, power, power * power / kurtosis[..., None]], -1) / self.count
        return Phasors(orders.real @ weights, orders.imag @ weights).power().sqrt().flatten(-2)

    def _clusters(self, z: Phasors, radius: Tensor) -> Tensor:
        """How often two symbols coincide: as they are, within quarter turns, or in radius.

        That falls with the number of points, and so tells QAM16 from QAM64 in a few symbols.
        """
        symbols = torch.stack([z.real, z.imag, radius])
        first, second = (symbols @ self.pairs).chunk(2, -1)
        (*one, near), (*other, far) = first.unbind(), second.unbind()
        product = Phasors(*one).against(Phasors(*other))
        turned = torch.maximum(product.real.abs(), product.imag.abs())
        alike = torch.stack([product.real, turned, near * far], -2)
        gaps = (near * near + far * far)[..., None, :] - 2 * alike
        return torch.cat(
            [(gaps + width).square().reciprocal().mean(-1) for width in NEARNESS], -1
        ).log()
