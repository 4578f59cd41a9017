"""Run the DAG in the real containers, on this machine."""

import json
import os
import re
import sys
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any
from unittest.mock import patch

import docker
from kfp import local

from whatsig.cluster import task
from whatsig.cluster.dag import build_dag
from whatsig.cluster.engine import engine, finished
from whatsig.cluster.plan import Plan
from whatsig.cluster.secrets import KEYS
from whatsig.errors import WhatsigError
from whatsig.params.cluster import TRAINING
from whatsig.sources.fldigi.transmit import ISOLATION

ROOT = "out/.containers"
IMAGE_USER = 10001
THREADS = ("OMP_NUM_THREADS", "LOKY_MAX_CPU_COUNT")
ARITHMETIC = ("OMP_", "OPENBLAS_", "MKL_", "ONEDNN_", "DNNL_", "ATEN_", "NPY_")
"""Variables that choose threads and kernels. Others round differently, and so train differently."""
PASSED_ON = (
    *ARITHMETIC,
    *THREADS,
    "AWS_EC2_METADATA_DISABLED",
    "HF_ENDPOINT",
    "HF_HUB_DISABLE_XET",
    "MLFLOW_HTTP_REQUEST_",
)


def run_local(project: Path, plan: Plan) -> dict[str, list[str]]:
    """Run the DAG, task after task. Return the registered `models` and the `results` folders."""
    root = (project / ROOT).resolve()
    (root / "volume").mkdir(parents=True, exist_ok=True)
    with engine() as client:
        user = _user(client, root)

        def run(image: str, command: list[str], volumes: dict[str, Any], **given: Any) -> int:
            asked = given.get("environment", {})
            environment = {key: value for key, value in asked.items() if key not in THREADS}
            environment |= {"HOME": "/tmp", "USER": "whatsig"}  # for an id that the image lacks
            offline = ISOLATION in asked
            passed = PASSED_ON if offline else (*PASSED_ON, *KEYS)
            environment |= {key: os.environ[key] for key in os.environ if key.startswith(passed)}
            if task.VOLUME in asked:
                environment[task.VOLUME] = str(root / "volume")
            gpus = sum(
                resources.gpus
                for name, resources in plan.cluster.resources.items()
                if name in TRAINING and plan.images[name] == image
            )
            request = docker.types.DeviceRequest(count=gpus, capabilities=[["gpu"]])
            with finished(
                client,
                image,
                command,
                volumes=volumes,
                environment=environment,
                user=user,
                network_mode="none" if offline else "host",
                shm_size="2g",
                device_requests=[request] if gpus else None,
            ) as (_, status):
                return status

        local.init(local.DockerRunner(), str(root), enable_caching=True)
        # KFP's own function has a container remove itself, and then takes it to have succeeded.
        with (
            patch("kfp.local.docker_task_handler.run_docker_container", run),
            warnings.catch_warnings(action="ignore"),
            redirect_stdout(sys.stderr),
        ):
            try:
                return dict(json.loads(build_dag(project, plan)().output))
            except RuntimeError as error:
                plain = re.sub(r"\x1b\[\d+m", "", str(error))
                if not (failed := re.search(r"Inner task failed: '(.+?)'", plain)):
                    raise
                raise WhatsigError(f"the task {failed[1]} failed; its log is above") from error


def _user(client: docker.DockerClient, root: Path) -> str:
    """Choose who runs the containers, so that they can write `root` and its owner can clear it."""
    if os.name == "nt":
        raise WhatsigError("--local shares a folder by its path, so on Windows run it in WSL")
    if "name=rootless" in client.info().get("SecurityOptions", ()):
        return "0:0"  # There, this is the user who started the engine.
    if os.getuid():
        return f"{os.getuid()}:{os.getgid()}"
    for folder in (root, root / "volume"):
        os.chown(folder, IMAGE_USER, IMAGE_USER)
    return f"{IMAGE_USER}:{IMAGE_USER}"
