import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whatsig.errors import WhatsigError
from whatsig.recordings.wav import write_wav
from whatsig.sources import collection, label_tables
from whatsig.sources.collection import Item, collect

NOISE = np.random.default_rng(0).normal(0, 0.1, 2000).astype(np.float32)


def touch(root, *names):
    for file in (root / name for name in names):
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.suffix == ".wav" and file.name[0] != ".":
            write_wav(file, NOISE)
        else:
            NOISE.tofile(file)


def sigmf(stem, *annotations, center=None):
    touch(stem.parent, f"{stem.name}.sigmf-data")
    keys = "label", "sample_start", "sample_count", "freq_lower_edge", "freq_upper_edge"
    metadata = {
        "global": {"core:datatype": "cf32_le", "core:sample_rate": 1e4, "core:version": "1.2.0"},
        "captures": [{"core:sample_start": 0} | ({"core:frequency": center} if center else {})],
        "annotations": [
            {f"core:{k}": v for k, v in zip(keys, a, strict=False)} for a in annotations
        ],
    }
    stem.with_suffix(".sigmf-meta").write_text(json.dumps(metadata))


def labels(path):
    root = path if path.is_dir() else path.parent
    return {i.file.relative_to(root).as_posix(): i.label for i in collect(path).items}


def test_a_folder_per_class_with_what_systems_leave_in_it(tmp_path):
    strays = ".DS_Store", "a/Thumbs.db", "a/._1.wav", "README", "__MACOSX/a/1.wav", "notes.csv"
    expected = {
        "a/1.wav": "a",
        "a/day 2/1.wav": "a",
        "a/Unlabeled/1.wav": None,
        "train/b é/1.wav": "b é",
        "loose.wav": None,
        "unlabelled/x/1.wav": None,
    }
    touch(tmp_path, *strays, *expected)
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert labels(tmp_path) == expected
    assert (collect(tmp_path).classes, collect(tmp_path).audio) == (["a", "b é"], True)


def test_the_other_kind_is_left_out_if_unlabelled_and_refused_if_not(tmp_path):
    touch(tmp_path, "a/1.cf32", "b/1.cf32", "song.wav")
    found = collect(tmp_path)
    assert (found.audio, len(found.items)) == (False, 2)
    assert found.skipped == (f"{tmp_path / 'song.wav'}: audio among I/Q",)
    touch(tmp_path, "b/2.wav")
    with pytest.raises(WhatsigError, match=r"mixes audio \(.*2.wav\) and I/Q"):
        collect(tmp_path)


def test_annotations_outrank_folders_that_are_not_classes(tmp_path):
    radio, offsets = ("A", 100, 400, 1e6 + 1e3, 1e6 + 2e3), ("B", 0, 50, -2e3, -1e3)
    sigmf(tmp_path / "monday/x", radio, offsets, center=1e6)
    sigmf(tmp_path / "tuesday/y")
    x, y = tmp_path / "monday/x.sigmf-meta", tmp_path / "tuesday/y.sigmf-meta"
    assert collect(tmp_path).items == [
        Item(x, "B", 0, 0.005, -2e3, -1e3),
        Item(x, "A", 0.01, 0.05, 1e3, 2e3),
        Item(y),
    ]


def test_folders_and_annotations_may_name_the_same_classes(tmp_path):
    sigmf(tmp_path / "x", ("A", 0, 400), ("B", 400, 400))
    touch(tmp_path, "a/1.cf32", "c/1.cf32")
    assert [item.label.upper() for item in collect(tmp_path).items] == ["A", "C", "A", "B"]


def test_a_lone_folder_around_classes_of_iq_is_no_class(tmp_path):
    touch(
        tmp_path, "iq/all/a/1.cf32", "iq/all/b/1.cf32", "audio/mode/a/1.wav", "audio/mode/b/1.wav"
    )
    assert collect(tmp_path / "iq").classes == ["a", "b"]
    assert collect(tmp_path / "audio").classes == ["mode"]


def test_one_label_throughout_only_marks_the_bursts(tmp_path):
    sigmf(tmp_path / "a/x", ("burst", 0, 500))
    sigmf(tmp_path / "b/x", ("burst", 0, 500))
    assert [(item.label, item.end_s) for item in collect(tmp_path).items] == [
        ("a", 0.05),
        ("b", 0.05),
    ]


