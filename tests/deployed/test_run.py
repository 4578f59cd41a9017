"""From images to a served champion. The tests of this file build on each other, in their order."""

import base64
import filecmp
import hashlib
import json
import os
import re
import shutil
import urllib.request
from pathlib import Path

import boto3
import psycopg2
import pytest
from botocore.exceptions import ClientError

from whatsig.params.base import Tracking
from whatsig.registry.client import connect
from whatsig.registry.fetch import download
from whatsig.registry.register import register
from whatsig.stages.output import digest, receipt

IDENTIFIER = "whatsig-smoke-identifier"
RECORDING = "data/off-air/bpsk/mine.wav"
CARRIES = {
    "augment": set(),
    "ingest": {"fldigi", "dvc"},
    "evaluate": {"mlflow"},
    "pretrain": {"torch"},
    "finetune": {"torch", "onnx"},
    "spectrogram": {"torch", "onnx", "timm"},
}


def registered(mlflow):
    with connect(mlflow) as client:
        return {
            f"models:/{each.name}/{each.version}": each for each in client.search_model_versions()
        }


def results(run):
    """Return the evaluate folders that `submit --local` names, by their track."""
    folders = [Path(file).parent for file in re.findall(r"Report: (.*)", run.stdout)]
    return {folder.parent.name.partition("-")[0]: folder for folder in folders}


def metrics(folder):
    """All of them but the times."""
    times = {"training_seconds", "latency_ms"}
    return json.loads(
        (folder / "metrics.json").read_text(),
        object_hook=lambda pairs: {k: v for k, v in pairs.items() if k not in times},
    )


def test_dvc_pull_in_a_fresh_clone_restores_every_output(project, reproduced, tmp_path):
    project.run("git", "clone", ".", tmp_path / "clone")
    assert not (tmp_path / "clone/out").exists()
    project.run("dvc", "pull", cwd=tmp_path / "clone")
    stages = [*reproduced.glob("*/[!.]*/")]
    files = [each for stage in stages for each in stage.rglob("*") if each.is_file()]
    names = [RECORDING, *(each.relative_to(project.folder) for each in files)]
    assert len(stages) == 9
    assert filecmp.cmpfiles(project.folder, tmp_path / "clone", names, shallow=False)[0] == names


@pytest.mark.parametrize("name", CARRIES)
def test_an_image_is_not_root_and_carries_only_what_its_stage_needs(images, engine, name):
    probe = (
        "import os, shutil, importlib.util as u; print(os.getuid(), *(name for name in "
        f"{set().union(*CARRIES.values())} if shutil.which(name) or u.find_spec(name)))"
    )
    container = engine.containers.run(
        images[name]["id"], ["python", "-c", probe], network_mode="none", detach=True
    )
    container.wait()
    user, *found = container.logs().decode().split()
    container.remove()
    assert (user, set(found)) == ("10001", CARRIES[name])


def test_the_images_share_layers(images, engine):
    layers = {
        name: engine.images.get(images[name]["id"]).attrs["RootFS"]["Layers"] for name in images
    }
    for parent, children in [("augment", layers), ("pretrain", ["finetune", "spectrogram"])]:
        below_the_code = layers[parent][:-1]
        assert len(below_the_code) > 1
        assert all(layers[child][: len(below_the_code)] == below_the_code for child in children)


def test_the_recorded_digest_is_that_of_the_image_in_the_registry(images, registry):
    name, pushed = images["augment"]["pushed"].split("@")
    kinds = ", ".join(
        f"application/vnd.{kind}+json"
        for kind in ("docker.distribution.manifest.v2", "oci.image.manifest.v1")
    )
    url = f"http://{registry}/v2/whatsig/augment/manifests/{pushed}"
    manifest = urllib.request.urlopen(urllib.request.Request(url, headers={"Accept": kinds})).read()
    assert name == f"{registry}/whatsig/augment"
    assert pushed == f"sha256:{hashlib.sha256(manifest).hexdigest()}"
    assert json.loads(manifest)["config"]["digest"] == images["augment"]["id"]


def test_a_stage_that_fails_stops_the_run_and_registers_nothing(project, images, mlflow):
    params = project.params({"smoke.iq.finetune.schedule.learning_rate": 1e30}, "failing.yaml")
    run = project.run("whatsig", "submit", "--local", "--params", params, status=1)
    assert "the loss diverged" in run.stderr
    assert re.match(r"whatsig: the task iq-finetune\S* failed", run.stderr.splitlines()[-1])
    assert not [*(project / "out/.containers").glob("*/iq-evaluate")]
    assert registered(mlflow) == {}


