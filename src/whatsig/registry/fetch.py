"""Turn what a user calls a model into a bundle on disk."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from whatsig.bundle import CARD_FILE, GRAPH_FILE
from whatsig.errors import WhatsigError
from whatsig.registry.client import connect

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
    if not (parts := REFERENCE.fullmatch(model)):
        raise WhatsigError(f"{model}: write models:/NAME/VERSION, /latest, or models:/NAME@ALIAS")
    with tempfile.TemporaryDirectory(prefix="whatsig-") as folder:
        _download(_registry_uri(), parts["name"], parts["version"], parts["alias"], Path(folder))
        yield Path(folder)


def _registry_uri() -> str:
    """MLFLOW_TRACKING_URI, or else `tracking.uri` of the params.yaml in the working folder."""
    if not find_spec("mlflow"):
        raise WhatsigError(
            "a registry reference needs MLflow; install whatsig with its `train` extra"
        )
    from whatsig.params.base import Tracking
    from whatsig.params.file import load_params

    tracking = load_params(PARAMS_FILE).tracking if PARAMS_FILE.exists() else Tracking()
    uri = os.environ.get("MLFLOW_TRACKING_URI", tracking.uri)
    if uri.startswith("sqlite:///") and not Path(uri.removeprefix("sqlite:///")).exists():
        raise WhatsigError(
            f"no registry at {uri}; run the pipeline here or set MLFLOW_TRACKING_URI"
        )
    return uri


def _download(uri: str, name: str, version: str | None, alias: str | None, folder: Path) -> None:
    with connect(uri) as client:
        from mlflow.artifacts import download_artifacts

        if alias:
            version = client.get_model_version_by_alias(name, alias).version
        elif version == "latest":
            known = client.get_registered_model(name).latest_versions
            version = str(max((int(each.version) for each in known), default=1))
        source = client.get_model_version_download_uri(name, version)
        for file in (CARD_FILE, GRAPH_FILE):
            download_artifacts(f"{source}/{file}", dst_path=str(folder), tracking_uri=uri)
