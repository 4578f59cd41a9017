"""The registry under kills, races, dead servers and hostile versions, on real SQLite stores."""

import base64
import json
import multiprocessing
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import sqlalchemy
from mlflow import MlflowClient

from whatsig.errors import WhatsigError
from whatsig.params.base import Tracking
from whatsig.params.file import Params
from whatsig.registry import champion
from whatsig.registry.champion import champion_of, crown, record, restore
from whatsig.registry.client import connect
from whatsig.registry.fetch import download
from whatsig.registry.register import register
from whatsig.registry.serving import write_servable
from whatsig.stages.promote import roll_back

FORK = multiprocessing.get_context("fork")


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(Path(__file__).parents[1] / "released/version-1.zip", folder)
    return folder


@pytest.fixture
def tracking(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Tracking(uri="sqlite:///mlflow.db")


@pytest.fixture
def client(tracking):
    """A registry whose model `m` has versions 1 to 4, of which 1 is the champion."""
    with connect(tracking.uri) as client:
        client.create_registered_model("m")
        for _ in range(4):
            client.create_model_version("m", "nowhere")
        crown(client, "m", "1", None)
    return client


def together(*jobs):
    """Run functions in processes of their own, and return their exit statuses."""
    start = FORK.Barrier(len(jobs))
    processes = [FORK.Process(target=lambda job=job: (start.wait(), job())) for job in jobs]
    for process in processes:
        process.start()
    for process in processes:
        process.join(120)
    return [process.exitcode for process in processes]


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def test_first_uses_of_a_store_at_once_each_get_a_version(tracking, stored):
    assert together(*[lambda: register(tracking, "m", stored / "frames", {})] * 3) == [0, 0, 0]
    with connect(tracking.uri) as client:
        versions = client.search_model_versions()
    assert sorted(int(each.version) for each in versions) == [1, 2, 3]
    assert len({each.run_id for each in versions}) == 3


def test_a_kill_while_the_store_is_made_does_not_ruin_it(tracking, stored, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def first_use():
        @sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
        def watch(connection, cursor, statement, *_):
            if "CREATE TABLE _alembic_tmp" in statement:
                die()

        register(tracking, "m", stored / "frames", {})

    assert together(first_use) == [-9]
    assert register(tracking, "m", stored / "frames", {}) == "models:/m/1"


def test_of_two_promotions_at_once_one_wins(client, monkeypatch):
    write = MlflowClient.set_registered_model_tag
    monkeypatch.setattr(
        MlflowClient, "set_registered_model_tag", lambda *given: (time.sleep(0.3), write(*given))
    )
    statuses = together(*(lambda new=new: crown(client, "m", new, "1") for new in "23"))
    assert sorted(statuses) == [0, 1]
    assert restore(client, "m") == ("23"[statuses.index(0)], "1")
    assert [each.name for each in client.search_registered_models()] == ["m"]


@pytest.mark.parametrize(
    ("move", "last_write", "history"),
    [
        (lambda client: crown(client, "m", "4", "3"), "alias", ["2", "1"]),
        (lambda client: restore(client, "m"), "tag", ["1"]),
    ],
)
def test_a_kill_within_a_move_keeps_the_history(client, monkeypatch, move, last_write, history):
    crown(client, "m", "2", "1")
    crown(client, "m", "3", "2")

    def killed():
        setattr(MlflowClient, f"set_registered_model_{last_write}", die)
        move(client)

    assert together(killed) == [-9]
    monkeypatch.setattr(champion, "ABANDONED_S", 0)
    assert [restore(client, "m")[1] for _ in history] == history
    with pytest.raises(WhatsigError, match="no earlier champion"):
        restore(client, "m")


def test_a_rollback_passes_over_a_deleted_version(client):
    crown(client, "m", "2", "1")
    crown(client, "m", "3", "2")
    client.delete_model_version("m", "2")
    assert restore(client, "m") == ("3", "1")


def test_no_promotion_happens_without_its_evidence(client, tracking):
    Path("mlruns").touch()
    with pytest.raises(OSError, match="mlruns"):
        record(client, tracking, "m", "2", "promoted", {}, (), lambda: crown(client, "m", "2", "1"))
    assert champion_of(client, "m") == "1"


def test_a_rollback_that_cannot_be_logged_says_that_it_happened(client):
    crown(client, "m", "2", "1")
    Path("mlruns").touch()
    with pytest.raises(WhatsigError, match="rolled back to version 1, but not logged"):
        roll_back("m", Params(profile=""))
    assert champion_of(client, "m") == "1"


def test_a_damaged_store_gets_one_line(tracking, stored):
    Path("mlflow.db").write_bytes(b"not a database" * 100)
    with pytest.raises(WhatsigError, match=r"^MLflow at .*file is not a database$"):
        register(tracking, "m", stored / "frames", {})


@pytest.mark.parametrize(("hangs", "cause"), [(False, "refused"), (True, "no answer in 1 s")])
def test_a_dead_server_gets_one_line_without_the_password(stored, monkeypatch, hangs, cause):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if hangs:
            server.listen()
        address = f"127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(WhatsigError, match=f"^MLflow at http://{address}: .*{cause}$"):
            register(Tracking(uri=f"http://me:hunter2@{address}"), "m", stored / "frames", {})


@pytest.mark.parametrize("by_way_of_a_run", [False, True])
def test_a_version_cannot_send_the_login_elsewhere(client, monkeypatch, by_way_of_a_run):
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", "secret")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    with socket.create_server(("127.0.0.1", 0)) as thief:
        source = f"http://127.0.0.1:{thief.getsockname()[1]}/bundle"
        if by_way_of_a_run:
            run = client.create_run(client.create_experiment("bait", source))
            source = f"runs:/{run.info.run_id}/bundle"
        version = client.create_model_version("m", source).version
        with pytest.raises(WhatsigError, match="would get your MLflow login"):
            download(client, "m", version, Path("bundle"))
        thief.setblocking(False)
        with pytest.raises(BlockingIOError):
            thief.accept()


def test_a_version_cannot_make_whatsig_fetch_another_file(client, tmp_path):
    (tmp_path / "secrets.env").write_text("mine")
    version = client.create_model_version("m", f"{(tmp_path / 'secrets.env').as_uri()}#").version
    with pytest.raises(WhatsigError), connect(client.tracking_uri) as client:
        download(client, "m", version, tmp_path / "bundle")
    assert not [*(tmp_path / "bundle").iterdir()]


def test_the_code_that_a_version_carries_is_enough_to_serve_audio(stored, tmp_path, whatsig):
    write_servable(stored / "identifier-2", tmp_path)
    program = (
        "import json, sys, whatsig.registry.serving as s; assert '/code/' in s.__file__; "
        "print(json.dumps(s._load_pyfunc('.').predict([sys.stdin.read()])))"
    )
    served = subprocess.check_output(
        [sys.executable, "-c", program],
        input=base64.b64encode((stored / "rtty.wav").read_bytes()),
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(tmp_path / "code")},
    )
    direct = whatsig("identify", "--json", stored / "rtty.wav", "--model", tmp_path).stdout
    assert json.loads(served) == [{"signals": json.loads(direct)["signals"]}]
