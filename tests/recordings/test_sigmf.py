"""SigMF against its specification and its library."""

import io
import json
import tarfile

import numpy as np
import pytest
import sigmf
from hypothesis import given, settings
from hypothesis import strategies as st

from whatsig.errors import WhatsigError
from whatsig.exports.annotations import sigmf_annotations
from whatsig.identify.signal import Signal
from whatsig.recordings.capture import Tuning
from whatsig.recordings.recording import open_recording
from whatsig.recordings.sigmf_files import check_hash

OCTETS = bytes(range(1, 64)) * 64
TEXT = """{"global": {
  "core:datatype": "ci8", "core:version": "1.2.0", "core:author": "Zoë",
  "core:sample_rate": 48000},
"captures": [{"core:sample_start": 0, "core:frequency": 7.1e6}], "annotations": []}"""
SIGNAL = Signal("rtty", "rtty", 0.9, 1000.0, 230.0, 12.0, 0.01, 0.02, [])


def write(folder, captures=({},), data=OCTETS, **more):
    def core(fields):
        return {f"core:{key}": value for key, value in fields.items()}

    fields = core({"datatype": "ci8", "sample_rate": 48_000, "version": "1.2.0", **more})
    captures = [core({"sample_start": 0, **each}) for each in captures]
    meta = folder / "a.sigmf-meta"
    meta.write_text(json.dumps({"global": fields, "captures": captures, "annotations": []}))
    (folder / "a.sigmf-data").write_bytes(data)
    return meta


def samples(file):
    return np.concatenate(list(open_recording(file).capture.chunks()))


@pytest.mark.parametrize("kind", "cr")
@pytest.mark.parametrize(
    "size", ["i8", "u8", *(f"{t}_{e}e" for t in "i16 u16 i32 u32 f32 f64".split() for e in "lb")]
)
def test_every_datatype_reads_as_in_the_library(tmp_path, kind, size):
    theirs = sigmf.fromfile(write(tmp_path, datatype=kind + size)).read_samples()
    (tmp_path / "a.sigmf-data").write_bytes(OCTETS + b"\1" * (kind + size not in ("ri8", "ru8")))
    assert samples(tmp_path / "a.sigmf-meta") == pytest.approx(
        theirs, abs=0.006 * (size == "u8") + 1e-4
    )


def test_the_specifications_example_of_headers_and_a_trailer(tmp_path):
    data = b"head" + OCTETS[:1000] + b"head" + OCTETS[1000:] + b"end"
    captures = [{"header_bytes": 4}, {"sample_start": 500, "header_bytes": 4}]
    meta = write(tmp_path, captures, b"", dataset="b.dat", trailing_bytes=3)
    (tmp_path / "b.dat").write_bytes(data)
    assert np.array_equal(128 * samples(meta).view("f4"), list(OCTETS))


@pytest.mark.parametrize("first", [0, 10**6])
def test_captures_count_from_the_offset_and_inherit_nothing(tmp_path, first):
    captures = [{"frequency": 7e6}, {"frequency": 7e6}, {}, {"frequency": 14e6}, {"frequency": 1}]
    starts = [0, 100, 200, 300, 9999]
    captures = [
        each | {"sample_start": first + n} for each, n in zip(captures, starts, strict=True)
    ]
    recording = open_recording(write(tmp_path, captures[::-1], offset=10**6))
    assert recording.capture.tunings == (Tuning(0, 7e6), Tuning(200, None), Tuning(300, 14e6))
    (ours,) = json.loads(sigmf_annotations(recording, [SIGNAL], tmp_path))["annotations"]
    assert ours["core:sample_start"] == first + 480


def test_of_several_channels_of_iq_the_strongest_is_read(tmp_path):
    channels = np.random.default_rng(0).standard_normal((999, 6), "f4").view("c8") * np.float32(
        [1, 3, 1]
    )
    meta = write(tmp_path, data=channels.tobytes(), datatype="cf32_le", num_channels=3)
    assert np.array_equal(samples(meta), channels[:, 1])


def test_a_pair_that_was_renamed_in_capitals(tmp_path):
    expected = samples(write(tmp_path, dataset="old.sigmf-data"))
    for file in list(tmp_path.iterdir()):
        file.rename(tmp_path / file.name.upper())
    assert np.array_equal(samples(tmp_path / "A.SIGMF-DATA"), expected)


def test_an_archive_packed_on_a_mac(tmp_path):
    expected = samples(write(tmp_path))
    with tarfile.open(tmp_path / "b.sigmf", "w") as archive:
        for name in ("a.sigmf-meta", "a.sigmf-data"):
            archive.addfile(tarfile.TarInfo(f"./a/._{name}"), io.BytesIO())
            archive.add(tmp_path / name, f"./a/{name}")
    assert np.array_equal(samples(tmp_path / "b.sigmf"), expected)


