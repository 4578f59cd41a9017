"""Every real stage, at a tiny size: killed, short of disk, and with other numbers of workers.

This file is also the program that does it, which imports PyTorch once and forks for each attempt.
"""

import hashlib
import json
import os
import signal
import socket
import subprocess
import sys
import traceback
from itertools import count
from pathlib import Path

import numpy as np
import pytest

SCHEDULE = {"epochs": 4, "batch_size": 16, "checks": 4}
TINY = {"width": 8, "heads": 1, "layers": 1, "feedforward": 8, "tokens": 8}
FRAMES = {"kind": "modulations", "frames": 10, "frame_length": 32, "snrs_db": [10]}
SECONDS = {"train_s": 5, "validation_s": 5, "test_s": 5}
NAMES = [
    *(f"iq.{name}" for name in ("ingest", "augment", "pretrain", "finetune", "evaluate")),
    *(f"modes.{name}" for name in ("ingest", "augment", "spectrogram", "evaluate")),
]
TIMED = ("stage.json", "run.json", "bundle.json", "report.html", "registered.json")
"""These files say how long something took, or which version it became."""
FULL = 28


def stages(workers):
    """Each stage's parameters."""
    schedule = {**SCHEDULE, "workers": workers}
    identifier = {"network": "identifier", "windows": 48, "width": 8, "schedule": schedule}
    windows = {"test_windows": 1, "validation_windows": 2, "sweep_windows": 1, "sweep_snr_db": [0]}
    sections = [
        {"source": FRAMES},
        {"labels": 0.5},
        {"schedule": schedule, "methods": ["flacl", "invariant"], "sizes": {"flacl": TINY}},
        {"schedule": schedule, "self_training": {"rounds": 1, "width": 16}},
        {"register_as": "iq", "threads": 1 + workers},
        {"modes": ["rtty", "noise"], "paper": SECONDS, "workers": 1 + workers},
        windows,
        {"models": {"identifier": identifier}},
        {},
    ]
    return dict(zip(NAMES, sections, strict=True))


def run(name, inputs, out, workers=0):
    from whatsig.params.base import Tracking
    from whatsig.stages.runner import INPUTS, STAGES, call_stage

    section, names = stages(workers)[name], INPUTS.get(name, ())
    tracking = Tracking(uri="sqlite:///mlflow.db")
    call_stage(name, STAGES[name](**section), [inputs / each for each in names], out, tracking)


def learn(out):
    """It registers with an MLflow that is down."""
    from whatsig.errors import WhatsigError
    from whatsig.params.base import Tracking
    from whatsig.params.iq_sources import File
    from whatsig.stages.iq import learn

    x, y = (np.load(f"straight/iq.ingest/{name}.npy") for name in "xy")
    np.savez("frames.npz", x=x, y=y)
    with socket.socket() as deaf, pytest.raises(WhatsigError, match="is not registered: MLflow"):
        deaf.bind(("127.0.0.1", 0))
        tracking = Tracking(uri=f"http://127.0.0.1:{deaf.getsockname()[1]}")
        source = File(kind="file", path="frames.npz")
        learn.learn(source, out, method="awn", minutes=0.01, register_as="m", tracking=tracking)


def content(folder):
    def untimed(pairs):
        return {key: value for key, value in pairs.items() if not key.endswith(("seconds", "_ms"))}

    def read(file):
        if file.name == "metrics.json":
            return json.loads(file.read_bytes(), object_hook=untimed)
        return None if file.name in TIMED else hashlib.sha256(file.read_bytes()).hexdigest()

    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): read(file) for file in files}


def attempt(name, out, before_writing=None, may_train=True):
    """Run a stage, or `learn`, in a process of its own, and return its exit status."""
    from whatsig.errors import WhatsigError
    from whatsig.training.batches import Batches

    def watch(event, arguments):
        writes = event == "os.rename" or (event == "open" and "w" in str(arguments[1]))
        if before_writing and writes and str(out.parent) in str(arguments[0]):
            before_writing(Path(arguments[0]).name)

    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        sys.addaudithook(watch)
        if not may_train:
            Batches.__getitem__ = None
        learn(out) if name == "learn" else run(name, Path("straight").resolve(), out)
        os._exit(0)
    except SystemExit as stop:
        os._exit(stop.code)
    except BaseException as error:
        if isinstance(error, WhatsigError) and "disk" in str(error):
            os._exit(FULL)
        traceback.print_exc()
        os._exit(1)


def killed(name, out, last="stage.json"):
    """Stop it with SIGTERM at its third write, and with SIGKILL once all its work is done."""
    writes = count()
    statuses = [
        attempt(name, out, lambda _: next(writes) == 2 and signal.raise_signal(signal.SIGTERM)),
        attempt(name, out, lambda file: file == last and signal.raise_signal(9)),
    ]
    return [*statuses, out.exists(), attempt(name, out, may_train=False)]


def cramped(name, out, growth=8):
    """Give it an ever larger disk, until it ends in any other way than by saying that is full."""
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8k", "small", out.parent], check=True)
    failures = 0
    while (status := attempt(name, out)) == FULL and not out.exists():
        failures += 1
        size = f"remount,size={round(8 * growth**failures)}k"
        subprocess.run(["mount", "-o", size, out.parent], check=True)
    return [failures > 0, status]


def program():
    results = {name: {} for name in (*NAMES, "learn")}

    def note(name, how, out, outcome=None):
        beside = sorted(each.name for each in out.parent.iterdir() if each.name.startswith("."))
        results[name][how] = {"outcome": outcome, "content": content(out), "beside": beside}

    for folder, workers in (("straight", 0), ("parallel", 2)):
        os.environ["LOKY_MAX_CPU_COUNT"] = str(1 + workers)
        Path(folder, "off-air").mkdir(parents=True)
        for name in NAMES:
            run(name, Path(folder), out := Path(folder, name), workers)
            note(name, folder, out)
        for name in () if workers else NAMES:
            for fault in (killed, cramped):
                (out := Path(fault.__name__, name, "out").resolve()).parent.mkdir(parents=True)
                note(name, fault.__name__, out, fault(name, out))
        if not workers:
            (out := Path("killed/learn/out").resolve()).parent.mkdir()
            note("learn", "killed", out, killed("learn", out, last="metrics.json"))
    Path("results.json").write_text(json.dumps(results))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    command = ["unshare", "--map-root-user", "--mount", sys.executable, __file__]
    env = {**os.environ, "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    if subprocess.run([*command[:3], "mount", "-t", "tmpfs", "none", folder]).returncode:
        pytest.skip("a small disk needs user namespaces, which this machine refuses")
    ended = subprocess.run(command, cwd=folder, env=env, capture_output=True, timeout=1200)
    assert ended.returncode == 0, ended.stderr.decode()[-4000:]
    return json.loads((folder / "results.json").read_text())


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("how", "outcome"),
    [("killed", [143, -9, False, 0]), ("cramped", [True, 0]), ("parallel", None)],
    ids=["killed", "disk full", "more workers"],
)
def test_a_stage_ends_with_the_output_of_an_undisturbed_run(results, name, how, outcome):
    assert results[name][how] == {**results[name]["straight"], "outcome": outcome, "beside": []}


def test_learn_keeps_its_training_through_a_kill_and_its_model_without_mlflow(results):
    ended = results["learn"]["killed"]
    assert (ended["outcome"], ended["beside"]) == ([143, -9, False, 0], [])
    assert set(ended["content"]) == {"bundle.json", "model.onnx", "metrics.json", "report.html"}


if __name__ == "__main__":
    program()