@pytest.fixture(scope="module")
def smoke(project, images):
    return project.run("whatsig", "submit", "--local")


@pytest.mark.parametrize("track", ["modes", "iq"])
def test_the_dag_has_the_metrics_of_dvc_repro(smoke, reproduced, track):
    folder = results(smoke)[track]
    assert metrics(folder) == metrics(reproduced / track / "evaluate")
    task = json.loads((folder.parent / "executor_output.json").read_text())["artifacts"]
    shown = task["metrics"]["artifacts"][0]["metadata"]
    if track == "iq":
        assert shown["accuracy"] == metrics(folder)["accuracy"] > 1 / 11
    else:
        assert shown["identifier/off_air/recordings"] == 1
    assert filecmp.cmp(task["report"]["artifacts"][0]["uri"], folder / "report.html")


def test_tasks_that_succeeded_before_come_from_the_cache(smoke, project):
    assert len([*(project / "out/.containers").glob("*/iq-augment")]) == 1


def test_a_registered_model_names_its_data_code_and_images(smoke, project, images, mlflow):
    versions = registered(mlflow)
    assert set(versions) == {f"models:/{IDENTIFIER}/1", "models:/whatsig-iq-smoke/1"}
    assert set(re.findall(r"Registered: (.*)", smoke.stdout)) == set(versions)
    tags = versions[f"models:/{IDENTIFIER}/1"].tags
    assert tags["data_hash"] == digest(project / "out/smoke/modes/ingest")
    assert tags["dvc_off_air"].partition("@")[2] in (project / "data/off-air/bpsk.dvc").read_text()
    assert tags["commit"] == project.run("git", "rev-parse", "HEAD").stdout.strip()
    assert tags["code_hash"] == images["spectrogram"]["code_hash"]
    for name, image in images.items():
        assert tags[f"image_{name}"] == (image["pushed"] or image["id"])


def test_mlflow_keeps_its_records_in_postgres_and_its_artifacts_in_s3(smoke, project, postgres, s3):
    port, password = postgres
    with psycopg2.connect(
        host="127.0.0.1", port=port, user="mlflow", password=password
    ) as database:
        (cursor := database.cursor()).execute("select name from registered_models")
        assert (IDENTIFIER,) in cursor.fetchall()

    def keys(secret):
        login = {
            "aws_access_key_id": project.env["AWS_ACCESS_KEY_ID"],
            "aws_secret_access_key": secret,
        }
        client = boto3.client("s3", endpoint_url=s3, region_name="us-east-1", **login)
        listing = client.list_objects_v2(Bucket="whatsig", Prefix="mlflow/")
        return [each["Key"] for each in listing["Contents"]]

    assert (
        sum(key.endswith("/model.onnx") for key in keys(project.env["AWS_SECRET_ACCESS_KEY"])) >= 2
    )
    with pytest.raises(ClientError, match="SignatureDoesNotMatch"):
        keys("a wrong one")


def test_a_better_model_is_promoted_a_worse_refused_and_a_rollback_works(
    smoke, project, mlflow, tmp_path
):
    with connect(mlflow) as client:
        download(client, IDENTIFIER, "1", tmp_path)
    card = json.loads((tmp_path / "bundle.json").read_text())
    swapped = {"mfsk16": "rtty", "rtty": "mfsk16"}
    card["labels"] = [swapped.get(label, label) for label in card["labels"]]
    (tmp_path / "bundle.json").write_text(json.dumps(card))
    good, poor = f"models:/{IDENTIFIER}/1", register(Tracking(uri=mlflow), IDENTIFIER, tmp_path, {})

    def promote(*words, status=0):
        printed = project.run("whatsig", "promote", *words, status=status).stdout
        with connect(mlflow) as client:
            return printed, client.get_model_version_by_alias(IDENTIFIER, "champion").version

    assert promote(poor)[1] == "2"
    assert promote(good)[1] == "1"
    printed, champion = promote(poor, status=1)
    assert champion == "1"
    assert re.search(r"family rtty .* FAILED", printed)
    assert re.search(r"off-air bpsk .* ok", printed)
    assert registered(mlflow)[poor].tags["gate.decision"] == "refused"
    assert promote(IDENTIFIER, "--rollback")[1] == "2"
    assert promote(good)[1] == "1"


