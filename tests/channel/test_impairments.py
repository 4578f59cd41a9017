import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from whatsig.channel import impairments as impair

RATE = 4000


def tone(hz, seconds=4, rate=8000):
    return np.sin(2 * np.pi * hz * np.arange(seconds * rate) / rate).astype(np.float32)[None]


def peak_hz(x, rate):
    return (
        np.abs(np.fft.fft(x * np.hanning(len(x)), 1 << 20))[: 1 << 19].argmax() * rate / (1 << 20)
    )


def test_fading_has_a_gaussian_doppler_spectrum_of_the_stated_spread():
    gains = impair.rayleigh_gain(40 * RATE, RATE, np.full(300, 2.0), np.random.default_rng(0))
    hz, density = signal.welch(
        gains[:, ::40], 100, nperseg=2000, return_onesided=False, detrend=False
    )
    density = density.mean(axis=0)
    assert 2 * np.sqrt(np.average(hz**2, weights=density)) == pytest.approx(2.0, rel=0.03)
    near = np.abs(hz) < 2
    assert density[near] == pytest.approx(stats.norm.pdf(hz[near], scale=1.0), abs=0.04)


def test_fading_is_rayleigh_of_unit_power():
    gains = impair.rayleigh_gain(2 * RATE, RATE, np.full(2000, 0.5), np.random.default_rng(1))
    assert stats.kstest(np.abs(gains[:, 1234]), stats.rayleigh(scale=0.5**0.5).cdf).pvalue > 0.01


def test_two_equal_paths_fade_apart_at_half_the_reciprocal_of_their_delay():
    def gain_at(hz):
        z = np.tile(impair.phasor(hz * np.arange(400) / RATE), (3000, 1))
        each = np.ones(3000)
        faded = impair.watterson(z, RATE, each / 1000, each, 0 * each, np.random.default_rng(2))
        return faded[:, 200] / z[:, 200]

    base = gain_at(500)
    assert np.mean(np.abs(base) ** 2) == pytest.approx(1, rel=0.06)
    assert abs(np.mean(base * gain_at(1000).conj())) < 0.06
    assert abs(np.mean(base * gain_at(1500).conj())) == pytest.approx(1, rel=0.06)


@given(st.integers(-500, 500))
def test_a_shift_leaves_no_other_sideband(hz):
    moved = impair.to_audio(impair.shift(impair.to_spectrum(tone(1200)), np.array([4 * hz])))
    power = np.abs(np.fft.rfft(moved[0].astype(float))) ** 2
    assert power.sum() - power[4 * (1200 + hz)] < 1e-8 * power.sum()


def test_what_is_shifted_below_zero_is_lost_not_mirrored():
    moved = impair.to_audio(impair.shift(impair.to_spectrum(tone(300)), np.array([-4 * 500])))
    assert np.abs(moved).max() < 1e-4


@pytest.mark.parametrize("ppm", [-100, 100])
def test_clock_error_scales_frequency(ppm):
    played = impair.clock_error(tone(2000), np.array([ppm]))
    assert peak_hz(played[0], 8000) == pytest.approx(2000 * (1 + ppm * 1e-6), abs=0.02)


def test_drift_sweeps_at_its_rate():
    z = impair.drift(np.ones((1, 4 * RATE), np.complex64), RATE, np.array([40.0]))[0]
    hz = np.angle(z[1:] * z[:-1].conj()) * RATE / (2 * np.pi)
    assert np.polyfit(np.arange(len(hz)) / RATE, hz, 1) == pytest.approx([40, -80], abs=0.05)


def test_impulses_come_at_their_rate():
    crashes = impair.impulses((300, 4 * RATE), RATE, np.full(300, 1.0), np.random.default_rng(3))
    assert (np.diff((crashes != 0).astype(int)) == 1).sum() == pytest.approx(1200, rel=0.1)


def test_tilt_is_in_decibels_a_kilohertz():
    gain = impair.tilt(np.array([500, 1500, 2500], np.float32), [6])
    assert 20 * np.log10(gain[0]) == pytest.approx([-6, 0, 6], abs=1e-4)


def test_agc_evens_out_a_fade():
    audio = tone(1000) * np.repeat(np.float32([1, 0.1]), 16000)
    level = impair.agc(audio, 8000, np.array([0.1]), np.array([1.0]))[0]
    assert level[24000:].std() == pytest.approx(level[2000:12000].std(), rel=0.02)


def test_hard_clipping_gives_a_square_waves_third_harmonic():
    spectrum = np.abs(np.fft.rfft(impair.clip(tone(53), np.array([-40]))[0]))
    assert spectrum[4 * 159] / spectrum[4 * 53] == pytest.approx(1 / 3, rel=0.01)
