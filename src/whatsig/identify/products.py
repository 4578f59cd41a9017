"""Know the products of clipping or coarse rounding, wherever sampling has folded them to.

A product's phase is a whole multiple of its parent's, or a sum of such for two parents. No signal
of its own keeps step like that, so a weak station at a harmonic's frequency stays.
"""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import islice, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whatsig.catalog import CARRIER, MODES
from whatsig.identify.isolate import WINDOW
from whatsig.identify.measure import Measurement
from whatsig.identify.sighting import Sighting
from whatsig.recordings import AUDIO_RATE_HZ

RATES_HZ = (8000, 11_025, 12_000, 22_050, 44_100, 48_000)
"""At which samples may have been clipped. With their multiples, these are all the usual ones."""
HIGHEST_ORDER, HIGHEST_OF_TWO = 41, 7
MOST_TRIALS = 24
DOMINANT = 0.4
"""Parents have this share of the power. The products of a crowd are only noise."""
MARGIN = 4.0
"""A square wave's harmonic has its power over the order squared; fading adds up to this factor."""
IN_STEP, NAMED_IN_STEP = 0.04, 0.15
"""The share of a product that its parents explain. A named signal may lie under a product."""
CHANCE, TONE_IN_STEP = 15, 0.35
"""The share must also be this many times what chance gives, which for tones is too much."""
SURE = 0.9
"""The confidence of a name that is not in doubt."""
IMAGE = 0.7

Orders = tuple[int, ...]
Polar = tuple[NDArray[Any], NDArray[Any]]


def without_products(sightings: Sequence[Sighting], audio: NDArray[np.float32]) -> list[Sighting]:
    """Return the sightings in a window of audio that the strongest one or two do not explain."""
    if len(sightings) < 2:
        return list(sightings)
    first, *rest = sorted(sightings, key=lambda each: -each.measurement.signal_power)
    window, parents, products = _Window(audio), [first], []
    for each in rest:
        least, measured = _least_in_step(each, parents), [p.measurement for p in parents]
        if least and window.explains(each.measurement, measured, least):
            products.append(each)
        elif len(parents) == 1:
            parents.append(each)
    return [each for each in sightings if not any(each is other for other in products)]


def _least_in_step(sighting: Sighting, parents: Sequence[Sighting]) -> float | None:
    """A product is surely named only if it keeps its parent's keying, or the mode has any width."""
    mode = MODES.get(sighting.label)
    if not mode or sighting.log_probabilities.max() < np.log(SURE):
        return IN_STEP
    alike = any(p.label in MODES and MODES[p.label].family == mode.family for p in parents)
    return NAMED_IN_STEP if alike or mode.variable_width or mode.id == CARRIER else None


