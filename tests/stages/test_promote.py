"""The gate on a real SQLite registry, with I/Q models whose accuracy is known by construction."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from whatsig.bundle import Card
from whatsig.errors import WhatsigError
from whatsig.identify.frames import load_model, predict
from whatsig.params import iq, iq_sources
from whatsig.params.base import Tracking
from whatsig.params.file import load_params
from whatsig.params.gate import Gate
from whatsig.registry.client import connect
from whatsig.registry.fetch import fetch
from whatsig.registry.register import Deferred, register, register_run
from whatsig.stages.iq import augment, ingest
from whatsig.stages.output import digest
from whatsig.stages.promote import promote, roll_back

CLASSES = ["a", "b", "c", "d"]
DATA = Path("out/smoke/iq/augment")


def frames(y):
    """A frame of class n is a pulse at sample n."""
    x = np.zeros((len(y), 2, 32), np.float32)
    x[np.arange(len(y)), 0, y] = 1
    return x


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home, y = tmp_path_factory.mktemp("registry"), np.arange(200) % 4
    np.savez(home / "all.npz", x=frames(y), y=y, classes=CLASSES)
    ingest.run(
        iq_sources.Ingest(source=iq_sources.File(kind="file", path=home / "all.npz")),
        out=home / "frames",
    )
    augment.run(iq.Augment(), home / "frames", out=home / DATA)
    text = (Path(__file__).parents[2] / "params.yaml").read_text()
    (home / "params.yaml").write_text(text.replace("profile: quick", "profile: smoke"))
    return home


@pytest.fixture
def params(home, monkeypatch):
    """MLflow keeps its stores by URI, so the URI is one that no other test has."""
    monkeypatch.chdir(home)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"sqlite:///{home}/mlflow.db")
    return load_params(home / "params.yaml").model_copy(update={"tracking": Tracking(uri=uri)})


@pytest.fixture
def model(params, tmp_path):
    """Write a bundle that answers each label to the pulses at some samples."""

    def write(data_hash=None, **pulses):
        weights = np.zeros((64, len(pulses)), np.float32)
        for column, places in enumerate(pulses.values()):
            weights[places, column] = 1
        shapes = {"input": [2, 32], "scores": [len(pulses)], "embedding": [64]}
        ends = [helper.make_tensor_value_info(k, 1, ["n", *v]) for k, v in shapes.items()]
        nodes = [
            helper.make_node("Flatten", ["input"], ["embedding"]),
            helper.make_node("MatMul", ["embedding", "w"], ["scores"]),
        ]
        constants = [numpy_helper.from_array(weights, "w")]
        graph = helper.make_graph(nodes, "pulses", ends[:1], ends[1:], constants)
        opsets = [helper.make_opsetid("", 18)]
        onnx.save(
            helper.make_model(graph, opset_imports=opsets, ir_version=9), tmp_path / "model.onnx"
        )
        facts = {"data_hash": data_hash or digest(DATA)}
        Card("frames", list(pulses), {"frame_length": 32}, facts).write(tmp_path)
        return tmp_path

    return write


def champion(params, name):
    with connect(params.tracking.uri) as client:
        return int(client.get_registered_model(name).aliases.get("champion", 0))


def test_promotions_refusals_and_rollbacks(params, model, whatsig):
    half, most, other, best = (
        register(params.tracking, "story", model(**pulses), {})
        for pulses in (
            {"a": [0], "b": [1]},
            {"c": [2], "b": [1], "a": [0]},
            {"a": [0], "b": [], "c": [2], "d": [3]},
            {"a": [0], "b": [1], "c": [2], "d": [3]},
        )
    )
    assert promote(half, params).checks[0].candidate == 0.5
    assert promote(most, params, dry_run=True).passed
    assert champion(params, "story") == 1
    assert promote(most, params).checks[0].candidate == 0.75

    refusal = whatsig("promote", other)
    rows = [line.split() for line in refusal.stdout.splitlines() if "FAILED" in line]
    assert rows == [["family", "b", "100.0", "%", "0.0", "%", "97.0", "%", "FAILED"]]
    assert (refusal.returncode, champion(params, "story")) == (1, 2)
    with connect(params.tracking.uri) as client:
        tags = client.get_model_version("story", "3").tags
        logged = json.loads(
            Path(client.download_artifacts(tags["gate.run"], "decision.json")).read_text()
        )
    assert tags["gate.decision"] == logged["decision"] == "refused"
    assert (logged["champion"], logged["test_data_hash"]) == ("2", digest(DATA))

    assert promote(best, params).passed
    with pytest.raises(WhatsigError, match="champion already"):
        promote("models:/story/latest", params)
    assert [roll_back("story", params) for _ in range(2)] == [("4", "2"), ("2", "1")]
    with pytest.raises(WhatsigError, match="no earlier champion"):
        roll_back("story", params)
    with fetch("models:/story@champion") as bundle:
        assert load_model(bundle).card.labels == ["a", "b"]
        assert sorted(file.name for file in bundle.iterdir()) == ["bundle.json", "model.onnx"]


def test_a_loss_on_the_users_own_frames_refuses_an_equal_model(params, model):
    np.savez("air.npz", x=frames([9, 0, 1, 1]), y=[1, 0, 1, 1], classes=["a", "b"])
    params = params.model_copy(update={"gate": Gate(iq_off_air=["air.npz"])})
    promote(register(params.tracking, "air", model(a=[0], b=[1, 9]), {}), params)
    decision = promote(register(params.tracking, "air", model(a=[0, 9], b=[1]), {}), params)
    failures = [(c.name, c.champion, c.candidate) for c in decision.checks if not c.passed]
    assert failures == [("off-air air.npz", 1, 0.75)]


def test_test_frames_that_the_candidate_may_have_learned_must_be_asked_for(params, model):
    reference = register(params.tracking, "foreign", model("other splits", a=[0], b=[1]), {})
    with pytest.raises(WhatsigError, match="may have learned"):
        promote(reference, params)
    assert promote(reference, params, DATA).passed


def test_a_deferred_run_is_registered_only_when_asked_and_only_once(params, model):
    logged = register(Deferred(uri=params.tracking.uri), "late", model(a=[0], b=[1]), {})
    with pytest.raises(WhatsigError, match="not found"):
        champion(params, "late")
    assert {register_run(params.tracking, logged, {}) for _ in range(2)} == {"models:/late/1"}


def test_a_version_with_nothing_but_the_bundle_still_opens(params, model):
    """That is how whatsig 0.1.0 registered them."""
    bundle = model(a=[0], b=[1])
    with connect(params.tracking.uri) as client:
        run = client.create_run("0").info
        client.log_artifacts(run.run_id, str(bundle), "bundle")
        client.create_registered_model("old")
        client.create_model_version("old", f"{run.artifact_uri}/bundle", run.run_id)
    assert promote("models:/old/1", params).passed


def test_mlflow_predicts_as_the_bundle_does_with_the_code_that_the_version_carries(params, model):
    bundle, x = model(a=[0], b=[1], c=[2]), frames([2, 0, 1])
    program = (
        "import json, sys, mlflow.pyfunc, numpy; model = mlflow.pyfunc.load_model(sys.argv[1]); "
        "answers = model.predict(numpy.array(json.load(sys.stdin))); "
        "print(json.dumps([answers, sys.modules['whatsig'].__file__]))"
    )
    command = [sys.executable, "-c", program, register(params.tracking, "served", bundle, {})]
    answers, code = json.loads(
        subprocess.check_output(command, input=json.dumps(x.tolist()).encode())
    )
    assert [tuple(each.values()) for each in answers] == [
        (each.label, each.confidence) for each in predict(load_model(bundle), x)
    ]
    assert code.endswith("code/whatsig/__init__.py")
