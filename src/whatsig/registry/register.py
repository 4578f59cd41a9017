"""Log an evaluated model to MLflow and register it."""

import json
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whatsig.bundle import CARD_FILE
from whatsig.params.base import Tracking
from whatsig.registry.client import connect, unless
from whatsig.registry.serving import write_servable

if TYPE_CHECKING:
    from mlflow import MlflowClient

BUNDLE_PATH = "bundle"


class Deferred(Tracking):
    """Runs are logged, but nothing is registered until `register_run` is called."""


def register(
    tracking: Tracking,
    name: str,
    bundle: Path,
    metrics: Mapping[str, float],
    artifacts: Sequence[Path] = (),
) -> str:
    """Log one run with the bundle, and return the new version's reference, `models:/NAME/N`.

    The bundle's provenance (`data_hash`, `commit`, `params`) becomes the run's parameters and
    the version's tags. With `Deferred` tracking the reference is `runs:/ID/bundle`.
    """
    provenance = json.loads((bundle / CARD_FILE).read_bytes())["provenance"]
    with connect(tracking.uri) as client, tempfile.TemporaryDirectory() as folder:
        run = start_run(client, tracking, name, metrics, provenance)
        write_servable(bundle, Path(folder))
        client.log_artifacts(run, folder, BUNDLE_PATH)
        for artifact in artifacts:
            client.log_artifact(run, str(artifact))
        client.set_terminated(run)
    logged = f"runs:/{run}/{BUNDLE_PATH}"
    return logged if isinstance(tracking, Deferred) else register_run(tracking, logged, {})


def register_run(tracking: Tracking, logged: str, tags: Mapping[str, str]) -> str:
    """Register `runs:/ID/bundle` under the run's name, unless it is already, and say as what."""
    with connect(tracking.uri) as client:
        run = client.get_run(logged.split("/")[1])
        name, source = run.info.run_name, f"{run.info.artifact_uri}/{BUNDLE_PATH}"
        facts = {**run.data.params, **tags}
        with unless("RESOURCE_ALREADY_EXISTS"):
            client.create_registered_model(name)
        versions = client.search_model_versions(f"run_id = '{run.info.run_id}'") or [
            client.create_model_version(name, source, run.info.run_id, facts)
        ]
    return f"models:/{versions[0].name}/{versions[0].version}"


def start_run(
    client: "MlflowClient",
    tracking: Tracking,
    name: str,
    metrics: Mapping[str, float],
    facts: Mapping[str, Any],
) -> str:
    """Create a run with metrics and a tree of parameters, and return its id."""
    from mlflow.entities import Metric, Param

    if not client.get_experiment_by_name(tracking.experiment):
        with unless("RESOURCE_ALREADY_EXISTS"):
            client.create_experiment(tracking.experiment)
    experiment = client.get_experiment_by_name(tracking.experiment).experiment_id
    run: str = client.create_run(experiment, run_name=name).info.run_id
    now = int(1000 * time.time())
    client.log_batch(
        run,
        metrics=[Metric(key, value, now, 0) for key, value in metrics.items()],
        params=[Param(key, value) for key, value in _flatten(facts)],
    )
    return run


def _flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", str(value)
