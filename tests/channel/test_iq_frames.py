import numpy as np
import pytest

from whatsig.channel import iq_frames as channel

TONE = np.exp(2j * np.pi * np.arange(64) / 16).astype(np.complex64)[None]


def test_multipath_sums_delayed_copies():
    x = np.random.default_rng(0).standard_normal((1, 64)).astype(np.complex64)
    echoed = channel.multipath(x, np.array([[0, 3]]), np.array([[1, 0.5j]]))
    np.testing.assert_allclose(echoed, x + 0.5j * np.roll(x, 3), atol=1e-5)


def test_iq_imbalance_makes_the_textbook_image():
    gain, skew = 10 ** (1 / 20), 0.1
    spectrum = np.abs(np.fft.fft(channel.iq_imbalance(TONE, np.ones(1), np.full(1, skew))[0])) ** 2
    cross = 2 * gain * np.cos(skew)
    expected = (1 - cross + gain**2) / (1 + cross + gain**2)
    assert spectrum[-4] / spectrum[4] == pytest.approx(expected, rel=1e-3)


def test_the_amplifier_is_linear_for_small_signals_and_saturates():
    x = np.array([[0.01, 100]], np.complex64)
    np.testing.assert_allclose(channel.amplify(x, np.full(1, 2), np.zeros(1)), [[0.01, 0.5]], 1e-3)
    assert np.angle(channel.amplify(TONE, np.ones(1), np.full(1, 0.3)) / TONE) == pytest.approx(
        0.3, abs=1e-4
    )


def test_phase_noise_diffuses_as_its_linewidth_says():
    carrier, linewidth = np.ones((4000, 100), np.complex64), np.full(4000, 1e-4)
    phase = np.angle(channel.phase_noise(carrier, linewidth, np.random.default_rng(0))[:, -1])
    assert phase.var() == pytest.approx(2 * np.pi * 1e-4 * 100, rel=0.08)
