import numpy as np
import pytest
from scipy import signal


@pytest.mark.parametrize(("rate", "offset"), [(8000, 0), (8000, 0.8), (11_025, 0)])
@pytest.mark.parametrize("hz", [900, 2206])
def test_a_clipped_signal_is_one_signal(save, made, heard, rate, offset, hz):
    clean = signal.resample_poly(made.morse(hz) + made.noise(0.02), rate, 8000)
    assert heard(save(np.clip(4 * clean + offset, -1, 1), rate=rate)) == [("cw", hz)]


def test_two_signals_clipped_together_are_two(save, made, heard):
    both = made.rtty(1000) + 0.6 * made.morse(1700) + made.noise(0.02)
    assert heard(save(np.clip(both, -0.9, 0.9))) == [("rtty", 1000), ("cw", 1700)]


def test_a_station_where_a_harmonic_would_fold_to_stays(save, made, heard):
    both = made.morse(2206) + 0.1 * made.morse(8000 - 3 * 2206 + 2, wpm=28) + made.noise(0.02)
    assert [hz for _, hz in heard(save(both))] == [2206, 1384]
