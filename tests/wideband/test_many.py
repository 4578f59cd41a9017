import json
import multiprocessing
import os
import pickle
import shutil

import numpy as np
import pytest

from whatsig.errors import WhatsigError
from whatsig.identify.classify import BUNDLED_MODEL, Classifier
from whatsig.recordings.wav import write_wav
from whatsig.wideband import many
from whatsig.wideband.many import identify_recordings

TONES_HZ = (2100, 700, 1900, 1300)


@pytest.fixture
def files(tmp_path, monkeypatch):
    """A tone in each, the first by far the longest, and two bad files among them."""
    monkeypatch.chdir(tmp_path)
    for hz, seconds in zip(TONES_HZ, (40, 2, 2, 2), strict=True):
        time = np.arange(8000 * seconds) / 8000
        noise = np.random.default_rng(hz).normal(0, 0.01, len(time))
        write_wav(tmp_path / f"{hz}.wav", 0.1 * np.sin(2 * np.pi * hz * time) + noise)
    (tmp_path / "empty.wav").touch()
    return ["2100.wav", "empty.wav", "700.wav", "absent.wav", "1900.wav", "1300.wav"]


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(many, "START_S", 0)


def plain(outcomes):
    return [str(each) if isinstance(each, WhatsigError) else each[1] for each in outcomes]


def test_workers_give_the_same_answers_in_the_same_order(files, eager):
    spread = plain(identify_recordings(files, jobs=2))
    assert len(multiprocessing.active_children()) >= 2
    assert spread == plain(identify_recordings(files, jobs=1))
    assert [isinstance(each, str) for each in spread] == [False, True, False, True, False, False]
    found = [each[0].center_hz for each in spread if not isinstance(each, str)]
    assert found == pytest.approx(TONES_HZ, abs=3)


def test_workers_follow_a_change_of_folder(files, eager, tmp_path, monkeypatch):
    list(identify_recordings(files[1:], jobs=2))
    (other := tmp_path / "other").mkdir()
    shutil.copy("1300.wav", other / "700.wav")
    monkeypatch.chdir(other)
    for signals in plain(identify_recordings(["700.wav"] * 2, jobs=2)):
        assert signals[0].center_hz == pytest.approx(1300, abs=3)


def test_a_descriptor_is_read_by_the_process_that_holds_it(files, eager):
    with open("700.wav", "rb") as held:  # noqa: PTH123
        first, _ = plain(identify_recordings([f"/dev/fd/{held.fileno()}", "1300.wav"], jobs=2))
    assert first[0].center_hz == pytest.approx(700, abs=3)


def test_a_classifier_travels_without_its_folder(tmp_path):
    classifier = Classifier(shutil.copytree(BUNDLED_MODEL, tmp_path / "model"))
    shutil.rmtree(tmp_path / "model")
    audio = np.random.default_rng(0).normal(0, 0.1, 16000).astype(np.float32)
    twin = pickle.loads(pickle.dumps(classifier))
    assert np.array_equal(twin.decide(audio).probabilities, classifier.decide(audio).probabilities)


def test_stopping_early_is_quiet(files, eager, recwarn):
    outcomes = identify_recordings(files * 4, jobs=2)
    next(outcomes)
    outcomes.close()
    assert not recwarn.list


def test_a_worker_that_dies_is_one_line():
    with pytest.raises(WhatsigError, match="a worker was killed"):
        list(many._in_workers(os._exit, [1, 1], 2))


def test_the_command_keeps_order_and_exports_over_many_files(files, whatsig, tmp_path):
    names = files[1:] * 40
    done = whatsig("identify", "--json", "--jobs", 2, "--csv", "all.csv", *names)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert (done.returncode, done.stderr) == (1, "")
    assert [line["file"] for line in lines] == names
    assert lines == lines[:5] * 40
    assert len((tmp_path / "all.csv").read_text().splitlines()) == 4
