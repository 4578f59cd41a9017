import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from whatsig.datasets.splits import hold_out, split_by_group, thin_labels
from whatsig.datasets.store import Split

Y, SNR = (axis.ravel() for axis in np.mgrid[:3, :4, :100][:2])


@settings(max_examples=100)
@given(st.lists(st.tuples(st.integers(-1, 3), st.integers(0, 25)), min_size=1), st.integers(0, 99))
def test_a_group_never_straddles_a_split(frames, seed):
    y, group = np.array(frames).T
    rng = np.random.default_rng(seed)
    split = split_by_group(y, group, 0 * y, 0.1, 0.1, rng)
    for side in (split, hold_out(group, 0.3, rng)):
        assert len(set(zip(group, side, strict=True))) == len(set(group))
    assert set(split) in ({Split.TRAIN}, set(Split))
    assert set(group[split != Split.TRAIN]) <= set(group[y >= 0])


def test_every_class_and_snr_is_split_8_1_1():
    split = split_by_group(Y, np.arange(1200) // 5, SNR, 0.1, 0.1, np.random.default_rng(0))
    assert [np.bincount(cell).tolist() for cell in split.reshape(12, 100)] == [[80, 10, 10]] * 12


def test_three_recordings_fill_three_splits_and_two_only_train():
    y = np.array([0, 0, 0, 1, 1])
    split = split_by_group(y, np.arange(5), 0 * y, 0.1, 0.1, np.random.default_rng(0))
    assert sorted(split[:3]) == list(Split)
    assert list(split[3:]) == [Split.TRAIN] * 2


def test_thinning_keeps_its_share_of_every_class_and_snr_and_at_least_one():
    thinned = thin_labels(Y, SNR, 0.1, np.random.default_rng(0))
    assert ((thinned == Y) | (thinned == -1)).all()
    assert (thinned >= 0).reshape(12, 100).sum(axis=1).tolist() == [10] * 12
    scarce = thin_labels(Y, SNR, 1e-9, np.random.default_rng(0))
    assert scarce[scarce >= 0].tolist() == [0, 1, 2]