def test_the_champion_answers_as_its_bundle_does(smoke, project, reproduced, mlflow, servers):
    champion, port = f"models:/{IDENTIFIER}@champion", servers.port()
    by_bundle, by_alias = (
        json.loads(project.run("whatsig", "identify", "--json", RECORDING, "--model", model).stdout)
        for model in (reproduced / "modes/spectrogram/identifier", champion)
    )
    assert by_alias == by_bundle
    assert by_bundle["signals"][0]["center_hz"] == pytest.approx(1500, abs=10)

    serve = ["mlflow", "models", "serve", "-m", champion, "--env-manager=local", "--port", port]
    url, env = f"http://127.0.0.1:{port}", project.env | {"MLFLOW_TRACKING_URI": mlflow}
    server = servers.start("serve", serve, f"{url}/ping", env=env)
    body = json.dumps({"inputs": [base64.b64encode((project / RECORDING).read_bytes()).decode()]})
    request = urllib.request.Request(
        f"{url}/invocations", body.encode(), {"Content-Type": "application/json"}
    )
    assert json.load(urllib.request.urlopen(request)) == {
        "predictions": [{"signals": by_bundle["signals"]}]
    }
    servers.stop(server)


def test_a_run_starts_from_versioned_data_and_trains_under_torchrun(project, images, mlflow):
    changes = {
        "smoke.iq.ingest.source.frames": 7,  # which would give other data, if ingest ran
        "smoke.iq.pretrain.seeds": [0],
        "cluster.resources": {stage: {"processes": 2} for stage in ("pretrain", "finetune")},
    }
    start = ["--track=iq", "--start-from=iq-ingest", "--rev=HEAD"]
    run = project.run(
        "whatsig", "submit", "--local", *start, "--params", project.params(changes, "two.yaml")
    )
    tags = registered(mlflow)[re.search(r"Registered: (.*)", run.stdout)[1]].tags
    assert tags["data_hash"] == digest(project / "out/smoke/iq/augment")
    assert tags["dvc_iq_ingest"].partition("@")[2] in (project / "dvc.lock").read_text()
    assert run.stderr.count("2 processes share each batch") == 2
    assert metrics(results(run)["iq"])["accuracy"] > 1 / 11


def test_the_job_of_infra_trains_on_two_nodes(
    project, reproduced, images, engine, servers, tmp_path
):
    shutil.copytree(reproduced / "modes", tmp_path / "modes", ignore=shutil.ignore_patterns(".*"))
    shutil.copy(project / "params.yaml", tmp_path)
    tmp_path.chmod(0o777)
    image, port = images["spectrogram"]["id"], servers.port()
    template = " ".join(project.container("train/job.yaml")["command"]).replace("29500", str(port))
    nodes = []
    for node in (0, 1):
        given = {"NODES": 2, "NODE": node, "PROCESSES": 1, "LEADER": "127.0.0.1"}
        command = template.replace("$(", "{").replace(")", "}").format(**given).split()
        container = engine.containers.run(
            image,
            [*command, "modes.spectrogram", "modes/ingest", "modes/augment", "--out=trained"],
            environment={
                "WHATSIG_IMAGE": image,
                "GLOO_SOCKET_IFNAME": "lo",
                "OMP_NUM_THREADS": "1",
            },
            volumes={str(tmp_path): {"bind": "/work", "mode": "rw"}},
            working_dir="/work",
            network_mode="host",
            detach=True,
        )
        servers.stack.callback(container.remove, force=True)
        nodes.append(container)
    for container in nodes:
        assert container.wait(timeout=600)["StatusCode"] == 0, container.logs().decode()[-4000:]
    assert receipt(tmp_path / "trained")["image"] == image
    choice = ["--among=bpsk31,rtty,cw,mfsk16", "--model", tmp_path / "trained/identifier"]
    answer = project.run("whatsig", "identify", "--json", RECORDING, *choice).stdout
    assert json.loads(answer)["signals"][0]["mode"] == "bpsk31"


def test_where_namespaces_are_refused_dvc_repro_uses_the_ingest_image(project, images, tmp_path):
    (tmp_path / "unshare").write_text("#!/bin/sh\necho 'Operation not permitted' >&2; exit 1\n")
    (tmp_path / "unshare").chmod(0o755)
    project.params({"smoke.modes.ingest.modes": ["rtty", "noise"], "smoke.modes.ingest.air": {}})
    env = project.env | {"PATH": f"{tmp_path}{os.pathsep}{project.env['PATH']}"}
    assert "the ingest image will" in project.run("dvc", "repro", "modes-ingest", env=env).stderr
    project.run("whatsig", "stage", "modes.ingest", "--out", tmp_path / "native")
    assert receipt(project / "out/smoke/modes/ingest") == receipt(tmp_path / "native")
