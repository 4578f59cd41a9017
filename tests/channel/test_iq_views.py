import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whatsig.channel import iq_views as views
from whatsig.params.iq import Policy

RAMP = np.tile(np.arange(1, 129, dtype=np.float32), (400, 2, 1))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@settings(max_examples=30)
@given(st.integers(1, 5), st.integers(32, 200), st.integers(0, 99))
def test_views_keep_shape_and_type_and_leave_their_input_alone(count, length, seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((count, 2, length), np.float32)
    x.flags.writeable = False
    for view in (views.weak_view, views.strong_view, views.finetuning_view):
        result = view(x, Policy(), rng)
        assert (result.shape, result.dtype) == (x.shape, x.dtype)


def test_weak_view_has_rayleigh_gain_and_its_noise(rng):
    gain = views.weak_view(RAMP, Policy(weak_noise=0), rng) / RAMP
    assert gain.mean() == pytest.approx(1 + 0.2 * np.sqrt(np.pi / 2), abs=0.003)
    assert views.weak_view(0 * RAMP, Policy(), rng).std() == pytest.approx(0.1, rel=0.02)


def test_strong_view_reorders_up_to_four_segments(rng):
    view = views.strong_view(RAMP, Policy(strong_delay=0), rng).round()
    np.testing.assert_array_equal(np.sort(view), RAMP)
    np.testing.assert_array_equal(view[:, 0], view[:, 1])
    assert set((np.diff(view[:, 0]) != 1).sum(axis=1)) == {0, 1, 2, 3}


def test_strong_view_delays(rng):
    view = views.strong_view(RAMP, Policy(strong_segments=1, strong_delay=3), rng)
    np.testing.assert_allclose(view, np.roll(RAMP, 3, axis=2), atol=1e-3)


def test_rotation_multiplies_by_plus_or_minus_j(rng):
    turned = views.rotation(RAMP, rng)
    assert set(((turned[:, 0] + 1j * turned[:, 1]) / (RAMP[:, 0] * (1 + 1j))).round(4).flat) == {
        1j,
        -1j,
    }


def test_inversion_reverses_both_rows_in_half_of_the_frames(rng):
    reversed_rows = (views.inversion(RAMP, rng) == RAMP[..., ::-1]).all(axis=2).sum(axis=1)
    assert set(reversed_rows) == {1, 2}
    assert (reversed_rows == 2).mean() == pytest.approx(0.5, abs=0.08)


def test_dropout_zeroes_a_fifth_on_average(rng):
    assert (views.dropout(RAMP, rng) == 0).mean() == pytest.approx(0.2, abs=0.01)


def test_time_warp_keeps_the_order_and_interpolates(rng):
    warped = views.time_warp(RAMP, rng)
    assert (np.diff(warped) > 0).all()
    assert (warped % 1 == 0.5).any(axis=2).all()


def test_each_frame_gets_one_augmentation_of_the_policy(rng):
    view = views.finetuning_view(RAMP, Policy(finetune=("rotation", "dropout")), rng)
    turned, dropped = (view < 0).any(axis=(1, 2)), (view == 0).any(axis=(1, 2))
    assert (turned != dropped).all()
    np.testing.assert_array_equal(views.finetuning_view(RAMP, Policy(finetune=()), rng), RAMP)
