import pickle
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import sigmf
from hypothesis import given, settings
from hypothesis import strategies as st

from whatsig.errors import WhatsigError
from whatsig.sources.iq.pickles import read_pickle

X = np.random.default_rng(0).standard_normal((6, 2, 32), np.float32)
Y = np.array([0, 1, 2, 0, 1, 2])
COMPLEX = (X[:, 0] + 1j * X[:, 1]).astype(np.complex64)


def names(data):
    return [data.metadata.classes[label] if label >= 0 else None for label in data["y"]]


def python2_pickle(name, snr, frames):
    """What Python 2's cPickle writes at protocol 0 for {(name, snr): frames}."""
    data, shape = repr(frames.tobytes())[1:], "".join(f"I{size}\n" for size in frames.shape)
    return (
        f"(dp1\n(S'{name}'\nI{snr}\ntcnumpy.core.multiarray\n_reconstruct\n(cnumpy\nndarray\n"
        f"(I0\ntS'b'\ntR(I1\n({shape}tcnumpy\ndtype\n(S'f4'\nI0\nI1\ntR"
        f"(I3\nS'<'\nNNNI-1\nI-1\nI0\ntbI00\nS{data}\ntbs."
    ).encode()


def test_radioml_2016_as_python_2_wrote_it(tmp_path, ingested):
    (tmp_path / "a.dat").write_bytes(python2_pickle("QAM16", -20, X))
    data = ingested(tmp_path / "a.dat")
    np.testing.assert_array_equal(data["x"], X)
    assert (names(data), list(data["snr_db"])) == (["QAM16"] * 6, [-20] * 6)


@pytest.mark.parametrize("protocol", range(6))
def test_radioml_2016_saved_again_with_bytes_keys(tmp_path, ingested, protocol):
    content = {(b"WBFM", np.int64(2)): X[4:], (b"8PSK", 10): X[2:4], (b"8PSK", -4): X[:2]}
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(content, protocol))
    data = ingested(tmp_path / "a.pkl")
    np.testing.assert_array_equal(data["x"], X)
    assert names(data) == ["8PSK"] * 4 + ["WBFM"] * 2
    assert list(data["snr_db"]) == [-4, -4, 10, 10, 2, 2]
    assert list(data["group"]) == [0, 0, 1, 1, 2, 2]


@settings(max_examples=60)
@given(st.permutations(range(3)), st.sampled_from(["<f4", ">f8", "i1", "c8"]), st.integers(0, 5))
def test_pickled_arrays_come_back_in_any_order_of_axes_and_bytes(
    tmp_path_factory, axes, dtype, protocol
):
    array, file = (9 * X).astype(dtype).transpose(axes), tmp_path_factory.getbasetemp() / "any.pkl"
    file.write_bytes(pickle.dumps({"data": array}, protocol))
    np.testing.assert_array_equal(read_pickle(file)["data"], array)


def test_a_pickle_is_not_run(tmp_path, ingested):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "a.pkl").write_bytes(pickle.dumps({"data": Touch()}))
    with pytest.raises(WhatsigError, match=r"a\.pkl: the pickle would run"):
        ingested(tmp_path / "a.pkl")
    assert not (tmp_path / "ran").exists()


def write_2018(file, count, length):
    with h5py.File(file, "w") as content:
        content.create_dataset("X", (count, length, 2), "f4", fillvalue=1)[0, :, 1] = 5
        content["Y"] = np.eye(24, dtype=np.int64)[np.arange(count) % 24]
        content["Z"] = np.full((count, 1), 30)


def test_radioml_2018_is_streamed_with_its_true_class_order(tmp_path, ingested):
    write_2018(tmp_path / "a.hdf5", 8000, 1024)
    tracemalloc.start()
    data = ingested(tmp_path / "a.hdf5")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < data["x"].nbytes / 4
    assert data["x"][0, :, 0].tolist() == [1, 5]
    assert [names(data)[row] for row in (0, 3, 21, 23)] == ["OOK", "BPSK", "FM", "OQPSK"]


def mat_7_3(folder):
    with h5py.File(folder / "a.mat", "w", userblock_size=512) as content:
        content["data"], content["label"] = X.T, Y[None].astype(float)


def npy_splits(frames, labels, x):
    def write(folder):
        for split, rows in ("test", slice(2)), ("train", slice(2, None)):
            np.save(folder / frames.format(split), x[rows])
            np.save(folder / labels.format(split), Y[rows])

    return write


