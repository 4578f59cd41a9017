"""Statistics of a frame as a receiver of one bandwidth would see it."""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv1d

from whatsig.models.iq.statistics.phasors import Lags, Phasors, Spectrum, matched_filter

LONGEST_PERIOD, LAGS = 256, (1, 2, 4, 8)
SYMBOL_LAG = 4
"""A filtered frame keeps four samples a symbol, where it has as many."""


def periods_for(length: int) -> list[int]:
    """Octaves, from the whole band down to the width of four symbols a frame."""
    return [2**octave for octave in range(min(length // 4, LONGEST_PERIOD).bit_length())]


class Band(nn.Module):
    """Filters for a symbol period, and describes the envelope, the lines and the phase steps."""

    taps: Tensor

    def __init__(self, length: int, period: int) -> None:
        super().__init__()
        self.period, self.stride = period, max(1, period // 4)
        taps = matched_filter(torch.arange(-3 * period, 3 * period + 1), period)
        self.register_buffer("taps", taps.repeat(2, 1, 1), persistent=False)
        kept = -(-length // self.stride)
        self.spectrum, self.lags = Spectrum(kept, longest=64), Lags(kept, LAGS)

    def forward(self, z: Phasors) -> Tensor:
        if self.period > 1:
            pairs = torch.stack([z.real, z.imag], 1)
            z = Phasors(
                *conv1d(pairs, self.taps, None, self.stride, 3 * self.period, 1, 2).unbind(1)
            )
        power = z.power()
        share = power.mean(1, keepdim=True)
        z, power = z.scaled(share.rsqrt()), power / share
        radius, kurtosis = power.sqrt(), (power * power).mean(1, keepdim=True)
        mean_radius = radius.mean(1, keepdim=True)
        positive = [1.0001 - mean_radius, kurtosis] + [share, 1.001 - share] * (self.period > 1)
        envelope = [
            torch.cat(positive, 1).clamp(min=1e-5).log(),
            (radius + 0.05).log().mean(1, keepdim=True),
            mean_radius,
        ]
        return torch.cat([*envelope, self._lines(z, power, kurtosis), self._steps(z)], 1)

    def _lines(self, z: Phasors, power: Tensor, kurtosis: Tensor) -> Tensor:
        """A carrier, and the lines that squaring, the fourth power and the envelope bring out."""
        second = z.squared().scaled(kurtosis.rsqrt())
        fourth = second.squared().scaled(kurtosis.sqrt() / power)
        envelope = Phasors(power - 1, torch.zeros_like(power))
        powers = Phasors.stack([z, second, fourth, envelope], 1)
        spectrum, steady = self.spectrum(powers), powers.mean().power()[:, :3]
        peak, sharpness = spectrum.amax(2), (spectrum * spectrum).sum(2)
        positive = torch.cat([sharpness + 1e-6, (1 - steady).clamp(min=1e-4)], 1)
        return torch.cat([steady.sqrt(), peak.sqrt(), positive.log()], 1)

    def _steps(self, z: Phasors) -> Tensor:
        """How the phase moves over parts of a symbol, and over whole ones."""
        step = self.lags.steps(z)
        parts = torch.cat([step.real, step.imag], 1)
        (along, across), (near, aside) = (
            m.chunk(2, 1) for m in (parts.square().mean(2), parts.abs().mean(2))
        )
        columns = [parts.mean(2), near, (aside + 1e-3).log(), across / (along + across + 1e-6)]
        return torch.cat(columns + self._turns(z.lagged(SYMBOL_LAG)), 1)

    def _turns(self, step: Phasors) -> list[Tensor]:
        """What a carrier offset leaves alone: the steps' symmetry, and a sweep of frequency."""
        unit = step.scaled(step.power().rsqrt())
        second, sweep = unit.squared(), unit.lagged(SYMBOL_LAG // 2).mean()
        lines = Phasors.stack([unit, second, second.squared()], 1).mean().power().sqrt()
        return [lines, torch.stack([sweep.real, sweep.imag], 1)]
