"""Damaged and hostile data sets give frames or one line, and do so quickly in little memory."""

import io
import json
import pickle
import subprocess
import sys
import zipfile

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from whatsig.errors import WhatsigError
from whatsig.params.iq_sources import File, Ingest
from whatsig.stages.iq import ingest

X, Y = np.random.default_rng(0).standard_normal((2, 2, 32), np.float32), np.arange(2)


def saved(save, *positional, **named):
    save(stream := io.BytesIO(), *positional, **named)
    return stream.getvalue()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Write files, and ingest the first."""

    def run(files):
        folder = tmp_path_factory.mktemp("hostile")
        for name, content in files.items():
            (folder / name).write_bytes(content)
        source = File(kind="file", path=folder / next(iter(files)), frame_length=32)
        try:
            ingest.run(Ingest(source=source), out=folder / "out")
        except WhatsigError as error:
            assert "\n" not in str(error)
        else:
            assert np.isfinite(np.load(folder / "out/x.npy")).all()

    return run


WHOLE = [
    {"a.npz": saved(np.savez, x=X, y=Y, classes=["a", "b"])},
    {"a.npz": saved(np.savez_compressed, x=0 * X, y=Y)},
    {"x.npy": saved(np.save, X), "y.npy": saved(np.save, Y)},
    *({"a.pkl": pickle.dumps({("A", 0): X.astype("i1")}, protocol)} for protocol in (0, 2, 5)),
    {"a.pkl": pickle.dumps({"data": X.astype("i1"), "label": ["a", "b"]})},
]


@settings(max_examples=150)
@given(st.sampled_from(WHOLE), st.lists(st.tuples(st.integers(-200, 200), st.binary(max_size=3))))
def test_damaged_bytes(read, files, edits):
    name, content = next(iter(files.items()))
    content = bytearray(content)
    for place, patch in edits[:3]:
        content[place % len(content) : place % len(content) + 1] = patch
    read({**files, name: content})


ANY = arrays.arrays(
    arrays.scalar_dtypes() | arrays.unicode_string_dtypes() | arrays.byte_string_dtypes(),
    st.sampled_from([(), (0,), (2,), (2, 1), (2, 32), (0, 2, 32), (2, 2, 0), (2, 2, 32)]),
)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=60)
@given(st.dictionaries(st.sampled_from(["x", "y", "classes", "group", "snr_db"]), ANY, max_size=2))
def test_any_arrays(read, odd):
    read({"a.npz": saved(np.savez, **{"x": X, "y": Y} | odd)})


VALUES = st.none() | st.integers(-9, 99) | st.integers() | st.floats() | st.text(max_size=3)
FIELDS = "sample_start sample_count freq_lower_edge freq_upper_edge label".split()


@settings(max_examples=150)
@given(
    st.lists(
        st.dictionaries(st.sampled_from([f"core:{key}" for key in FIELDS]), VALUES), max_size=2
    ),
    st.sampled_from([None, 1, 64, 1e6]) | VALUES,
)
def test_any_annotations(read, annotations, rate):
    labelled = [{"core:label": "A"}, *({"core:label": "B"} | each for each in annotations)]
    fields = {"core:datatype": "cf32_le", "core:sample_rate": rate}
    metadata = json.dumps({"global": fields, "annotations": labelled}).encode()
    read({"a.sigmf-meta": metadata, "a.sigmf-data": X.tobytes()})


def npz_claiming(descr, shape):
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("x.npy", saved(np.save, X))
        archive.writestr("y.npy", saved(np.lib.format.write_array_header_1_0, header))
    return stream.getvalue()


def hdf5(**changed):
    with h5py.File(stream := io.BytesIO(), "w") as content:
        for name, value in {"X": X.mT, "Y": np.eye(24)[:2], "Z": Y, **changed}.items():
            if isinstance(value, dict):
                content.create_dataset(name, dtype="f4", **value)
            else:
                content[name] = value
    return stream.getvalue()


def many_times(value, kind, depth):
    for _ in range(depth):
        value = kind([value] * 50)
    return value


BOMBS = {
    "lists.pkl": (pickle.dumps({"data": many_times(0, list, 6)}), "64 times its size"),
    "text.pkl": (pickle.dumps({"data": ["x" * 10**5] * 10**4}), "64 times its size"),
    "shared.pkl": (
        pickle.dumps(dict.fromkeys((("A", n) for n in range(10**4)), np.zeros((999, 2, 32)))),
        "64 times its size",
    ),
    "wide.pkl": (pickle.dumps({"data": many_times(0, tuple, 7)}), "tuple of over 100"),
    "deep key.pkl": (b"\x80\x02})" + b"\x85" * 10**6 + b"Ns.", "tuple of over 100"),
    "deep list.pkl": (b"}K\0" + b"]" * 10**5 + b"a" * (10**5 - 1) + b"s.", "nest over 4"),
    "memo.pkl": (b"\x80\x02Nr\xff\xff\xff\x7f.", "must hold a dict"),
    "bytes.pkl": (b"\x80\x05\x96" + (2**33).to_bytes(8, "little"), "truncated"),
    "claim.npz": (npz_claiming("<f8", (10**11,)), "too large for the memory"),
    "empty.npz": (npz_claiming("<U0", (10**11,)), "empty|too large"),
    "claim.h5": (hdf5(Z={"shape": (10**11,)}), "not of N frames"),
    "claim.mat": (hdf5(data={"shape": (10**11,)}), "over 8 GiB"),
    "link.h5": (hdf5(Z=h5py.ExternalLink("other.h5", "Z")), "is a link"),
    "outside.h5": (hdf5(Z={"shape": (2,), "external": [("other", 0, 8)]}), "another file"),
    "long.csv": (b'"' + b"a" * 2**23, "quotation mark"),
    "rows.csv": (b"a,b\n" * 2**21, "no column names recordings"),
    "columns.csv": (b"," * 2**23, "no column names recordings|longer than"),
}
CAPPED = """
import resource, sys
from pathlib import Path
from whatsig.errors import WhatsigError
from whatsig.params.iq_sources import File, Ingest
from whatsig.stages.iq import ingest
size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 2**28,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for name in sys.argv[1:]:
    try:
        ingest.run(Ingest(source=File(kind="file", path=name)), out=Path("out"))
    except WhatsigError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_bombs_are_refused_under_a_memory_cap(tmp_path):
    for name, (content, _) in BOMBS.items():
        (tmp_path / name).write_bytes(content)
    command = [sys.executable, "-c", CAPPED, *BOMBS]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for line, (name, (_, causes)) in zip(done.stdout.splitlines(), BOMBS.items(), strict=True):
        assert line.startswith(name)
        assert any(cause in line for cause in causes.split("|")), line
