import json
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
import yaml
from dvc.repo import Repo

from whatsig.cluster.dag import compile_dag
from whatsig.cluster.plan import make_plan
from whatsig.errors import WhatsigError
from whatsig.params.file import Params, load_params
from whatsig.stages.runner import STAGES


def settings(**changes):
    return Params.model_validate(load_params(Path("params.yaml")).model_dump() | changes)


class Dag:
    """A compiled pipeline, as read back from its file."""

    def __init__(self, params=None, **options):
        compile_dag(Path(), make_plan(Path(), params or settings(), **options), Path("dag.yaml"))
        self.text = Path("dag.yaml").read_text()
        self.spec, platform = yaml.load_all(self.text, yaml.CSafeLoader)
        self.tasks = self.spec["root"]["dag"]["tasks"]
        self._pods = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]

    def container(self, task):
        return self.spec["deploymentSpec"]["executors"][f"exec-{task}"]["container"]

    def pod(self, task):
        return self._pods[f"exec-{task}"]

    def argument(self, task, name):
        return self.tasks[task]["inputs"]["parameters"][name]["runtimeValue"]["constant"]

    def sources(self, task):
        """The tasks whose artifacts a task takes, looking through those that only gather."""
        inputs = self.tasks[task]["inputs"].get("artifacts", {})
        direct = [inputs[name]["taskOutputArtifact"]["producerTask"] for name in sorted(inputs)]
        return [
            found
            for each in direct
            for found in (self.sources(each) if stage_of(each) == "gather" else [each])
        ]


def stage_of(task):
    return re.sub(r"-\d+$", "", task)


@pytest.mark.parametrize("profile", ["smoke", "quick"])
def test_its_graph_and_its_parameters_are_those_of_dvc_yaml(project, profile):
    with Repo(str(Path(__file__).parents[2])) as repo:
        edges = {(later.name, earlier.name) for later, earlier in repo.index.graph.edges}
        stages = {stage.name for stage in repo.index.stages}
    dag = Dag(profile=profile)
    tasks = [task for task in dag.tasks if stage_of(task) not in ("gather", "register")]
    assert {stage_of(task) for task in tasks} == stages
    assert {(stage_of(a), stage_of(b)) for a in tasks for b in dag.sources(a)} == edges
    assert sorted(dag.sources("register")) == ["iq-evaluate", "modes-evaluate"]
    for task in tasks:
        track, stage = stage_of(task).split("-")
        assert f"/team/{stage}@sha256:" in dag.container(task)["image"]
        section = getattr(getattr(settings().select(profile), track), stage)
        given = STAGES[f"{track}.{stage}"].model_validate_json(dag.argument(task, "params"))
        branching = {key: getattr(section, key, None) for key in ("models", "methods", "seeds")}
        assert given.model_copy(update={k: v for k, v in branching.items() if v}) == section


def test_every_model_and_seed_has_a_branch_and_all_reach_evaluate_in_order(project):
    smoke, models = settings().model_dump()["smoke"], [f"model-{n}" for n in range(7, 0, -1)]
    smoke["modes"]["spectrogram"]["models"] = {name: {"network": "resnet18"} for name in models}
    smoke["iq"]["pretrain"] |= {"methods": ["flacl", "awn"], "seeds": [3, 1]}
    dag = Dag(settings(smoke=smoke))
    branches = [task for task in dag.sources("modes-evaluate") if "spectrogram" in task]
    given = [list(json.loads(dag.argument(task, "params"))["models"]) for task in branches]
    assert given == [[name] for name in models]
    finetunes = [task for task in dag.sources("iq-evaluate") if "finetune" in task]
    runs = [json.loads(dag.argument(dag.sources(task)[0], "params")) for task in finetunes]
    assert [(*run["seeds"], *run["methods"]) for run in runs] == [
        (seed, method) for seed in (3, 1) for method in ("flacl", "awn")
    ]


def test_resources_retries_secrets_and_artifacts(project):
    wanted = {"pretrain": {"cpus": 8, "memory": "32Gi", "gpus": 4}}
    dag = Dag(settings(cluster={"resources": wanted, "retries": 5, "pull_secrets": ["pull"]}))
    resources = dag.container("iq-pretrain")["resources"]
    assert (resources["resourceCpuRequest"], resources["resourceMemoryLimit"]) == ("8", "32Gi")
    assert resources["accelerator"]["resourceType"] == "nvidia.com/gpu"
    assert resources["accelerator"]["resourceCount"] == "4"
    assert (dag.argument("iq-pretrain", "ranks"), dag.argument("iq-finetune", "ranks")) == (4, 1)
    assert "accelerator" not in dag.container("iq-finetune")["resources"]
    assert dag.pod("iq-pretrain")["pvcMount"][0]["constant"] == "whatsig-work"
    assert dag.pod("iq-pretrain")["fieldPathAsEnv"][0]["name"] == "WHATSIG_RUN"
    for name, task in dag.tasks.items():
        assert task["retryPolicy"]["maxRetryCount"] == 5
        assert dag.pod(name)["imagePullSecret"][0]["secretName"] == "pull"
        assert dag.pod(name)["podMetadata"]["labels"] == {"app.kubernetes.io/name": "whatsig-task"}
        assert ("secretAsEnv" in dag.pod(name)) == name.endswith(("evaluate", "register"))
    outputs = dag.spec["components"]["comp-iq-evaluate"]["outputDefinitions"]["artifacts"]
    kinds = {each["artifactType"]["schemaTitle"] for each in outputs.values()}
    assert {"system.Metrics", "system.HTML"} <= kinds