CLEAN = "file,label\nrec/é 1.wav,Café\nrec/2.wav,Café\n3.wav,FSK\n4.wav,\n"
LISTED = {"rec/é 1.wav": "Café", "rec/2.wav": "Café", "3.wav": "FSK", "4.wav": None, "5.wav": None}
TEXTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";").replace("\n", "\r\n") + ";\r\n;\r\n",
    "tabs, old Mac": CLEAN.replace(",", "\t").replace("\n", "\r"),
    "sep": "sep=|\n" + CLEAN.replace(",", "|"),
    "no header": CLEAN.partition("\n")[2],
    "quoted": "\n".join(
        f' "{a}" , "{b}" ' for a, b in (r.split(",") for r in CLEAN.split("\n")[:-1])
    ),
    "other headers": CLEAN.replace("file,label", "Aufnahme,Art"),
    "title and extras": 'My labels;;\n;Class;Notes;File name\n0;Café;"a;\nb";rec/é 1.wav\n'
    "1;Café;1,5;rec/2.wav\n2;FSK;;3.wav\n",
    "backslashes": CLEAN.replace("rec/", ".\\rec\\"),
    "another machine": CLEAN.replace("rec/", "C:\\Users\\me\\REC\\"),
    "bare names": CLEAN.replace("rec/", "").replace(".wav", ""),
    "repeats and case": CLEAN + "./3.wav,fsk \nrec/2.wav,\nrec/é 1.wav, CAFÉ\n",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("listed")
    touch(folder, *LISTED)
    return folder


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_a_table_reads_the_same_however_it_is_saved(folder, text):
    for encoding in "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252":
        (folder / "labels.csv").write_bytes(text.encode(encoding))
        assert labels(folder / "labels.csv") == labels(folder) == LISTED


def test_a_table_may_give_times_with_decimal_commas(folder):
    (folder / "labels.csv").write_text("file;label;start_s;end_s\n3.wav;A;0,5;1\n3.wav;B;1;\n")
    assert collect(folder).items[:2] == [
        Item(folder / "3.wav", "A", 0.5, 1),
        Item(folder / "3.wav", "B", 1),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "3.wav,PSK\n", "3.wav is 'FSK' on line 4, but 'PSK' on line 6"),
        (CLEAN + "6.wav,PSK\n", "line 6: the file '6.wav' is missing"),
        (CLEAN + "other/2.wav,PSK\n", "line 6: the file 'other/2.wav' is missing"),
        ("6.wav,A\n3.wav,B\n", "line 1: the file '6.wav' is missing"),
        (CLEAN + ",PSK\n", "line 6 has a label but no file"),
        (CLEAN + "5.wav,FSK,2\n", "line 6 has more cells"),
        (CLEAN + '5.wav,"PSK\n4.wav,A\n', "line 6: a quotation mark"),
        ("3.wav,A,B\n", "several columns might hold the labels"),
        ("file,label\n3.wav,\n", "no recording has a label"),
        ("", "no column names recordings"),
        ("PK\3\4", "save it as CSV"),
    ],
)
def test_a_fault_in_a_table_is_named(folder, text, message):
    (folder / "labels.csv").write_bytes(text.encode())
    with pytest.raises(WhatsigError, match=f"labels.csv: .*{message}"):
        collect(folder / "labels.csv")


PIECES = [
    *',;\t"\n\r \\/\0.é',
    "sep=",
    "file",
    "label",
    "start_s",
    "3.wav",
    "rec",
    "2",
    "..",
    "nan",
]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=25), st.sampled_from(["utf-8", "utf-16"]))
def test_any_table_gives_files_that_exist_or_a_message(folder, pieces, encoding):
    (folder / "labels.csv").write_bytes("".join(pieces).encode(encoding))
    with suppress(WhatsigError):
        assert all(item.file.is_file() for item in collect(folder / "labels.csv").items)


def test_limits(tmp_path):
    with (tmp_path / "labels.csv").open("wb") as table:
        table.truncate(label_tables.LARGEST_BYTES + 1)
    with pytest.raises(WhatsigError, match="over 16 MiB"):
        collect(tmp_path)
    touch(tmp_path, "a/" * (collection.DEEPEST + 1) + "1.wav")
    with pytest.raises(WhatsigError, match="nest over 32 deep"):
        collect(tmp_path)
