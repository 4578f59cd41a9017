"""The DAG of both tracks: dvc.yaml's, with a branch for each model and seed.

`whatsig submit` calls `build`. The loops run as it compiles, so every branch is cached on its own.
"""

import json
from itertools import product
from typing import Any

from kfp import dsl, kubernetes

from components import stages
from whatsig.cluster.plan import IQ_FILES, OFF_AIR, Plan
from whatsig.cluster.secrets import VARIABLES
from whatsig.cluster.task import RUN, VOLUME
from whatsig.params.base import Section
from whatsig.params.cluster import TRAINING, Image, Resources
from whatsig.sources.fldigi.transmit import ISOLATION

MOUNT = "/work"


def build(plan: Plan) -> Any:
    def pipeline() -> str:
        results = {track: TRACKS[track](plan) for track in plan.tracks}
        last = stages.register(tracking=plan.tracking, tags=json.dumps(plan.tags), **results)
        return with_secrets(plan, place(plan, last, "evaluate")).set_caching_options(False).output

    return dsl.pipeline(pipeline, name=plan.name, description="Trains and registers classifiers.")


def modes(plan: Plan) -> Any:
    params = plan.profile.modes
    if not (corpus := fetched(plan, "modes-ingest")):
        ingest = place(plan, stages.modes_ingest(params=as_json(params.ingest)), "ingest")
        corpus = with_volume(plan, ingest).output
        if plan.isolation:
            ingest.set_env_variable(ISOLATION, plan.isolation)
    augment = stages.modes_augment(params=as_json(params.augment), corpus=corpus)
    sets = place(plan, augment, "augment").output
    models = []
    for name, model in params.spectrogram.models.items():
        task = stages.modes_spectrogram(
            params=as_json(params.spectrogram, models={name: model}),
            ranks=resources(plan, "spectrogram").ranks,
            corpus=corpus,
            sets=sets,
        )
        models.append(place(plan, task, "spectrogram", name).output)
    evaluate = stages.modes_evaluate(
        params=as_json(params.evaluate),
        tracking=plan.tracking,
        sets=sets,
        models=gathered(plan, params.spectrogram, models),
        **optional(off_air=fetched(plan, OFF_AIR)),
    )
    return with_secrets(plan, place(plan, evaluate, "evaluate")).outputs["results"]


def iq(plan: Plan) -> Any:
    params = plan.profile.iq
    if not (frames := fetched(plan, "iq-ingest")):
        files = optional(files=fetched(plan, IQ_FILES))
        ingest = stages.iq_ingest(params=as_json(params.ingest), **files)
        frames = place(plan, ingest, "ingest").output
    augment = stages.iq_augment(params=as_json(params.augment), frames=frames)
    splits = place(plan, augment, "augment").output
    models = []
    for seed, method in dict.fromkeys(product(params.pretrain.seeds, params.pretrain.methods)):
        name = f"{method}-seed{seed}"
        pretrain = stages.iq_pretrain(
            params=as_json(params.pretrain, methods=(method,), seeds=(seed,)),
            ranks=resources(plan, "pretrain").ranks,
            splits=splits,
        )
        finetune = stages.iq_finetune(
            params=as_json(params.finetune),
            ranks=resources(plan, "finetune").ranks,
            splits=splits,
            encoders=place(plan, pretrain, "pretrain", name).output,
        )
        models.append(place(plan, finetune, "finetune", name).output)
    evaluate = stages.iq_evaluate(
        params=as_json(params.evaluate),
        tracking=plan.tracking,
        splits=splits,
        models=gathered(plan, params.finetune, models),
    )
    return with_secrets(plan, place(plan, evaluate, "evaluate")).outputs["results"]


TRACKS = {"modes": modes, "iq": iq}


def fetched(plan: Plan, name: str) -> Any:
    """Return the plan's DVC data of that name, or None if it has none."""
    if name not in plan.data:
        return None
    task = place(plan, stages.fetch(pinned=plan.data[name].model_dump_json()), "ingest", name)
    return with_secrets(plan, task).output


def gathered(plan: Plan, params: Section, models: list[Any]) -> Any:
    """Join the branches, a few at a time."""
    while len(models) > 1:
        size = len(stages.GATHERED)
        groups = [models[start : start + size] for start in range(0, len(models), size)]
        slots = [dict(zip(stages.GATHERED, group, strict=False)) for group in groups]
        tasks = [stages.gather(params=as_json(params), **each) for each in slots]
        models = [place(plan, task, "augment").output for task in tasks]
    return models[0]


def place(plan: Plan, task: Any, image: Image, branch: str | None = None) -> Any:
    """Give a task its image, resources, retries and caching."""
    wanted, cluster = resources(plan, image), plan.cluster
    task.set_container_image(plan.images[image])
    task.set_caching_options(plan.cache and image not in plan.unpinned)
    task.set_retry(cluster.retries, backoff_duration="10s")
    task.set_cpu_request(str(wanted.cpus))
    task.set_memory_request(wanted.memory).set_memory_limit(wanted.memory)
    # Libraries count the node's cores, and not the pod's.
    for variable in ("OMP_NUM_THREADS", "LOKY_MAX_CPU_COUNT"):
        task.set_env_variable(variable, str(max(1, wanted.cpus // wanted.ranks)))
    kubernetes.add_pod_label(task, "app.kubernetes.io/name", "whatsig-task")
    if branch:
        task.set_display_name(f"{task.component_spec.name} {branch}")
    if cluster.pull_secrets:
        kubernetes.set_image_pull_secrets(task, cluster.pull_secrets)
    if image in TRAINING:
        with_volume(plan, task)
        kubernetes.empty_dir_mount(task, "shm", "/dev/shm", medium="Memory")
    if wanted.gpus:
        task.set_accelerator_type(cluster.gpu_type).set_accelerator_limit(wanted.gpus)
        kubernetes.add_toleration(task, cluster.gpu_type, "Exists", effect="NoSchedule")
    return task


def with_volume(plan: Plan, task: Any) -> Any:
    if plan.cluster.volume:
        kubernetes.mount_pvc(task, plan.cluster.volume, MOUNT).set_env_variable(VOLUME, MOUNT)
        kubernetes.use_field_path_as_env(task, RUN, "metadata.labels['pipeline/runid']")
    return task


def with_secrets(plan: Plan, task: Any) -> Any:
    return kubernetes.use_secret_as_env(task, plan.cluster.secret, VARIABLES, optional=True)


def resources(plan: Plan, image: Image) -> Resources:
    return plan.cluster.resources.get(image, Resources())


def as_json(params: Section, **changes: Any) -> str:
    return params.model_copy(update=changes).model_dump_json()


def optional(**inputs: Any) -> dict[str, Any]:
    return {name: value for name, value in inputs.items() if value}
