"""Log an evaluated model to MLflow and register it."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from whatsig.bundle import CARD_FILE
from whatsig.params.base import Tracking
from whatsig.registry.client import connect

BUNDLE_PATH = "bundle"


def register(
    tracking: Tracking,
    name: str,
    bundle: Path,
    metrics: Mapping[str, float],
    artifacts: Sequence[Path] = (),
) -> str:
    """Log one run with the bundle, and return the new version's reference, `models:/NAME/N`.

    The bundle's provenance (`data_hash`, `commit`, `params`) becomes the run's parameters and
    the version's tags.
    """
    provenance = json.loads((bundle / CARD_FILE).read_bytes())["provenance"]
    facts = dict(_flatten(provenance))
    with connect(tracking.uri) as client:
        from mlflow.entities import Metric, Param

        known = client.get_experiment_by_name(tracking.experiment)
        experiment = known.experiment_id if known else client.create_experiment(tracking.experiment)
        run = client.create_run(experiment, run_name=name).info
        now = int(1000 * time.time())
        client.log_batch(
            run.run_id,
            metrics=[Metric(key, value, now, 0) for key, value in metrics.items()],
            params=[Param(key, value) for key, value in facts.items()],
        )
        client.log_artifacts(run.run_id, str(bundle), BUNDLE_PATH)
        for artifact in artifacts:
            client.log_artifact(run.run_id, str(artifact))
        client.set_terminated(run.run_id)
        if not client.search_registered_models(f"name = '{name}'"):
            client.create_registered_model(name)
        source = f"{run.artifact_uri}/{BUNDLE_PATH}"
        version = client.create_model_version(name, source, run.run_id, tags=facts)
    return f"models:/{name}/{version.version}"


def _flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", str(value)
