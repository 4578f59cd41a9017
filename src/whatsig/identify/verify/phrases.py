"""Detect a convolutional code by what it makes of common words.

A parity check multiplies ten to twenty soft bits, so it fades long before the bits do. A known word
gives twenty or thirty known bits that only need adding. This speaks where the parity check cannot,
but only for English and for idling; for any other payload it leaves the question open.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whatsig.identify.isolate import box_sums
from whatsig.identify.verify import parity, varicode, walsh
from whatsig.identify.verify.evidence import Nats, Soft, log_mean, unless_misread

COMMON = """the to a of and is you in that I it for The be are not on as with have but his your they
    he was from one will what by at an all do can we this who has had if de CQ only more people
    about so when which no or would get than out up like make good my know into there their were
    them two our me because any just very been how other time some over see go way most where her
    think If It A He You We don't then many even back now never always here its these could
    should after first well work new much she him things said does want being those find long 73
    tnx name K QSO QTH pse""".split()
"""Roughly in order of frequency, which is taken to follow Zipf's law."""
BITS_A_WORD = 29
IDLE_CHANCE = 5e-4
STEPS = 20
"""The most steps of the encoder that a word is matched over."""
MOST_STEPS = 1800
OTHER_PAYLOAD = 0.3
UNDECIDED = (-2.5, 9.0)
"""The parity evidence that leaves room for doubt."""
ECHO_STEPS = 16
LEAST_QUALITY = 0.15
"""The mean square of soft bits that can still show a word."""


@dataclass(frozen=True)
class Outputs:
    """What an encoder may have sent: each is (start, tuning, sideband, step), and 0 if unheard."""

    first: Soft
    second: Soft
    code: parity.Code


def evidence(rivals: Mapping[str, Outputs]) -> dict[str, Nats]:
    """Return the evidence (tuning, sideband) for each code: its parity and, in doubt, its words.

    Words are sought only at the first tuning, which is the likeliest.
    """
    found = {
        key: parity.evidence(each.first, each.second, each.code) for key, each in rivals.items()
    }
    for key, each in rivals.items():
        nats, sample = found[key], each.first[0, 0, 0]
        if sample @ sample < LEAST_QUALITY * np.count_nonzero(sample):
            continue
        for sideband, start in np.ndindex(nats.shape[2], nats.shape[0]):
            at = start, 0, sideband
            if UNDECIDED[0] < nats[at] and max(map(np.max, found.values())) < UNDECIDED[1]:
                words = _words(each.first[at], each.second[at], each.code)
                nats[at] += unless_misread(words, OTHER_PAYLOAD)
    return {key: log_mean(nats) for key, nats in found.items()}


def proof(outputs: Outputs, nats: Nats) -> float:
    """Return the part of a code's evidence that may count against quite different signals.

    Such a signal, read at the wrong rate, gives bits that repeat, and those fit a code by luck far
    more often than arbitrary ones. An encoder's output does not repeat, unless it idles.
    """
    found = float(log_mean(nats.ravel()))
    if found <= 0:
        return found
    bits = outputs.first[0, *np.unravel_index(nats.argmax(), nats.shape)]
    echoes = np.abs(np.correlate(np.append(bits, np.zeros(ECHO_STEPS, np.float32)), bits))
    by_chance = 0.2 + 2.5 / math.sqrt(np.count_nonzero(bits) + 1)
    return found if echoes[1:].max() < by_chance * echoes[0] else 0.0


def _words(first: Soft, second: Soft, code: parity.Code) -> Nats:
    patterns, chances = _dictionary(code)
    skipped = max(len(first) - MOST_STEPS, 0) // 2
    middle = slice(skipped, skipped + MOST_STEPS)
    bits = np.stack([first[middle], second[middle]]) * np.float32(0.96)
    rows = np.zeros((3, bits.shape[1] + STEPS), np.float32)
    rows[:2, :-STEPS] = np.arctanh(bits)
    rows[2] = walsh.log_cosh(rows[:2]).sum(axis=0)
    runs = sliding_window_view(rows, rows.shape[1] - STEPS + 1, axis=1).reshape(3 * STEPS, -1)
    fits = patterns @ runs
    ratios = chances @ np.exp(np.maximum(fits, -20, out=fits), out=fits)
    # A word must also fit better than bits that merely lean one way, as an echo can make them.
    total, power = bits.sum(axis=1), np.vecdot(bits, bits) + 1
    lean = np.clip(total / power, -0.9, 0.9)[:, None] * (total**2 > 16 * power)[:, None]
    leaning = box_sums(np.append(np.log1p(lean * bits).sum(axis=0), np.zeros(STEPS)), STEPS)
    return np.log(1 - chances.sum() + ratios * np.exp(-np.maximum(leaning, 0))).sum()


@cache
def _dictionary(code: parity.Code) -> tuple[Soft, Soft]:
    """Return each word's known outputs and their extent, and its chance to begin at a step."""
    typed, (idle,) = varicode.words("mfsk")
    spelling = dict(zip(varicode.RANKED, typed, strict=False))
    # Every character begins with a one and ends with two zeros.
    known = [[0, 0, *(bit for each in f" {word} " for bit in spelling[each]), 1] for word in COMMON]
    known.append([*idle[-code.first.bit_length() :], *idle])
    patterns = np.zeros((len(known), 3, STEPS), np.float32)
    for pattern, bits in zip(patterns, known, strict=True):
        outputs = parity.encode(bits, code)[:, :STEPS]
        pattern[:2, : outputs.shape[1]], pattern[2, : outputs.shape[1]] = outputs, -1
    chances = np.append(0.11 / (np.arange(len(COMMON)) + 2.5) / BITS_A_WORD, IDLE_CHANCE)
    return patterns.reshape(len(known), -1), chances.astype(np.float32)