def test_the_librarys_hash_shows_a_changed_sample(tmp_path):
    sigmf.fromfile(write(tmp_path)).tofile(archive := tmp_path / "b.sigmf")
    check_hash(archive)
    archive.write_bytes(archive.read_bytes().replace(OCTETS, OCTETS[::-1]))
    with pytest.raises(WhatsigError, match="core:sha512"):
        check_hash(archive)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_metadata_as_editors_save_it(tmp_path, encoding):
    meta = write(tmp_path)
    meta.write_text(TEXT.replace("  ", "\t").replace("48000", '"4.8e4"'), encoding, newline="\r\n")
    assert open_recording(meta).capture.sigmf == json.loads(TEXT)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("48000", "48000,", "line 3: a comma before a closing bracket"),
        ("48000", "48000,5", "line 3: a comma in a number"),
        ("48000", '"48000,5"', "core:sample_rate is '48000,5'"),
        ("48000", "true", "core:sample_rate is True"),
        ("48000", "48000 // Hz", "line 3: a comment"),
        ("48000", '48000,\n"core:sample_rate": 8000', "line 4: duplicate key 'core:sample_rate'"),
        ('"ci8"', "“ci8”", "line 2: curly quotes"),
        ('"ci8"', '"cf16_le"', "core:datatype is 'cf16_le'"),
        ('"Zoë"', r'"C:\Users"', "line 2: a single backslash"),
        ('"core:author": "Zoë"', r'"core:dataset": "C:\\a.dat"', "same folder"),
        ('"core:author": "Zoë"', '"core:trailing_bytes": -9', "not a whole number"),
        ("[]}", "[", "line 4: it ends too soon"),
    ],
)
def test_a_slip_is_named_with_its_line(tmp_path, right, wrong, message):
    write(tmp_path).write_text(TEXT.replace(right, wrong), "utf-8")
    with pytest.raises(WhatsigError, match=message):
        open_recording(tmp_path / "a.sigmf-data")


def test_a_collection_says_what_to_give_instead(tmp_path):
    (tmp_path / "a.sigmf-collection").write_text('{"collection": {}}')
    with pytest.raises(WhatsigError, match="give their .sigmf-meta".replace(".", r"\.")):
        open_recording(tmp_path / "a.sigmf-collection")


def exported(file, folder):
    (out := folder / "out.sigmf-meta").write_bytes(
        sigmf_annotations(open_recording(file), [SIGNAL], folder)
    )
    sigmf.validate.validate(json.loads(out.read_bytes()))
    return sigmf.fromfile(out)


def test_annotations_of_a_wav_point_at_its_samples(tmp_path, save, audio):
    assert np.array_equal(exported(save(audio, audio / 2), tmp_path).read_samples()[:, 0], audio)


def test_annotations_are_either_for_samples_or_metadata_only(tmp_path):
    meta = write(tmp_path, [{"header_bytes": 4}], metadata_only=True, version=None)
    assert len(exported(meta, tmp_path).read_samples()) == len(OCTETS) // 2 - 2
    (tmp_path / "other").mkdir()
    assert exported(meta, tmp_path / "other").get_captures() == [{"core:sample_start": 0}]


def read_or_refused(file):
    try:
        recording = open_recording(file)
        length = sum(map(len, recording.capture.chunks()))
    except WhatsigError as error:
        assert "\n" not in str(error)
    else:
        assert length == recording.capture.length
        assert json.loads(sigmf_annotations(recording, [SIGNAL], file.parent))["annotations"]


NUMBERS = st.integers(0, 3000) | st.integers() | st.floats()
VALUES = NUMBERS | st.none() | st.text(max_size=300) | st.lists(st.none(), max_size=1)
GLOBALS = "datatype sample_rate num_channels offset dataset trailing_bytes version".split()
CAPTURES = st.dictionaries(st.sampled_from(["sample_start", "frequency", "header_bytes"]), NUMBERS)


@settings(max_examples=200)
@given(
    st.dictionaries(st.sampled_from(GLOBALS), VALUES, max_size=2), st.lists(CAPTURES, max_size=3)
)
def test_odd_fields_are_read_or_refused(tmp_path_factory, fields, captures):
    read_or_refused(write(tmp_path_factory.mktemp("odd"), captures, **fields))


@settings(max_examples=200)
@given(st.booleans(), st.dictionaries(st.integers(0, 1700), st.binary(max_size=2), max_size=3))
def test_damaged_bytes_are_read_or_refused(tmp_path_factory, packed, damage):
    file = write(folder := tmp_path_factory.mktemp("damaged"))
    if packed:
        with tarfile.open(file := folder / "b.sigmf", "w") as archive:
            for name in ("a.sigmf-meta", "a.sigmf-data"):
                archive.add(folder / name, name)
    content = bytearray(file.read_bytes())
    for place, octets in damage.items():
        content[place % len(content) : place % len(content) + 1] = octets
    file.write_bytes(content)
    read_or_refused(file)
