"""MFSK, THOR and DominoEX: the same symbol rates and much the same tones.

MFSK Gray-codes the output of a convolutional code onto its tones, after an interleaver that delays
bit i of a symbol, counting from the highest, by i times its depth. THOR sends the same bits as a
step of 2 to 17 round a ring of 18 tones. DominoEX steps alike, but by the nibbles of a varicode.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whatsig.catalog import MODES
from whatsig.identify.isolate import Isolated
from whatsig.identify.verify import parity, phrases, tones, varicode
from whatsig.identify.verify.evidence import Findings, Nats, Soft, log_mean, signs, unless_misread

RING = 18
PROBES = 128
MISREAD = 1e-3
MISTUNED = 0.02
"""The chance that the tones are not where any of the modes would have them."""
SHARED_TONES = 5.0
"""Other modes have the same tones, so these alone count for no more nats in a `fit`."""


@dataclass(frozen=True)
class Format:
    tones: int
    spacing: int = 1
    """Of the tones, in multiples of the symbol rate."""
    depth: int = 10
    code: parity.Code | None = parity.K7


_THOR_SPACINGS = {"-micro": 1, "4": 2, "5": 2, "8": 2, "11": 1, "16": 1, "22": 1}
FORMATS = {
    **{f"mfsk{speed}": Format(32, depth=5) for speed in (4, 8)},
    **{f"mfsk{speed}": Format(16) for speed in (11, 16, 22, 32, 64)},
    "mfsk31": Format(8),
    "mfsk64l": Format(16, depth=400),
    "mfsk128": Format(16, depth=20),
    "mfsk128l": Format(16, depth=800),
    **{f"dominoex{speed}": Format(RING, gap, code=None) for speed, gap in _THOR_SPACINGS.items()},
    **{f"thor{speed}": Format(RING, gap) for speed, gap in _THOR_SPACINGS.items()},
    "thor-micro": Format(RING, depth=4),
    "thor25x4": Format(RING, 4, 50, parity.K15),
    "thor50x1": Format(RING, 1, 50, parity.K15),
    "thor50x2": Format(RING, 2, 50, parity.K15),
    "thor100": Format(RING, 1, 50, parity.K15),
}

_STEPPED = (np.arange(RING) + np.arange(2, RING)[:, None]) % RING
"""(nibble, tone): the tone that follows."""


def check(window: Isolated, modes: Sequence[str]) -> Findings:
    """Weigh modes of one symbol rate by their tones, and by what those carry."""
    formats = {mode: FORMATS[mode] for mode in modes}
    span = max(each.tones * each.spacing for each in formats.values())
    likelihoods = tones.Grid(window, MODES[modes[0]].baud, span).likelihoods(PROBES)
    readings = {
        keying: _read(likelihoods, *keying)
        for keying in {(each.tones, each.spacing) for each in formats.values()}
    }
    outputs = {
        mode: _outputs(values, each.depth, each.code)
        for mode, each in formats.items()
        for _, values in [readings[each.tones, each.spacing]]
        if each.code and values.shape[-1] > 2 * each.depth
    }
    coded = phrases.evidence(outputs)
    totals = []
    for mode, each in formats.items():
        fits, values = readings[each.tones, each.spacing]
        if each.code:
            payload = coded.get(mode, 0) + varicode.sparse_evidence(values)
            if mode not in coded and each.tones != RING:
                # While a long interleaver fills, its ones look like zeros on the other sideband.
                payload = log_mean(payload, 1)[:, None]
        else:
            payload = varicode.evidence(values, "dominoex")
        totals.append(np.logaddexp.reduce(fits + unless_misread(payload, MISREAD)))
    anywhere = float(np.log(likelihoods.mean(axis=0)).sum())
    best = modes[int(np.max(totals, axis=1).argmax())]
    proof = phrases.proof(outputs[best], coded[best]) if best in coded else 0
    by_tones = float(readings[formats[best].tones, formats[best].spacing][0].max())
    fit = min(by_tones - anywhere, SHARED_TONES) + float(np.max(totals)) - by_tones
    return Findings(np.logaddexp(totals, anywhere + np.log(MISTUNED)), proof, parity.DISPROOF, fit)


def _read(likelihoods: Soft, count: int, spacing: int) -> tuple[Nats, Soft]:
    """Return the fit (placing, sideband) of some tones, and (placing, sideband, value, symbol)."""
    scores = tones.placings(likelihoods, count, spacing)
    if count != RING:
        firsts, tone = tones.likeliest(scores, 4), np.arange(count)
        chances = np.stack([tones.chances(likelihoods, first, count) for first in firsts])
        fits = scores[firsts, None] - np.log([len(scores)] * 2)
        return fits, chances[:, :, np.argsort(tone ^ tone >> 1)]
    # Steps round a ring are the same wherever it begins.
    chances = tones.chances(likelihoods, int(scores.argmax()), count, spacing)
    steps = np.einsum("bts,bnts->bns", chances[..., :-1], chances[:, _STEPPED, 1:])
    allowed = steps.sum(axis=1, keepdims=True)
    fits = log_mean(scores) + np.log(allowed * RING / len(_STEPPED)).sum(axis=(1, 2))
    return fits[None], (steps / allowed)[None]


def _outputs(values: Soft, depth: int, code: parity.Code) -> phrases.Outputs:
    """Undo the interleaver."""
    *batch, count, symbols = values.shape
    width = count.bit_length() - 1
    bits, longest = signs(np.arange(count), width)[::-1] @ values, (width - 1) * depth
    sent = np.zeros((*batch, longest + symbols + 1, width), np.float32)
    for bit in range(width):
        sent[..., longest - bit * depth :, bit][..., :symbols] = bits[..., bit, :]
    stream, pairs = sent.reshape(*batch, -1), (longest + symbols) * width // 2
    # With an odd number of bits, a pair may begin at the first or the second.
    outputs = np.stack([stream[..., at::2][..., :pairs] for at in range(2 + width % 2)])
    return phrases.Outputs(outputs[:-1], outputs[1:], code)
