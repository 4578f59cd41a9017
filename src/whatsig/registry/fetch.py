"""Turn what a user calls a model into a bundle on disk."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from whatsig.bundle import CARD_FILE, GRAPH_FILE
from whatsig.errors import WhatsigError

if TYPE_CHECKING:
    from mlflow import MlflowClient

REFERENCE = re.compile(r"models:/(?P<name>[\w.-]+)(?:/(?P<version>\d+|latest)|@(?P<alias>[\w-]+))")
PARAMS_FILE = Path("params.yaml")


@contextmanager
def fetch(model: str) -> Iterator[Path]:
    """Yield the folder of a bundle, given its path or a registry reference.

    A reference is `models:/NAME/VERSION`, `models:/NAME/latest` or `models:/NAME@ALIAS`. Only the
    bundle's two files are downloaded, and they last until the block ends.
    """
    if not model.startswith("models:"):
        path = Path(model)
        if not path.exists():
            raise WhatsigError(f"{model}: no such model bundle")
        yield path.parent if path.name in (CARD_FILE, GRAPH_FILE) else path
        return
    _parse(model)
    uri = registry_uri()
    import tempfile  # Every `identify` imports this module, and its start-up counts.

    from whatsig.registry.client import connect

    with tempfile.TemporaryDirectory(prefix="whatsig-") as folder:
        with connect(uri) as client:
            download(client, *resolve(client, model), Path(folder))
        yield Path(folder)


def registry_uri(configured: str | None = None) -> str:
    """MLFLOW_TRACKING_URI, or else the given URI, or else that of this folder's params.yaml."""
    if not find_spec("mlflow"):
        raise WhatsigError(
            "a registry reference needs MLflow; install whatsig with its `train` extra"
        )
    from whatsig.params.base import Tracking
    from whatsig.params.file import load_params
    from whatsig.registry.client import sqlite_file

    uri = os.environ.get("MLFLOW_TRACKING_URI") or configured
    uri = uri or (load_params(PARAMS_FILE).tracking if PARAMS_FILE.exists() else Tracking()).uri
    if (file := sqlite_file(uri)) and not file.exists():
        raise WhatsigError(
            f"no registry at {uri}; run the pipeline here or set MLFLOW_TRACKING_URI"
        )
    return uri


def resolve(client: "MlflowClient", reference: str) -> tuple[str, str]:
    """Return the name and the version that a reference stands for at this moment."""
    name, version, alias = _parse(reference).groups()
    if alias:
        version = client.get_model_version_by_alias(name, alias).version
    elif version == "latest":
        known = client.get_registered_model(name).latest_versions
        version = max((int(each.version) for each in known), default=1)
    return name, str(int(version))


def download(client: "MlflowClient", name: str, version: str, folder: Path) -> None:
    """Download a version's bundle, and none of the code that stands beside it."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    source = client.get_model_version_download_uri(name, version)
    store = get_artifact_repository(source, client.tracking_uri, client.tracking_uri)
    while hasattr(store, "repo"):  # runs:/ and models:/ only lead to a store.
        store = store.repo
    _guard_login(store.artifact_uri, client.tracking_uri)
    folder.mkdir(exist_ok=True)
    for file in (CARD_FILE, GRAPH_FILE):
        store.download_artifacts(file, str(folder))


def _guard_login(source: str, registry: str) -> None:
    """Whoever registers a version names its source, and MLflow sends its login to any address."""
    from urllib.parse import urlsplit

    from mlflow.utils.credentials import get_default_host_creds

    place, login = urlsplit(source), get_default_host_creds(source)
    elsewhere = place.scheme in ("http", "https") and place.hostname != urlsplit(registry).hostname
    if elsewhere and (login.token or login.password):
        raise WhatsigError(f"the model is at {place.hostname!r}, which would get your MLflow login")


def _parse(reference: str) -> re.Match[str]:
    if not (parts := REFERENCE.fullmatch(reference)):
        raise WhatsigError(
            f"{reference}: write models:/NAME/VERSION, /latest, or models:/NAME@ALIAS"
        )
    return parts
