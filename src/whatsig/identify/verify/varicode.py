"""Detect a varicode by how its symbols follow one another.

Each of the three varicodes lists its words by a rule, shortest first, and gives them to characters
in nearly the same order of frequency. So one table of frequencies by rank serves them all. The
evidence is averaged over several kinds of payload, one of which is any characters at all.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from whatsig.identify.verify.evidence import Nats, Soft, log_mean

Name = Literal["psk31", "mfsk", "dominoex"]

RANKED = " etoainrslhdcumfpgybwvkxqzj,\b\rTSEAIOCRD0MP1LFNB2G3HU5W6X4YK87V9QJZ'!?.-=+/:)(;\""
"""Characters in the order of DominoEX's words."""
_COUNTS = "180 95 70 63 60 54 54 46 49 32 40 27 20 24 20 16 14 16 18 12 16 8 7 1 1 1 1 8 12 4 3 3"
ENGLISH = dict(zip(" etoainrslhdcumfpgybwvkxqzj,.-'\"", map(float, _COUNTS.split()), strict=True))
"""Roughly how often each is in a thousand characters of prose."""
PRINTABLE, WORDS = 100, 256
PAYLOADS = {
    (1, 0, 0): 0.55,
    (0.45, 0.4, 0.15): 0.15,
    (0, 1, 0): 0.07,
    (0, 0, 1): 0.08,
    (0.4, 0.15, 0.05): 0.08,
    (0.02, 0, 0): 0.07,
}
"""The chance of each blend of prose, capitals and any characters. The rest is idling."""
STRAY = 0.02
"""The share of symbols that follow no rule."""
SAMPLE_WORDS = 12_000

FORMS: dict[Name, tuple[int, int]] = {"psk31": (1, 4), "mfsk": (3, 1), "dominoex": (4, 2)}
"""The bits in a symbol, and how many earlier symbols a prediction looks at."""
SPARSE_ONES = np.array([0.5, 0.2])
SPARSE_CHANCES = (0.95, 0.05)


def evidence(chances: Soft, name: Name) -> Nats:
    """Return the evidence for a varicode, against arbitrary symbols.

    `chances` is (..., value, symbol), and sums to one over the values.
    """
    *batch, values, count = chances.shape
    memory, table = FORMS[name][1], _table(name)
    padded = np.full((*batch, values, memory + count), 1 / values, np.float32)
    padded[..., memory:] = chances
    past = padded[..., :count]
    for step in range(1, memory):
        past = past[..., :, None, :] * padded[..., None, :, step : step + count]
        past = past.reshape(*batch, values ** (step + 1), count)
    fit = table.reshape(len(PAYLOADS), values, -1).sum(axis=1) @ past
    for each in np.ndindex(*batch):  # One at a time, they stay in the processor's cache.
        expected = (table @ past[each]).reshape(len(PAYLOADS), values, count)
        fit[each] = np.einsum("pvs,vs->ps", expected, chances[each]) / fit[each]
    return log_mean(np.log(values * fit).sum(axis=-1), -1, list(PAYLOADS.values()))


def sparse_evidence(chances: Soft) -> Nats:
    """Return the same for an encoder's output: arbitrary bits, but mostly zeros while it idles."""
    values = chances.shape[-2]
    ones, share = np.bitwise_count(np.arange(values)), SPARSE_ONES[:, None]
    table = values * share**ones * (1 - share) ** (ones[-1] - ones)
    return log_mean(np.log(table.astype(np.float32) @ chances).sum(axis=-1), -1, SPARSE_CHANCES)


def words(name: Name) -> tuple[list[Sequence[int]], list[Sequence[int]]]:
    """Return a varicode's commonest words in order, and what its modems send while they idle."""
    if name == "dominoex":  # A word is one nibble below 8 and up to two from 8 up.
        starts, tails = range(8), range(8, 16)
        nibbles = [word for more in range(3) for word in product(starts, *[tails] * more)]
        return [*nibbles[:WORDS]], [word for word in nibbles[72:] if word[0] >= 3]
    numbers = (f"{number:b}" for number in range(1, 4096))
    if name == "psk31":
        found = [word + "00" for word in numbers if word[-1] == "1" and "00" not in word]
        idle = "0" * 8
    else:
        found = [word for word in numbers if word.endswith("00") and "001" not in word]
        idle = "11101011100" + "1" + "0" * 32
    return [[*map(int, word)] for word in found[:WORDS]], [[*map(int, idle)]]


def _payloads(typed: int, idle: int) -> NDArray[np.float64]:
    """Return (payload, word): the chance of each word for a character, then of each idle one."""
    characters = RANKED.ljust(typed, "~")[:typed]
    prose = np.array([ENGLISH.get(each, 1) for each in characters])
    capitals = np.array([ENGLISH.get(each.lower(), 8 * each.isdigit()) for each in characters])
    capitals = np.where([each.islower() for each in characters], 0.3, 1) * capitals + 1
    kinds = np.stack([prose, capitals, np.ones(typed)])
    kinds[:, PRINTABLE:] *= 0.05
    shares = np.array([[*kind, 1 - sum(kind)] for kind in PAYLOADS])
    texts = shares[:, :-1] @ (kinds / kinds.sum(axis=1, keepdims=True))
    return np.hstack([texts, shares[:, -1:].repeat(idle, axis=1) / idle])


@cache
def _table(name: Name) -> Soft:
    """Return (payload and value, earlier values): their joint chances in a long sample."""
    (bits, memory), (typed, idle) = FORMS[name], words(name)
    longest = max(map(len, typed + idle))
    spelled = np.array([[*word, *[-1] * (longest - len(word))] for word in typed + idle], np.int8)
    order = np.random.default_rng(0).permutation(SAMPLE_WORDS)
    tables = []
    for chances in _payloads(len(typed), len(idle)):
        sent = spelled[np.searchsorted(np.cumsum(chances) * SAMPLE_WORDS, order + 0.5)]
        sent = sent[sent >= 0].astype(np.intp)
        if name == "mfsk":  # 8PSK sends three bits at a time, the lowest first.
            sent = sent[: len(sent) // bits * bits].reshape(-1, bits) @ (1 << np.arange(bits))
        runs = sum(np.roll(sent, lag) << bits * lag for lag in range(memory + 1))
        joint = np.bincount(runs, minlength=1 << bits * (memory + 1)).reshape(-1, 1 << bits).T
        joint = (1 - STRAY) * joint + STRAY * joint.mean(axis=0)
        tables.append((1 - STRAY) * joint / len(sent) + STRAY / joint.size)
    return np.vstack(tables).astype(np.float32)
