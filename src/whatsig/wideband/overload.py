"""An overloaded receiver clips I and Q, which puts copies of its strongest signals elsewhere."""

from collections.abc import Sequence

import numpy as np

from whatsig.catalog import CARRIER, MODES
from whatsig.identify.products import MARGIN, multiples
from whatsig.identify.signal import Signal
from whatsig.identify.timeline import Timeline
from whatsig.recordings.capture import Capture

CLIPPED = 0.01
"""The share of the samples that are at their highest or lowest value."""
NEAR_HZ, NEAR_SHARE = 2.0, 0.05
"""The error of a signal's centre, and more of it for its width. A product's is a multiple."""


def without_overload(signals: Sequence[Signal], capture: Capture) -> list[Signal]:
    """Leave out what lies where clipping would put a product, if the capture is clipped."""
    if len(signals) < 2 or not _is_clipped(capture):
        return list(signals)
    kept = Timeline()
    for signal in sorted(signals, key=lambda each: -each.snr_db):
        if not _is_product(signal, kept.during(signal)[:2], capture):
            kept.add(signal)
    return kept.signals


def _is_clipped(capture: Capture) -> bool:
    rows = capture.probe()
    return bool(np.mean((rows == rows.max()) | (rows == rows.min())) > CLIPPED)


def _is_product(signal: Signal, parents: Sequence[Signal], capture: Capture) -> bool:
    mode = MODES.get(signal.mode)
    shapeless = not mode or mode.variable_width or mode.id == CARRIER
    if not parents or not (shapeless or signal.family in [each.family for each in parents]):
        return False
    highest = (MARGIN * 10 ** ((parents[0].snr_db - signal.snr_db) / 10)) ** 0.5
    for order, orders in multiples(mixed=len(parents) > 1):
        if order > highest:
            break
        # Clipping both I and Q looks the same after a quarter turn, and so must its products.
        if sum(orders) % 4 == 1 or (capture.real and order % 2):
            pairs = list(zip(orders, parents, strict=False))
            hz = sum(n * each.center_hz for n, each in pairs) - signal.center_hz
            widest = sum(abs(n) * each.bandwidth_hz for n, each in pairs)
            apart = abs(hz - capture.rate_hz * round(hz / capture.rate_hz))
            fits = not mode or signal.bandwidth_hz <= widest
            if fits and apart < order * NEAR_HZ + NEAR_SHARE * widest:
                return True
    return False
