import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from whatsig.cluster import task
from whatsig.params import iq, iq_sources
from whatsig.params.base import Schedule
from whatsig.stages.iq import augment, ingest, pretrain
from whatsig.stages.output import SCRATCH, publish, receipt

SOURCE = iq_sources.Ingest(
    source=iq_sources.Modulations(kind="modulations", frames=20, snrs_db=(10,))
)


def test_gathered_branches_are_what_the_whole_stage_writes(tmp_path):
    ingest.run(SOURCE, out=tmp_path / "frames")
    augment.run(iq.Augment(), tmp_path / "frames", out=(data := tmp_path / "data"))
    whole = iq.Pretrain(schedule=Schedule(epochs=1), methods=("mcldnn", "awn", "cvcnn"))
    pretrain.run(whole, data, out=tmp_path / "whole")
    for method in whole.methods:
        pretrain.run(whole.model_copy(update={"methods": (method,)}), data, out=tmp_path / method)
    params = whole.model_dump_json()
    task.gather(params, [tmp_path / "awn", tmp_path / "cvcnn"], tmp_path / "two")
    task.gather(params, [tmp_path / "mcldnn", tmp_path / "two"], tmp_path / "gathered")
    assert receipt(tmp_path / "gathered") == receipt(tmp_path / "whole")


def test_a_retry_in_another_pod_finds_its_checkpoint_on_the_volume(tmp_path, monkeypatch):
    (volume := tmp_path / "volume").mkdir()
    monkeypatch.setenv(task.VOLUME, str(volume))
    found = []

    def stage(command, cwd):
        with publish(Path(command[-1]), SOURCE) as folder:
            found.append((folder / SCRATCH / "checkpoint").exists())
            (folder / SCRATCH / "checkpoint").touch()
            if len(found) < 3:
                raise KeyboardInterrupt
            (folder / "model").touch()
        return subprocess.CompletedProcess(command, 0)

    monkeypatch.setattr(task.subprocess, "run", stage)
    for params in ("this job", "another job"):
        with pytest.raises(KeyboardInterrupt):
            task.run("iq.pretrain", params, [], str(tmp_path / "first-pod"))
    task.run("iq.pretrain", "this job", [], str(tmp_path / "second-pod"))
    assert found == [False, False, True]
    assert receipt(tmp_path / "second-pod")["files"] == ["model"]
    assert not [*volume.rglob("model")]


def test_a_result_that_kubeflow_failed_to_upload_is_kept_for_a_week(tmp_path, monkeypatch):
    (volume := tmp_path / "volume").mkdir()
    monkeypatch.setenv(task.VOLUME, str(volume))
    trained = []

    def stage(command, cwd):
        with publish(Path(command[-1]), SOURCE) as folder:
            (folder / "model").write_text(os.environ[task.RUN])
            trained.append(os.environ[task.RUN])
        return subprocess.CompletedProcess(command, 0)

    monkeypatch.setattr(task.subprocess, "run", stage)
    for pod, run in enumerate(("first", "first", "second")):
        monkeypatch.setenv(task.RUN, run)
        task.run("iq.pretrain", "a job", [], str(tmp_path / str(pod)))
        assert (tmp_path / f"{pod}/model").read_text() == run
    assert trained == ["first", "second"]

    (volume / "mine").mkdir()
    for folder in (*(volume / task.JOBS).iterdir(), volume / "mine"):
        os.utime(folder, (0, time.time() - 8 * 24 * 3600))
    task.run("iq.finetune", "another", [], str(tmp_path / "later"))
    assert [each.name[:11] for each in (volume / task.JOBS).iterdir()] == ["iq.finetune"]
    assert (volume / "mine").exists()


def test_a_stage_that_fails_fails_its_task(tmp_path, capfd):
    params = json.dumps({"source": {"kind": "file", "path": "absent.npz"}})
    with pytest.raises(SystemExit, match="ended with status 1"):
        task.run("iq.ingest", params, [], str(tmp_path / "out"), within=str(tmp_path))
    assert capfd.readouterr().err.startswith("whatsig: absent.npz")
