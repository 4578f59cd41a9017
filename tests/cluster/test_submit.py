"""`whatsig submit` against a stand-in that reads requests with KFP's own types."""

import json
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import kfp_server_api
import pytest
from google.protobuf.json_format import ParseDict
from kfp.pipeline_spec import pipeline_spec_pb2 as spec

from whatsig.cli.main import main
from whatsig.cluster import kubeflow

TYPES = {"experiments": "Experiment", "runs": "Run", "recurringruns": "RecurringRun"}


class StandIn(BaseHTTPRequestHandler):
    def answer(self, body, status=200):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def do_GET(self):
        if self.server.login_page:
            self.answer(b"<html>Log in</html>")
        elif self.headers["Authorization"] != "Bearer right":
            self.answer({"message": "Unauthenticated"}, 401)
        elif "/runs/" in self.path:
            state = self.server.states.pop(0)
            self.answer({"run_id": "r1", "state": state}, 503 if state is None else 200)
        else:
            self.answer({})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.server.login_page:
            return self.answer(b"<html>Log in</html>")
        kind = self.path.rpartition("/")[2]
        request = kfp_server_api.ApiClient().deserialize(
            SimpleNamespace(data=body), f"V2beta1{TYPES[kind]}"
        )
        self.server.received[kind] = request
        return self.answer({"experiment_id": "e1", "run_id": "r1", "recurring_run_id": "s1"})

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("KFP_TOKEN", "right\n")
    monkeypatch.setattr(kubeflow, "POLL_S", 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.received, server.states, server.login_page = {}, [], False
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def submit(project, monkeypatch, capsys):
    """Return what the command prints, and its exit status or its one line of complaint."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["whatsig", "submit", *words])
        with pytest.raises(SystemExit) as ended:
            main()
        assert "\n" not in str(ended.value.code)
        return capsys.readouterr().out, ended.value.code

    return run


def tasks_of(request):
    ParseDict(request.pipeline_spec["platform_spec"], spec.PlatformSpec())
    return ParseDict(request.pipeline_spec["pipeline_spec"], spec.PipelineSpec()).root.dag.tasks


def test_it_starts_a_run_and_prints_its_link(submit, server):
    assert submit("--host", server.url) == (f"{server.url}/#/runs/details/r1\n", 0)
    run = server.received["runs"]
    assert (run.experiment_id, run.display_name) == ("e1", "whatsig-smoke")
    assert tasks_of(run)["iq-pretrain"].caching_options.enable_cache


@pytest.mark.parametrize("last", ["SUCCEEDED", "FAILED", "CANCELED"])
def test_it_waits_and_only_a_success_is_one(submit, server, last):
    server.states += ["PENDING", None, "RUNNING", last]  # None is a restart of Kubeflow.
    _, status = submit("--host", server.url, "--wait")
    assert status == (0 if last == "SUCCEEDED" else f"whatsig: the run ended as {last}")
    assert not server.states


def test_a_schedule_gets_its_seconds_and_no_cache(submit, server):
    assert submit("--host", server.url, "--cron", "30 2 * * *")[0].endswith("/details/s1\n")
    assert "runs" not in server.received
    schedule = server.received["recurringruns"]
    assert (schedule.trigger.cron_schedule.cron, schedule.mode) == ("0 30 2 * * *", "ENABLE")
    assert not any(task.caching_options.enable_cache for task in tasks_of(schedule).values())


@pytest.mark.parametrize(
    ("token", "message"), [("wrong", "refused the token"), ("", "wants a token")]
)
def test_a_refused_token(submit, server, monkeypatch, token, message):
    monkeypatch.setenv("KFP_TOKEN", token)
    assert message in submit("--host", server.url)[1]


def test_a_login_page_is_no_success(submit, server):
    server.login_page = True
    assert "does not answer as Kubeflow Pipelines" in submit("--host", server.url)[1]


def test_an_unreachable_host(submit):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert submit("--host", url)[1].startswith(f"whatsig: cannot reach Kubeflow at {url}: ")


@pytest.mark.parametrize(
    ("right", "wrong", "words", "message"),
    [
        ("epochs: 20", "epochs: -1", [], "finetune.schedule.epochs"),
        ("methods: [flacl]", "methods: [flac]", [], "unknown method 'flac'"),
        ("", "", ["--cron", "nightly"], "write five fields"),
        ("", "", ["--cron", "0 99 * * *"], "write five fields"),
        ("", "", ["--cron", "@daily", "--wait"], "choose one of"),
        ("", "", ["--start-from", "iq-pretrain"], "cannot start from"),
        ("", "", ["--local"], "need an MLflow server"),
    ],
)
def test_a_mistake_sends_nothing(submit, server, right, wrong, words, message):
    text = Path("params.yaml").read_text()
    assert right in text
    Path("params.yaml").write_text(text.replace(right, wrong))
    assert message in submit("--host", server.url, *words)[1]
    assert not server.received


def test_it_compiles_in_a_new_project_without_images_or_a_host(submit):
    Path("images.json").unlink()
    assert submit("--compile", "dag.yaml") == ("", 0)
    assert "localhost/whatsig/pretrain:" in Path("dag.yaml").read_text()
