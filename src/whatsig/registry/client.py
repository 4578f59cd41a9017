"""The connection to MLflow."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from whatsig.errors import WhatsigError

if TYPE_CHECKING:
    from mlflow import MlflowClient


@contextmanager
def connect(uri: str) -> Iterator["MlflowClient"]:
    """Yield a client with telemetry off. MLflow's errors inside the block become one line."""
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException

    logging.getLogger("mlflow").setLevel(logging.WARNING)
    try:
        yield MlflowClient(uri, uri)
    except MlflowException as error:
        raise WhatsigError(f"MLflow: {error.message.splitlines()[0]}") from error
