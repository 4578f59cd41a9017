import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whatsig.errors import WhatsigError
from whatsig.identify.frames import as_floats, load_frames, unit_power

X = np.random.default_rng(0).standard_normal((3, 2, 32), np.float32)
COMPLEX = X[:, 0] + 1j * X[:, 1]


@settings(max_examples=30)
@given(st.integers(-30, 30))
def test_the_front_end_ignores_the_level(exponent):
    frames = unit_power(X * np.float32(10.0**exponent))
    np.testing.assert_allclose(
        frames, X / np.sqrt((abs(COMPLEX) ** 2).mean(1))[:, None, None], 1e-5
    )


def test_silence_stays_silent_and_unsigned_samples_are_centred():
    assert not unit_power(0 * X).any()
    assert as_floats(np.array([[[0], [255]]], np.uint8)).ravel().tolist() == [-127.5, 127.5]


@pytest.mark.parametrize(
    ("array", "count"),
    [(X, 3), (X.mT, 3), (COMPLEX, 3), (np.asfortranarray(COMPLEX), 3), (X[0], 1), (COMPLEX[0], 1)],
)
def test_every_layout_gives_the_same_frames(tmp_path, array, count):
    np.save(tmp_path / "a.npy", array)
    np.testing.assert_array_equal(load_frames(tmp_path / "a.npy"), X[:count])


@pytest.mark.parametrize("array", [X, np.asfortranarray(X), X.astype(">f8")])
def test_a_large_npz_is_mapped_and_still_checked(tmp_path, monkeypatch, array):
    monkeypatch.setattr("whatsig.recordings.numpy_files.MAPPED_BYTES", 500)
    np.savez(tmp_path / "a.npz", y=[0, 1, 2], x=array)
    frames = load_frames(tmp_path / "a.npz")
    assert isinstance(frames, np.memmap)
    np.testing.assert_array_equal(frames, X)
    damaged = bytearray((tmp_path / "a.npz").read_bytes())
    damaged[800] ^= 1
    (tmp_path / "b.npz").write_bytes(damaged)
    with pytest.raises(WhatsigError, match="CRC"):
        load_frames(tmp_path / "b.npz")


def test_an_array_of_objects_is_not_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", X.astype(object))
    with pytest.raises(WhatsigError, match=r"a\.npy: .*objects"):
        load_frames(tmp_path / "a.npy")
