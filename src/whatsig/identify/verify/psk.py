"""PSK with a convolutional code, and with only a varicode.

Bits fill a symbol from its lowest up, and symbols the carriers likewise. The two outputs of a code
alternate, and the interleaver delays the first by its depth. 8PSK's F and FL forms differ only in
their code's polynomials.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from whatsig.catalog import MODES
from whatsig.identify.isolate import Isolated
from whatsig.identify.verify import parity, phases, phrases, varicode
from whatsig.identify.verify.evidence import Findings, Nats, Soft, log_mean, signs, unless_misread

BINARY, QUATERNARY = (1, 0), (2, 3, 0, 1)
OCTAL, GRAY = (4, 3, 2, 1, 0, 7, 6, 5), (0, 7, 5, 6, 1, 2, 4, 3)
"""The step of phase that sends each value, in parts of a turn, anticlockwise."""
SLIPS = {
    2: {0: 1.0},
    4: {0: 0.9, 1: 0.05, -1: 0.05},
    8: {0: 0.5, 1: 0.2, -1: 0.2, 2: 0.05, -2: 0.05},
}
"""The chance that the tuning is off by so many steps."""
MISREAD = 0.01
HANDICAP = 0.015
"""The nats for each clear symbol by which coded text in noise, too, looks like a varicode."""


@dataclass(frozen=True)
class Format:
    steps: tuple[int, ...]
    code: parity.Code | None = None
    depth: int = 0
    carriers: int = 1


_SEVERAL = ((125, 12), (250, 6), (500, 2), (500, 4), (800, 2), (1000, 2))
"""The symbol rates and numbers of carriers that come both with a code and without."""
FORMATS = {
    "bpsk63f": Format(BINARY, parity.K7),
    "psk125r": Format(BINARY, parity.K7, 40),
    "psk250r": Format(BINARY, parity.K7, 80),
    "psk500r": Format(BINARY, parity.K7, 160),
    "psk1000r": Format(BINARY, parity.K7, 160),
    **{f"qpsk{baud}": Format(QUATERNARY, parity.K5) for baud in (31, 63, 125, 250, 500)},
    **{f"bpsk{baud}": Format(BINARY) for baud in (63, 125, 250, 500, 1000)},
    **{f"8psk{baud}": Format(OCTAL) for baud in (125, 250, 500, 1000)},
    **{f"psk{baud}c{n}": Format(BINARY, carriers=n) for baud, n in _SEVERAL},
    **{f"psk{baud}rc{n}": Format(BINARY, parity.K7, 160, n) for baud, n in _SEVERAL},
    "8psk125f": Format(GRAY, parity.K16, 384),
    "8psk125fl": Format(GRAY, parity.K13, 384),
    "8psk250f": Format(GRAY, parity.K16, 512),
    "8psk250fl": Format(GRAY, parity.K13, 512),
    "8psk500f": Format(GRAY, replace(parity.K13, punctured=True), 640),
    "8psk1000f": Format(GRAY, replace(parity.K7, punctured=True), 512),
    "8psk1200f": Format(GRAY, replace(parity.K7, punctured=True), 512),
}


def check(window: Isolated, modes: Sequence[str]) -> Findings:
    """Weigh modes that have the same symbol rate, phases and carriers."""
    formats = {mode: FORMATS[mode] for mode in modes}
    baud, count = MODES[modes[0]].baud, len(formats[modes[0]].steps)
    chances, slips = phases.chances(window, baud, count, formats[modes[0]].carriers), SLIPS[count]
    readings = {  # slip, sideband, value, symbol
        steps: chances[:, np.add.outer(list(slips), steps) % count].swapaxes(0, 1)
        for steps in {each.steps for each in formats.values()}
    }
    outputs = {
        mode: _outputs(readings[each.steps], each.depth, each.code)
        for mode, each in formats.items()
        if each.code
    }
    coded = phrases.evidence(outputs)
    clear_symbols = (count * np.vdot(chances[0], chances[0]) - chances.shape[-1]) / (count - 1)
    totals = []
    for mode, each in formats.items():
        values = readings[each.steps]
        payload = coded.get(mode, np.zeros(values.shape[:2]))
        # Of several carriers, the outer ones meet a filter's edges, which bend the statistics.
        if each.carriers == 1 and not each.code:
            found = varicode.evidence(values, "psk31" if count == 2 else "mfsk")
            payload = _doubted(found - HANDICAP * clear_symbols, baud)
        elif each.carriers == 1 and count == 2:  # In 8PSK, zeros look too much like the varicode.
            payload = payload + _doubted(varicode.sparse_evidence(values), baud)
        totals.append(unless_misread(log_mean(payload, 0, list(slips.values())), MISREAD))
    best = modes[int(np.max(totals, axis=1).argmax())]
    proof = phrases.proof(outputs[best], coded[best]) if best in coded else 0
    return Findings(totals + np.zeros(2), proof, parity.DISPROOF)


def _doubted(evidence: Nats, baud: float) -> Nats:
    """Compress what the statistics of steps say: echoes bend those too, the more the faster."""
    knee = 4 * (125 / baud) ** 0.9
    return np.asarray(knee * np.arcsinh(evidence / knee))


def _outputs(values: Soft, depth: int, code: parity.Code) -> phrases.Outputs:
    """Undo the interleaver."""
    *batch, count, _ = values.shape
    width = count.bit_length() - 1
    bits = values.swapaxes(-1, -2) @ signs(np.arange(count), width).T
    if code.punctured:  # A symbol is both outputs of one step, and the first of the next.
        bits = np.concatenate([bits, np.zeros_like(bits[..., :1])], axis=-1)
    stream = bits.reshape(*batch, -1)
    # With an odd number of bits, a pair may begin at the first or the second.
    starts, pairs = 1 + bits.shape[-1] % 2, (stream.shape[-1] - 1) // 2
    first, second = np.zeros((2, starts, *batch, depth + pairs), np.float32)
    for at in range(starts):
        first[at, ..., :pairs] = stream[..., at::2][..., :pairs]
        second[at, ..., depth:] = stream[..., at + 1 :: 2][..., :pairs]
    return phrases.Outputs(first, second, code)
