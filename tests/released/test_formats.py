"""What released versions of whatsig stored still opens whole, and gives the answers that it gave.

version-1.zip holds outputs of the real stages, at tiny sizes. `identifier-1`, of front end 1, is
from whatsig 0.1.0, and the rest from the release after it. answers.json has what those releases
made of them. version-1-learned.zip has the bundles that 0.2.0 added: a taught identifier, and a
model of recordings. Never write any of them again: for a new format, add another archive.
"""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from whatsig.datasets.store import open_dataset
from whatsig.errors import WhatsigError
from whatsig.params import iq, modes
from whatsig.stages.iq.runs import Splits
from whatsig.stages.output import content_digest, digest
from whatsig.stages.runner import STAGES, call_stage

HERE = Path(__file__).parent
ANSWERS = json.loads((HERE / "answers.json").read_text())


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    for archive in HERE.glob("*.zip"):
        shutil.unpack_archive(archive, folder)
    return folder


@pytest.mark.parametrize("name", ANSWERS["arrays"])
def test_a_data_set_has_every_array_and_its_digest(stored, name):
    data = open_dataset(stored / name)
    found = {key: hashlib.sha256(data[key].tobytes()).hexdigest()[:16] for key in data.arrays}
    assert {"classes": data.metadata.classes, **found} == ANSWERS["arrays"][name]
    assert content_digest(stored / name) == digest(stored / name)


def test_later_stages_take_the_data_sets(stored, tmp_path):
    splits = Splits.open(stored / "iq-augmented")
    assert (splits.policy.finetune, splits.frame_length) == (("rotation",), 32)
    call_stage("iq.augment", iq.Augment(), [stored / "iq"], tmp_path / "iq")
    assert len(open_dataset(tmp_path / "iq")) == 90
    call_stage("modes.augment", modes.Augment(), [stored / "corpus"], tmp_path / "modes")
    assert set(open_dataset(tmp_path / "modes")["y"]) == {0, 1}


@pytest.mark.parametrize(
    ("stage", "given"),
    [("modes.augment", "iq"), ("iq.augment", "corpus"), ("iq.augment", "iq-augmented")],
)
def test_no_stage_takes_the_output_of_the_wrong_one(stored, tmp_path, stage, given):
    with pytest.raises(WhatsigError, match=r"not the output of \w+\.ingest"):
        call_stage(stage, STAGES[stage](), [stored / given], tmp_path / "out")


@pytest.mark.parametrize("name", ANSWERS["identify"])
def test_an_audio_model_gives_its_answer(stored, whatsig, name):
    then = ANSWERS["identify"][name]
    command = ["identify", "--json", stored / "rtty.wav", "--model", stored / name]
    assert "signals" in json.loads(whatsig(*command).stdout)
    forced = whatsig(*command, "--among", "rtty,bpsk31,mfsk16,olivia-8-250")
    (signal,) = json.loads(forced.stdout)["signals"]
    now = {each["mode"]: each["confidence"] for each in (signal, *signal["alternatives"])}
    assert {mode: now.get(mode, 0) for mode in then} == pytest.approx(then, abs=0.03)
    assert signal["center_hz"] == pytest.approx(1500, abs=10)


def test_a_model_of_frames_gives_its_answers(stored, whatsig):
    lines = whatsig("predict", "--json", stored / "frames", stored / "iq/x.npy").stdout.splitlines()
    assert len(lines) == 90
    for line, then in zip(lines, ANSWERS["predict"], strict=False):
        assert {key: json.loads(line)[key] for key in then} == pytest.approx(then, abs=1e-5)


def test_a_model_of_recordings_names_them_and_knows_what_it_does_not(stored, whatsig):
    files = [stored / f"{name}_200ksps.cf32" for name in ("bpsk", "gfsk", "sweep")]
    lines = whatsig("predict", "--json", stored / "invariant", *files).stdout.splitlines()
    assert [json.loads(line)["label"] for line in lines] == ["BPSK", "GFSK", "unknown"]


def test_a_taught_identifier_names_its_mode(stored, whatsig):
    printed = whatsig("identify", "--json", stored / "mine.wav", "--model", stored / "taught")
    (signal,) = json.loads(printed.stdout)["signals"]
    assert (signal["mode"], signal["confidence"]) == ("mine", pytest.approx(0.786, abs=0.03))
