import json
import subprocess
import sys

import numpy as np
import pytest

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
    done = whatsig(
        "learn", "tones.npz", "--out", "model", "--labels", 0.5, "--minutes", 0.5, cwd=folder
    )
    assert done.returncode == 0, done.stderr
    assert "on 30 test frames" in done.stdout
    np.save(folder / "new.npy", 1e6 * tones(20, seed=1)[0])
    return folder


def test_learn_leaves_a_model_and_a_report_and_nothing_else(folder):
    assert {path.name for path in folder.iterdir()} == {"tones.npz", "model", "new.npy"}
    written = {path.name for path in (folder / "model").iterdir()}
    assert written == {"model.onnx", "bundle.json", "report.html", "metrics.json"}
    assert CLASSES[0] not in (folder / "model" / "report.html").read_text()


def test_predict_labels_new_frames_at_another_level(folder, whatsig):
    lines = whatsig("predict", folder / "model", folder / "new.npy", "--json").stdout.splitlines()
    answers = [json.loads(line) for line in lines]
    assert [answer["label"] for answer in answers] == CLASSES * 10
    assert all(0.5 <= answer["confidence"] <= 1 for answer in answers)


def test_predict_needs_no_training_library(folder):
    script = (
        "import sys; sys.modules.update(torch=None, mlflow=None, scipy=None)\n"
        "from whatsig.cli.main import main; main()"
    )
    command = [sys.executable, "-c", script, "predict", "model", "new.npy"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    assert done.stdout.startswith(f"0\t{CLASSES[0]}\t")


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
    ],
)
def test_learn_refuses_in_one_line_and_touches_nothing(folder, whatsig, arguments, message):
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    done = whatsig("learn", *arguments, cwd=folder)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert message in done.stderr
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before
