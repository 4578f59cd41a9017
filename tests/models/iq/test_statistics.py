import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from whatsig.bundle import Bundle, Card
from whatsig.identify.frames import as_frames, unit_power
from whatsig.models.iq.invariant import Invariant, Scale, perceptron
from whatsig.models.iq.statistics import Statistics
from whatsig.models.iq.statistics.phasors import Phasors, Spectrum, matched_filter
from whatsig.models.iq.statistics.symbols import Symbols, symbol_periods
from whatsig.training.export import export

QPSK = np.exp(0.5j * np.pi * np.arange(4))


def grid(side):
    levels = np.arange(1 - side, side, 2)
    return (levels[:, None] + 1j * levels).ravel()


def keyed(points, count, period=8.0, length=128, seed=0):
    """Root-raised-cosine symbols, shaped in the frequency domain, at a random timing and phase."""
    rng, symbols = np.random.default_rng(seed), 100
    total = round(symbols * period)
    bins = np.fft.fftfreq(total, 1 / total).round().astype(int)
    edge = np.clip((np.abs(bins) / symbols - 0.325) / 0.35, 0, 1)
    spectrum = np.fft.fft(rng.choice(points, (count, symbols)))[:, bins % symbols]
    turn = rng.random((count, 1)) * bins / symbols + rng.random((count, 1))
    return np.fft.ifft(spectrum * np.cos(np.pi / 2 * edge) * np.exp(2j * np.pi * turn))[:, :length]


def frames(z):
    return unit_power(np.array(as_frames(np.ascontiguousarray(z)), np.float32))


def noisy(z, snr_db, seed=0):
    noise = np.random.default_rng(seed).standard_normal((*z.shape, 2)) @ [1, 1j]
    return z + noise * np.sqrt(np.mean(np.abs(z) ** 2) / 2) * 10 ** (-snr_db / 20)


def measured(module, z):
    return module(torch.tensor(frames(z)))


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.floats(0, 2 * np.pi), st.integers(0, 99))
def test_the_carriers_phase_changes_nothing(phase, seed):
    statistics, z = Statistics(128, [8], retune=False), noisy(keyed(grid(4), 4, seed=seed), 10)
    turned = measured(statistics, z * np.exp(1j * phase))
    torch.testing.assert_close(turned, measured(statistics, z), atol=5e-3, rtol=1e-3)


@pytest.mark.parametrize("cycles", [-0.4, 0.125, 0.3125])
def test_a_frames_centre_is_its_carrier_offset(cycles):
    z = noisy(keyed(QPSK, 200), 5) * np.exp(2j * np.pi * cycles * np.arange(128))
    centres = Spectrum(128, 32).centre(Phasors(*torch.tensor(frames(z)).unbind(1))) / (2 * np.pi)
    assert centres.mean().item() == pytest.approx(cycles, abs=0.003)
    assert centres.std() < 0.015


def test_retuned_statistics_ignore_the_carrier_offset_and_others_show_it():
    z = noisy(keyed(QPSK, 8), 15)
    moved = z * np.exp(2j * np.pi * 0.125 * np.arange(128))
    retuned, received = (Statistics(128, [], retune) for retune in (True, False))
    torch.testing.assert_close(measured(retuned, moved), measured(retuned, z), atol=0.01, rtol=0.01)
    assert (measured(received, moved) - measured(received, z)).abs().max() > 1


def test_two_matched_filters_leave_no_interference_between_symbols():
    taps = matched_filter(torch.arange(-80, 81), 5).numpy()
    at_symbols = np.convolve(taps, taps)[::5]
    assert taps.sum() == pytest.approx(1, abs=0.01)
    np.testing.assert_allclose(at_symbols / at_symbols.max(), np.arange(65) == 32, atol=0.005)


@pytest.mark.parametrize("period", [3, 5.3, 8, 12.5])
def test_the_symbol_period_is_found_without_labels(period):
    found = symbol_periods(frames(noisy(keyed(grid(4), 3000, period), 5)))
    assert found == [pytest.approx(period, rel=0.01)]


def test_noise_has_no_symbol_period():
    assert symbol_periods(frames(noisy(keyed(QPSK, 3000), -60))) == []


def test_one_statistic_tells_qam16_from_qam64_in_fourteen_symbols():
    symbols = Symbols(128, 8, retune=False)
    coarse, fine = (
        symbols(Phasors(*torch.tensor(frames(noisy(keyed(grid(side), 300), 25))).unbind(1)))
        for side in (4, 8)
    )
    border = (coarse.mean(0) + fine.mean(0)) / 2
    assert (((coarse > border).float() + (fine < border).float()) / 2).mean(0).max() > 0.85


@pytest.mark.parametrize(("length", "periods"), [(32, [2, 4]), (75, [9.3]), (3000, [32])])
@pytest.mark.parametrize("retune", [False, True])
def test_silence_a_constant_and_one_pulse_give_finite_statistics(length, periods, retune):
    z = np.stack([np.zeros(length), np.ones(length), np.arange(length) == 5]).astype(complex)
    assert measured(Statistics(length, periods, retune), z).isfinite().all()


def test_the_exported_graph_agrees_with_the_network(tmp_path):
    x = frames(noisy(keyed(QPSK, 40, 5.3, 75), 10))
    statistics = Statistics(75, [5.3], retune=True)
    scale = Scale(statistics(torch.tensor(x)))
    network = Invariant(statistics, scale, perceptron(len(scale.mean), 16, 3)).eval()
    export(network, torch.ones(3, 2, 75), Card("frames", list("abc"), {}), tmp_path)
    model = Bundle(tmp_path)
    for batch in (x[:1], x[1:6]):
        for theirs, ours in zip(model.run(batch), network(torch.tensor(batch)), strict=True):
            np.testing.assert_allclose(theirs, ours.detach(), atol=0.03)
    assert all(np.isfinite(part).all() for part in model.run(np.zeros_like(x[:1])))