def test_only_an_image_that_is_named_by_its_digest_is_cached(project):
    records = json.loads(Path("images.json").read_text())
    records["pretrain"]["pushed"] = None
    Path("images.json").write_text(json.dumps(records))
    dag = Dag()
    uncached = {name for name, task in dag.tasks.items() if not task["cachingOptions"]}
    assert uncached == {"iq-pretrain", "register"}
    assert not any(task["cachingOptions"] for task in Dag(cache=False).tasks.values())


def test_images_of_other_code_are_refused(project):
    Path("images.json").write_text(json.dumps({"ingest": {"id": "sha256:0", "code_hash": "old"}}))
    with pytest.raises(WhatsigError, match="ingest has other code"):
        Dag()


@pytest.mark.parametrize(("policy", "said"), [(False, []), (True, ["network-policy"])])
def test_fldigi_counts_on_a_network_policy_only_when_told_to(project, policy, said):
    env = Dag(settings(cluster={"network_policy": policy})).container("modes-ingest")["env"]
    assert [each["value"] for each in env if each["name"] == "WHATSIG_ISOLATED_BY"] == said


@pytest.mark.parametrize(
    ("uri", "setting", "in_pods"),
    [
        ("sqlite:///mlflow.db", None, "http://whatsig-mlflow:5000"),
        ("http://127.0.0.1:5000", None, "http://whatsig-mlflow:5000"),
        ("https://mlflow.example", None, "https://mlflow.example"),
        ("https://mlflow.example", "http://inside:80", "http://inside:80"),
    ],
)
def test_pods_get_an_mlflow_that_they_can_reach(project, uri, setting, in_pods):
    plan = make_plan(project, settings(tracking={"uri": uri}, cluster={"tracking_uri": setting}))
    assert json.loads(plan.tracking)["uri"] == in_pods


def test_a_password_never_enters_the_dag_and_a_users_file_is_never_replaced(project):
    with pytest.raises(WhatsigError, match="holds a login"):
        Dag(settings(tracking={"uri": "https://me:hunter2@mlflow.example"}))
    with pytest.raises(WhatsigError, match="not a compiled pipeline"):
        compile_dag(project, make_plan(project, settings()), Path("params.yaml"))


def test_users_data_is_pinned_by_hash_and_never_left_out_silently(project):
    recording = Path("data/off-air/cw/a.wav")
    recording.parent.mkdir()
    recording.write_bytes(b"first")
    with pytest.raises(WhatsigError, match=r"a\.wav: tasks get data from DVC"):
        Dag()
    with Repo() as repo:
        (added,) = repo.add(str(recording.parent))
        with pytest.raises(WhatsigError, match="default DVC remote"):
            Dag()
        with repo.config.edit() as config:
            store = {"endpointurl": "http://127.0.0.1:8333", "secret_access_key": "hunter2"}
            config["remote"]["storage"] = {"url": "s3://bucket/dvc", **store}
            config["core"]["remote"] = "storage"
    author = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
    subprocess.run(["git", "add", "--all"], check=True)
    subprocess.run(["git", *author, "commit", "--message=Data"], check=True)
    dag = Dag()
    pinned = json.loads(dag.argument("fetch", "pinned"))
    assert [out["md5"] for out in pinned["outs"]] == [added.outs[0].hash_info.value]
    assert pinned["remote"]["endpointurl"] == "http://whatsig-s3:8333"
    assert "fetch" in dag.sources("modes-evaluate")
    assert "hunter2" not in dag.text
    assert Counter(map(stage_of, Dag(tracks=["iq"]).tasks))["fetch"] == 0

    recording.write_bytes(b"second")
    with pytest.raises(WhatsigError, match="changed since DVC stored it"):
        Dag()
    assert json.loads(Dag(rev="HEAD").argument("fetch", "pinned")) == pinned
    with pytest.raises(WhatsigError, match="nonesuch"):
        Dag(rev="nonesuch")
    with pytest.raises(WhatsigError, match="no output of iq-ingest"):
        Dag(rev="HEAD", start_from=["iq-ingest"])


def test_a_run_does_not_start_from_another_profiles_data(project):
    out = {"path": "out/smoke/iq/ingest", "hash": "md5", "md5": f"{'0' * 32}.dir"}
    stage = {"cmd": f"whatsig stage iq.ingest --out {out['path']}", "outs": [out]}
    Path("dvc.lock").write_text(json.dumps({"schema": "2.0", "stages": {"iq-ingest": stage}}))
    with Repo() as repo, repo.config.edit() as config:
        config["remote"]["storage"] = {"url": "s3://bucket/dvc"}
        config["core"]["remote"] = "storage"
    assert make_plan(project, settings(), start_from=["iq-ingest"], profile="smoke").data
    with pytest.raises(WhatsigError, match="not of the profile full"):
        make_plan(project, settings(), start_from=["iq-ingest"], profile="full")