LAYOUTS = {
    "npz": ("a.npz", lambda folder: np.savez(folder / "a.npz", x=X, y=Y, classes=list("012"))),
    "complex npz": ("a.npz", lambda folder: np.savez(folder / "a.npz", x=COMPLEX, y=Y.astype(str))),
    "mat": ("a.mat", lambda folder: scipy.io.savemat(folder / "a.mat", {"data": X, "label": Y})),
    "mat 7.3": ("a.mat", mat_7_3),
    "pkl": ("a.pkl", lambda f: (f / "a.pkl").write_bytes(pickle.dumps({"data": X, "label": Y}))),
    "ADS-B short": (".", npy_splits("adsb_{}_data.npy", "adsb_{}_label.npy", X)),
    "ADS-B long": ("X_test_3Class.npy", npy_splits("X_{}_3Class.npy", "Y_{}_3Class.npy", X.mT)),
}


@pytest.mark.parametrize(("name", "write"), LAYOUTS.values(), ids=LAYOUTS)
def test_array_layouts(tmp_path, ingested, name, write):
    write(tmp_path)
    data = ingested(tmp_path / name)
    np.testing.assert_array_equal(data["x"], X)
    assert names(data) == list("012012")


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.9])
@pytest.mark.parametrize(
    ("name", "write"),
    [*LAYOUTS.values(), ("a.h5", lambda folder: write_2018(folder / "a.h5", 24, 32))],
    ids=[*LAYOUTS, "hdf5"],
)
def test_a_truncated_file_is_named(tmp_path, ingested, name, write, share):
    write(tmp_path)
    file = max(tmp_path.iterdir(), key=lambda file: file.stat().st_size)
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    with pytest.raises(WhatsigError, match=f"{file.name}: truncated"):
        ingested(tmp_path / name)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": X[:, 0]}, r"not float32 \(6, 32\)"),
        ({"x": X[..., :8]}, "32 to 16,384 samples, not 8"),
        ({"x": np.where(Y[:, None, None] == 2, np.nan, X)}, "frame 2 holds a NaN"),
        ({"y": Y[:5]}, "6 frames but 5 labels"),
        ({"y": Y + 1}, "labels must be from 0 to 2"),
        ({"y": Y / 2}, "whole numbers"),
        ({"y": np.eye(3)[Y]}, r"shape \(N,\)"),
        ({"classes": list("aab")}, "must differ"),
        ({"classes": np.array(list("abc"), object)}, "Object arrays"),
        ({"group": Y[:2]}, "group must have shape"),
    ],
)
def test_a_fault_is_named(tmp_path, ingested, arrays, message):
    np.savez(tmp_path / "a.npz", **{"x": X, "y": Y, "classes": list("abc")} | arrays)
    with pytest.raises(WhatsigError, match=rf"a\.npz: .*{message}"):
        ingested(tmp_path / "a.npz")


def write_sigmf(stem, annotations, rate=1e6):
    recording = sigmf.fromarray(COMPLEX.ravel())
    recording.sample_rate = rate
    for start, length, label in annotations:
        recording.add_annotation(start, length, {"core:label": label})
    recording.tofile(stem)


def test_sigmf_annotations_are_cut_into_frames(tmp_path, ingested):
    write_sigmf(tmp_path / "a", [(32, 70, "LoRa"), (128, 32, "FSK"), (170, 10, "too short")])
    write_sigmf(tmp_path / "b.sigmf", [])
    data = ingested(tmp_path, frame_length=32)
    np.testing.assert_array_equal(data["x"], X[[1, 2, 4, *range(6)]])
    assert names(data) == ["LoRa", "LoRa", "FSK"] + [None] * 6
    assert list(data["group"]) == [0] * 3 + [1] * 6
    assert data.metadata.sample_rate_hz == 1e6


def test_sigmf_bursts_that_share_samples_share_a_group(tmp_path, ingested):
    write_sigmf(tmp_path / "a", [(0, 64, "A"), (32, 32, "B"), (64, 32, "A")])
    data = ingested(tmp_path / "a.sigmf-meta", frame_length=32, group_by="burst")
    assert list(data["group"]) == [0, 0, 0, 1]


def test_sigmf_faults_are_named(tmp_path, ingested):
    write_sigmf(tmp_path / "a", [(0, 192, "A")])
    write_sigmf(tmp_path / "b", [(0, 192, "B")])
    (tmp_path / "b.sigmf-data").write_bytes(COMPLEX[::-1].tobytes())
    with pytest.raises(WhatsigError, match=r"b\.sigmf-meta: .*sha512"):
        ingested(tmp_path)
    (tmp_path / "b.sigmf-data").write_bytes(COMPLEX[:2].tobytes())
    with pytest.raises(WhatsigError, match=r"b\.sigmf-meta: truncated"):
        ingested(tmp_path)
    (tmp_path / "b.sigmf-data").unlink()
    with pytest.raises(WhatsigError, match=r"b\.sigmf-meta: its \.sigmf-data file is missing"):
        ingested(tmp_path)
