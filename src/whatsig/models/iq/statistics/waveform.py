"""Statistics of the unfiltered frame: its carrier, its spectrum and the shape of its pulses."""

import torch
from torch import Tensor, nn

from whatsig.models.iq.statistics.phasors import Lags, Phasors, blocks

PROFILE_POINTS, LEVELS = 16, (0.15, 0.3, 0.5, 0.75, 1.0, 1.25, 1.5, 1.75, 2.0)
EDGE_LAGS = 3


class Waveform(nn.Module):
    """These are what tells one transmitter from another."""

    levels: Tensor

    def __init__(self, length: int) -> None:
        super().__init__()
        halves = 2 * (length // 2).bit_length() - 1
        self.lags = Lags(length, sorted({round(2 ** (half / 2)) for half in range(halves)}))
        self.step = length // PROFILE_POINTS
        self.register_buffer("levels", torch.tensor(LEVELS)[:, None], persistent=False)

    def forward(self, z: Phasors) -> Tensor:
        radius, steps = z.power().sqrt(), self.lags.steps(z)
        now, before, correlation = radius[:, None], self.lags(radius), steps.mean()
        strength = correlation.power().sqrt()
        carrier = correlation.scaled(1 / strength)
        short = (slice(None), slice(EDGE_LAGS), slice(EDGE_LAGS, None))
        turn = Phasors(carrier.real[:, :EDGE_LAGS, None], carrier.imag[:, :EDGE_LAGS, None])
        swerve = Phasors(steps.real[short], steps.imag[short]).against(turn).imag
        envelope = [
            (now * before).mean(2),
            (now - self.levels).relu().mean(2),
            blocks(radius, self.step).mean(2),
            *self._edges(now[short], before[short], swerve),
        ]
        return torch.cat([carrier.real, carrier.imag, strength, *envelope], 1)

    def _edges(self, now: Tensor, before: Tensor, swerve: Tensor) -> list[Tensor]:
        """How rising edges differ from falling ones, and how the phase follows the amplitude."""
        rise, level = now - before, now + before
        steep, coupled = rise * rise, swerve * rise
        products = [coupled, coupled * level, steep * rise, steep * rise * level, steep * level]
        products += [rise * level * level, steep * steep]
        return [torch.cat(products, 1).mean(2), ((swerve * swerve).mean(2) + 1e-6).log()]
