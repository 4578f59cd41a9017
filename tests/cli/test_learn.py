import json
import subprocess
import sys

import numpy as np
import pytest

from whatsig.datasets.store import Split
from whatsig.identify.labelling import open_model, predict_recording
from whatsig.params.iq import File
from whatsig.recordings.wav import write_wav
from whatsig.stages.iq import budget, evaluate
from whatsig.stages.iq import learn as learning
from whatsig.stages.iq.runs import Splits

CLASSES = ["<b>low</b>", "high $tone$"]


def tones(count, seed):
    rng = np.random.default_rng(seed)
    y = np.arange(count) % 2
    angle = 2 * np.pi * ((0.02 + 0.2 * y)[:, None] * np.arange(64) + rng.random((count, 1)))
    x = np.stack([np.cos(angle), np.sin(angle)], axis=1) + rng.normal(0, 0.3, (count, 2, 64))
    return 1e-4 * x, y


@pytest.fixture(scope="module")
def folder(tmp_path_factory, whatsig):
    folder = tmp_path_factory.mktemp("learn")
    x, y = tones(400, seed=0)
    np.savez(folder / "tones.npz", x=x, y=np.where(np.arange(400) < 300, y, -1), classes=CLASSES)
    options = "--method", "awn", "--labels", 0.5, "--minutes", 0.4
    done = whatsig("learn", "tones.npz", "--out", "model", *options, cwd=folder)
    assert done.returncode == 0, done.stderr
    assert "on 30 test frames" in done.stdout
    np.save(folder / "new.npy", 1e6 * tones(20, seed=1)[0])
    return folder


def test_learn_leaves_a_model_and_a_report_and_nothing_else(folder):
    assert {path.name for path in folder.iterdir()} == {"tones.npz", "model", "new.npy"}
    written = {path.name for path in (folder / "model").iterdir()}
    assert written == {"model.onnx", "bundle.json", "report.html", "metrics.json"}
    assert CLASSES[0] not in (folder / "model" / "report.html").read_text()


def test_the_metrics_give_the_cost_and_the_frames_to_label(folder):
    metrics = json.loads((folder / "model/metrics.json").read_text())
    cost = metrics["methods"]["awn"]
    assert cost["onnx_bytes"] == (folder / "model/model.onnx").stat().st_size
    assert cost["latency_ms"] > 0
    assert len({each["recording"] for each in metrics["label_next"]}) == 10
    assert metrics["too_few_examples"] == []


@pytest.mark.parametrize(("samples", "tested"), [(64 * 300, 300), (1, 200), (10**9, 500)])
def test_a_large_data_set_has_no_more_test_frames_than_there_is_time_for(
    tmp_path, monkeypatch, samples, tested
):
    def count(method, seed, data, *_):
        raise KeyboardInterrupt(len(Splits.open(data).labelled(Split.TEST)))

    x, y = tones(5000, seed=0)
    np.savez(tmp_path / "a.npz", x=x, y=y)
    monkeypatch.setattr(budget, "TESTED_SAMPLES_A_MINUTE", samples)
    monkeypatch.setattr(learning, "train", count)
    with pytest.raises(KeyboardInterrupt) as stop:
        learning.learn(File(kind="file", path=tmp_path / "a.npz"), tmp_path / "out", minutes=1)
    assert stop.value.args == (tested,)


def test_predict_labels_new_frames_at_another_level(folder, whatsig):
    lines = whatsig("predict", folder / "model", folder / "new.npy", "--json").stdout.splitlines()
    answers = [json.loads(line) for line in lines]
    assert [answer["label"] for answer in answers] == CLASSES * 10
    assert all(0.5 <= answer["confidence"] <= 1 for answer in answers)


def test_predict_needs_no_training_library(folder, tmp_path):
    script = (
        "import sys; sys.modules.update(torch=None, mlflow=None, scipy=None, pydantic=None)\n"
        "from whatsig.cli.main import main; main()"
    )
    raw = tones(20, seed=1)[0][1::2].transpose(0, 2, 1).astype("f4")
    raw.tofile(tmp_path / "a.cf32")
    command = [sys.executable, "-c", script, "predict", "model", "new.npy", tmp_path / "a.cf32"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    assert [line.split("\t")[1] for line in done.stdout.splitlines()] == CLASSES * 10 + CLASSES[1:]


def test_predict_refuses_frames_of_another_length(folder, whatsig, tmp_path):
    np.save(tmp_path / "a.npy", np.ones((3, 2, 100)))
    done = whatsig("predict", folder / "model", "a.npy", cwd=tmp_path)
    assert done.returncode == 1
    assert done.stderr == "whatsig: a.npy: frames have 100 samples, but the model takes 64\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tones.npz", "--out", "model"], "model: exists and is not an empty folder"),
        (["tones.npz", "--out", "other", "--labels", "10"], "labels: Input should be less than"),
        (["absent.npz", "--out", "other"], "absent.npz: No such file"),
        (["tones.npz", "--out", "other", "--base", "model"], "it takes audio"),
    ],
)
def test_learn_refuses_in_one_line_and_touches_nothing(folder, whatsig, arguments, message):
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    done = whatsig("learn", *arguments, cwd=folder)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert message in done.stderr
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before


def keyed(file, step_hz, seed):
    """Four seconds of audio on eight tones."""
    rng = np.random.default_rng(seed)
    hz = 1500 + step_hz * np.repeat(rng.integers(-4, 4, 100), 320)
    file.parent.mkdir(parents=True, exist_ok=True)
    write_wav(file, 0.3 * np.sin(2 * np.pi * np.cumsum(hz) / 8000) + rng.normal(0, 0.03, len(hz)))


def test_one_recording_a_class_gives_a_model_and_no_score_even_after_a_crash(tmp_path, monkeypatch):
    keyed(tmp_path / "clips/narrow/1.wav", 10, 0)
    keyed(tmp_path / "clips/wide/1.wav", 300, 1)
    keyed(tmp_path / "new.wav", 300, 2)
    source = File(kind="file", path=tmp_path / "clips", frame_length=128)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(budget, "MOST_EPOCHS", 1)
        patch.setattr(budget, "FEWEST_STEPS", 60)
        patch.setattr(evaluate, "run", lambda *_, **__: 1 / 0)
        learning.learn(source, tmp_path / "model", method="awn")
    monkeypatch.delattr(learning, "train")
    learned = learning.learn(source, tmp_path / "model", method="awn")
    assert learned.accuracy is None
    assert learned.summary[0].startswith("No score")
    assert learned.summary[1].startswith("Too few examples to judge: narrow, wide.")
    ((_, answer),) = predict_recording(open_model(tmp_path / "model"), tmp_path / "new.wav")
    assert answer.label == "wide"


def test_three_clips_teach_the_identifier(tmp_path, whatsig):
    for seed, name in enumerate(["clips/Mine/1", "clips/Mine/2", "clips/Mine/3", "check/Mine/4"]):
        keyed(tmp_path / f"{name}.wav", 70, seed)
    for arguments in (
        ("learn", "clips", "--out", "model", "--minutes", 0.5, "--register-as", "ear"),
        ("promote", "ear", "--data", "check"),
        ("predict", "model", "check", "--json"),
    ):
        done = whatsig(*arguments, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["label"] == "Mine"
