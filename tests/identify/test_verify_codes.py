"""The evidence for each code, against encoders written from their definitions."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import hadamard

from whatsig.identify.isolate import WINDOW, isolate
from whatsig.identify.verify import parity, phases, varicode, walsh

CODES = [parity.K5, parity.K7, parity.K13, parity.K15, parity.K16]


def encode(bits, code):
    """Return both outputs, as 1 and -1."""
    taps = [[int(bit) for bit in f"{mask:b}"[::-1]] for mask in (code.first, code.second)]
    return np.float32([1 - 2 * (np.convolve(bits, each)[: len(bits)] % 2) for each in taps])


@given(st.integers(0, 2**32), st.sampled_from(CODES), st.booleans())
def test_only_the_code_that_was_sent_is_found(seed, code, punctured):
    first, second = encode(np.random.default_rng(seed).integers(2, size=600), code)
    if punctured:
        second[1::2] = 0
    for other in CODES:
        found = parity.evidence(first, second, replace(other, punctured=punctured))
        assert found > 50 if other is code else found < 0


def test_zeros_and_too_few_bits_are_evidence_for_no_code():
    assert abs(parity.evidence(*encode(np.zeros(500, int), parity.K7), parity.K7)) < 0.5
    assert parity.evidence(*encode(np.ones(6, int), parity.K7), parity.K7) == 0


def test_parity_evidence_is_calibrated_in_noise():
    rng, snr = np.random.default_rng(0), 1.1
    coded = np.stack([encode(rng.integers(2, size=400), parity.K7) for _ in range(600)])
    sent = np.concatenate([coded, rng.choice([-1, 1], coded.shape)])
    soft = np.tanh(snr * (sent + rng.normal(0, snr**-0.5, sent.shape))).astype(np.float32)
    nats = parity.evidence(soft[:, 0], soft[:, 1], parity.K7)
    right = (nats > 0) == (np.arange(len(sent)) < len(coded))
    assert 0.6 < right.mean() < 0.95
    assert np.mean(1 / (1 + np.exp(-np.abs(nats)))) == pytest.approx(right.mean(), abs=0.05)


@given(st.integers(0, 2**32), st.sampled_from([32, 64]))
def test_walsh_likelihoods_are_those_of_each_word_and_its_negative(seed, chips):
    weights = np.random.default_rng(seed).uniform(-1, 1, (chips, 3)) * walsh.SUREST
    weights[:, 0] = walsh.SUREST
    found = walsh.likelihoods(weights.astype(np.float32))
    assert np.allclose(found, np.cosh(hadamard(chips) @ weights), rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "space", "e", "s"),
    [
        ("psk31", [1, 0, 0], [1, 1, 0, 0], [1, 0, 1, 1, 1, 0, 0]),
        ("mfsk", [1, 0, 0], [1, 0, 0, 0], [1, 0, 1, 0, 0, 0]),
        ("dominoex", [0], [1], [0, 8]),
    ],
)
def test_the_rules_give_the_published_words(name, space, e, s):
    typed, _ = varicode.words(name)
    assert [list(typed[varicode.RANKED.index(each)]) for each in " es"] == [space, e, s]


def test_any_characters_show_a_varicode_and_arbitrary_symbols_do_not():
    rng, (typed, _) = np.random.default_rng(0), varicode.words("dominoex")
    nibbles = np.concatenate([typed[index] for index in rng.integers(len(typed), size=60)])
    sure = np.eye(16, dtype=np.float32)
    assert varicode.evidence(sure[:, nibbles], "dominoex") > 10
    assert varicode.evidence(sure[:, rng.integers(16, size=len(nibbles))], "dominoex") < -10


def test_a_symbol_that_rounding_puts_past_the_window_is_left_out():
    window = isolate(np.random.default_rng(677).standard_normal(WINDOW, np.float32))
    chances = phases.chances(window, 470, 2)
    assert chances.shape[-1] == pytest.approx(470 * WINDOW / 8000, abs=6)
    assert chances.sum(axis=1) == pytest.approx(1, abs=1e-5)