class _Window:
    def __init__(self, audio: NDArray[np.float32]) -> None:
        self._audio, self._power = audio, float(audio.var())
        self._polars: dict[tuple[Measurement, int], Polar] = {}

    def explains(self, child: Measurement, parents: Sequence[Measurement], least: float) -> bool:
        if sum(each.signal_power for each in parents) < DOMINANT * self._power:
            return False
        trials = islice(_trials(child, parents), MOST_TRIALS)
        return any(self._in_step(child, parents, *trial) > least for trial in trials)

    @cached_property
    def _spectrum(self) -> NDArray[np.complexfloating]:
        scaled = (self._audio - self._audio.mean()) / np.float32(self._power**0.5)
        return np.fft.rfft(scaled, WINDOW, norm="ortho")

    def _in_step(
        self, child: Measurement, parents: Sequence[Measurement], orders: Orders, fold_hz: int
    ) -> float:
        """Return the share of a signal that one product explains, or 0 if that may be chance.

        Only as many of the samples are used as the bands need: complex ones may alias.
        """
        bins = _bins(child)
        widest = max(len(_bins(each)) for each in (child, *parents))
        needed = widest + int(_reach_hz(orders, parents) * WINDOW / AUDIO_RATE_HZ)
        count = min(2 ** needed.bit_length(), WINDOW)
        turns = np.arange(0, WINDOW, WINDOW // count) * fold_hz % AUDIO_RATE_HZ / AUDIO_RATE_HZ
        phase, size = (-2 * np.pi * turns).astype(np.float32), np.ones(count, np.float32)
        for order, parent in zip(orders, parents, strict=False):
            envelope, angle = self._polar(parent, count)
            phase, size = phase + order * angle, size * envelope
        expected = np.fft.fft(size * (np.cos(phase) + 1j * np.sin(phase)), norm="ortho")
        expected, found = expected[bins % count], self._spectrum[bins]
        whole = np.vdot(found, found).real * np.vdot(expected, expected).real
        by_chance = np.sum(np.abs(found * expected) ** 2)
        shared = abs(np.vdot(expected, found)) ** 2
        return shared / whole if shared > min(CHANCE * by_chance, TONE_IN_STEP * whole) else 0

    def _polar(self, signal: Measurement, count: int) -> Polar:
        if (signal, count) not in self._polars:
            spectrum, bins = np.zeros(count, np.complex64), _bins(signal)
            spectrum[bins % count] = self._spectrum[bins]
            analytic = np.fft.ifft(spectrum, norm="ortho")
            self._polars[signal, count] = np.abs(analytic), np.angle(analytic)
        return self._polars[signal, count]


def _bins(signal: Measurement) -> NDArray[np.intp]:
    half, scale = 0.6 * signal.bandwidth_hz + 40, WINDOW / AUDIO_RATE_HZ
    low, high = (int((signal.center_hz + side * half) * scale) for side in (-1, 1))
    return np.arange(max(low, 1), min(high, WINDOW // 2))


def _reach_hz(orders: Orders, parents: Sequence[Measurement]) -> float:
    """Return how far from its centre a product may lie."""
    return sum(abs(n) * each.bandwidth_hz / 2 for n, each in zip(orders, parents, strict=False))


def _trials(child: Measurement, parents: Sequence[Measurement]) -> Iterator[tuple[Orders, int]]:
    """Yield the products that reach a signal's band and level, each with its fold in Hz."""
    highest = (MARGIN * parents[0].signal_power / child.signal_power) ** 0.5
    # A weak signal and its image about a strong one explain each other; keep both if in doubt.
    mixed = len(parents) > 1 and child.signal_power < IMAGE * parents[1].signal_power
    for order, orders in multiples(mixed):
        if order > highest:
            return
        hz = sum(n * each.center_hz for n, each in zip(orders, parents, strict=False))
        hz, reach = hz - child.center_hz, _reach_hz(orders, parents) + child.bandwidth_hz / 2
        folds = (rate_hz * round(hz / rate_hz) for rate_hz in RATES_HZ)
        for fold_hz in {each % AUDIO_RATE_HZ for each in folds if abs(hz - each) < reach}:
            yield orders, fold_hz


@cache
def multiples(mixed: bool) -> list[tuple[int, Orders]]:
    """Return the multiples of each parent's phase that make products, the lowest order first."""
    found: list[Orders] = [(n,) for n in range(-HIGHEST_ORDER, HIGHEST_ORDER + 1) if abs(n) > 1]
    if mixed:
        pairs = product(range(-HIGHEST_OF_TWO, HIGHEST_OF_TWO + 1), repeat=2)
        found += [(m, n) for m, n in pairs if n and 1 < abs(m) + abs(n) <= HIGHEST_OF_TWO]
        high = range(HIGHEST_OF_TWO, 2 * HIGHEST_OF_TWO)  # A weak signal beside each harmonic.
        found += [(sign * m, n) for m, sign, n in product(high, (-1, 1), (-1, 1))]
    return sorted((sum(map(abs, orders)), orders) for orders in found)
