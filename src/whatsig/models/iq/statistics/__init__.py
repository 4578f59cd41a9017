"""Statistics of I/Q frames that do not depend on the carrier's phase.

They hold what a network would need many labels to discover: cumulants, spectral lines, how
symbols cluster, and the shape of pulses. Nothing here is learned by gradient.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from whatsig.models.iq.statistics.bands import Band, periods_for
from whatsig.models.iq.statistics.phasors import Phasors, Spectrum
from whatsig.models.iq.statistics.symbols import Symbols
from whatsig.models.iq.statistics.waveform import Waveform


class Statistics(nn.Module):
    """Maps frames of unit power, (N, 2, L), to (N, statistics).

    With `retune`, each frame is first moved to its own centre, so its carrier offset is no
    evidence. `symbol_periods`, in samples, are those at which symbols are sampled.
    """

    def __init__(self, length: int, symbol_periods: Sequence[float], retune: bool) -> None:
        super().__init__()
        self.retune, self.spectrum = retune, Spectrum(length, longest=32)
        bands = [Band(length, period) for period in periods_for(length)]
        symbols = [Symbols(length, period, retune) for period in symbol_periods]
        self.parts = nn.ModuleList([Waveform(length), *bands, *symbols])

    def forward(self, x: Tensor) -> Tensor:
        z = Phasors(x[:, 0], x[:, 1])
        if self.retune:
            z = z.shifted(-self.spectrum.centre(z))
        return torch.cat([part(z) for part in self.parts], 1)
