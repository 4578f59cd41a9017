"""`dvc repro` through kills, and with an MLflow and an S3 of its own that stop. In this order."""

import hashlib
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import boto3
import pytest
from tenacity import Retrying, retry_if_result, stop_after_delay, wait_fixed

from whatsig.cluster.data import Versions
from whatsig.errors import WhatsigError
from whatsig.registry.champion import champion_of, crown
from whatsig.registry.client import connect
from whatsig.stages.output import content_digest, digest

NAME, OUT = "whatsig-iq-smoke", "out/smoke/iq"


def wait_for(probe):
    not_yet = retry_if_result(lambda found: not found)
    Retrying(retry=not_yet, stop=stop_after_delay(300), wait=wait_fixed(0.02))(probe)


def kill(process, how=signal.SIGKILL):
    os.killpg(process.pid, how)
    return process.wait(60)


class Site:
    """A project that has the I/Q track's servers to itself."""

    def __init__(self, servers, project, new_s3):
        project.run("whatsig", "init", folder := servers.folder / "outages")
        self.servers, self.project = servers, type(project)(folder, dict(project.env))
        self.s3_url, self.start_s3 = new_s3("outages-s3")
        self.s3 = self.start_s3()
        keys = {key.lower(): project.env[key] for key in project.env if "ACCESS_KEY" in key}
        s3 = boto3.resource("s3", endpoint_url=self.s3_url, **keys)
        self.bucket = s3.create_bucket(Bucket="outages")
        self.port = servers.port()
        self.uri = f"http://127.0.0.1:{self.port}"
        self.mlflow = self.start_mlflow()
        self.project.params({"profile": "smoke", "tracking.uri": self.uri})
        self.project.run("dvc", "remote", "add", "--default", "storage", "s3://outages/dvc")
        self.project.run("dvc", "remote", "modify", "storage", "endpointurl", self.s3_url)

    def start_mlflow(self):
        store = ["--backend-store-uri=sqlite:///outages.db", "--artifacts-destination=s3://outages"]
        command = ["mlflow", "server", "--workers=1", f"--port={self.port}", *store]
        env = {"AWS_ENDPOINT_URL": self.s3_url, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        return self.servers.start(
            "outages-mlflow", command, f"{self.uri}/health", env=self.project.env | env
        )

    def start(self, *command):
        options = {"cwd": self.project.folder, "env": self.project.env}
        return self.servers.start("outages-run", command, **options)

    def complaint(self):
        """The one line of the command that was last started, which has no traceback."""
        log = (self.servers.folder / "outages-run.log").read_text()
        (line,) = [line for line in log.splitlines() if line.startswith("whatsig: ")]
        assert "Traceback" not in log
        return line

    def fetch(self):
        """Fail to fetch iq-ingest's output as a task does, and return the complaint."""
        pinned = Versions(self.project.folder, None, str).stage("iq-ingest").model_dump_json()
        program = (
            "import sys; from whatsig.cluster.data import fetch, WhatsigError\n"
            "try: fetch(*sys.argv[1:])\n"
            "except WhatsigError as error: sys.exit(f'whatsig: {error}')"
        )
        out = self.project / "fetched/data"
        assert self.start("python", "-c", program, pinned, out).wait(600) == 1
        assert not [*out.parent.iterdir()]
        return self.complaint()

    def registry(self):
        """Return how many runs and versions there are."""
        with connect(self.uri) as client:
            experiments = [each.experiment_id for each in client.search_experiments()]
            return len(client.search_runs(experiments)), len(client.search_model_versions())


@pytest.fixture(scope="module")
def site(servers, project, new_s3):
    yield (site := Site(servers, project, new_s3))
    servers.stop(site.mlflow)
    servers.stop(site.s3)


def test_dvc_repro_keeps_its_checkpoint_through_kills_and_then_ends(site):
    project, out = site.project, site.project / OUT
    project.params(
        {"smoke.iq.finetune.schedule.epochs": 30, "smoke.iq.finetune.schedule.checks": 6}
    )
    seen = set()

    def checkpoints():
        return {file.stat().st_mtime_ns for file in out.glob(".*/*/.scratch/finetune-*.pt")}

    for how in (signal.SIGKILL, signal.SIGTERM):
        running = site.start("dvc", "repro", "iq-finetune")
        wait_for(lambda: checkpoints() - seen)
        assert kill(running, how) != 0
        subprocess.run(["flock", out / ".finetune.lock", "true"], timeout=60, check=True)
        assert not (out / "finetune").exists()
        seen.update(checkpoints())
    assert len(seen) == 2
    assert project.run("dvc", "repro", "iq-finetune").stdout.count("Running stage") == 1
    assert digest(out / "finetune") == content_digest(out / "finetune")
    assert not [*out.glob(".*")]


def test_data_that_changed_in_s3_is_not_fetched(site):
    site.project.run("dvc", "push", "iq-ingest")
    md5 = hashlib.md5((site.project / OUT / "ingest/y.npy").read_bytes()).hexdigest()
    site.bucket.Object(f"dvc/files/md5/{md5[:2]}/{md5[2:]}").put(Body=b"other labels")
    assert site.fetch().startswith("whatsig: DVC, from s3://outages/dvc: ")


def test_with_s3_down_nothing_is_registered_or_fetched(site):
    kill(site.s3)
    assert site.start("dvc", "repro", "iq-evaluate").wait(600) != 0
    assert site.complaint().endswith("its artifact store may be down")
    assert site.registry()[1] == 0
    assert not (site.project / OUT / "evaluate").exists()
    assert site.fetch().startswith("whatsig: DVC, from s3://outages/dvc: ")
    site.s3 = site.start_s3()


def test_when_mlflow_dies_during_an_upload_the_next_run_only_evaluates(site):
    runs, _ = site.registry()
    running = site.start("dvc", "repro", "iq-evaluate")
    wait_for(lambda: time.sleep(0.2) or site.registry()[0] > runs)
    kill(site.mlflow)
    assert running.wait(600) != 0
    assert site.complaint().startswith(f"whatsig: MLflow at {site.uri}: ")
    site.mlflow = site.start_mlflow()
    assert site.registry()[1] == 0
    assert site.project.run("dvc", "repro", "iq-evaluate").stdout.count("Running stage") == 1
    assert site.registry()[1] == 1
    frames = f"{OUT}/augment/x.npy"
    by_version, by_folder = (
        site.project.run("whatsig", "predict", model, frames).stdout
        for model in (f"models:/{NAME}/1", f"{OUT}/evaluate/model")
    )
    assert by_version == by_folder


def test_of_promotions_at_once_through_a_server_one_wins(site):
    def promoted(version):
        try:
            crown(client, "raced", version, None)
        except WhatsigError:
            return None
        return version

    with connect(site.uri) as client, ThreadPoolExecutor(4) as threads:
        source = client.get_model_version(NAME, "1")
        client.create_registered_model("raced")
        versions = [
            client.create_model_version("raced", source.source, source.run_id).version
            for _ in range(4)
        ]
        assert [*filter(None, threads.map(promoted, versions))] == [champion_of(client, "raced")]
        assert {each.name for each in client.search_registered_models()} == {NAME, "raced"}
