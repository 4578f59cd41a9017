"""The connection to MLflow."""

import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from whatsig.durable import replacing
from whatsig.errors import WhatsigError

if TYPE_CHECKING:
    from mlflow import MlflowClient

SQLITE = "sqlite:///"
DEFAULTS = {
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # With MLflow's own two, a server that hangs takes 20 minutes to give up on.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}
LIBRARIES = {"mlflow", "alembic", "sqlalchemy", "sqlite3", "requests", "boto3", "botocore"}
"""MLflow lets the errors of those that it stands on pass through."""


@contextmanager
def connect(uri: str) -> Iterator["MlflowClient"]:
    """Yield a client with telemetry off. MLflow's errors inside the block become one line."""
    os.environ.update({**DEFAULTS, **os.environ, "MLFLOW_DISABLE_TELEMETRY": "true"})
    from mlflow import MlflowClient

    logging.getLogger("mlflow").setLevel(logging.CRITICAL)  # It logs what it then raises.
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    try:
        if file := sqlite_file(uri):
            _create_store(file)
            # MLflow keeps a store by its URI, whatever the working folder is by then.
            uri = SQLITE + file.absolute().as_posix() + "".join(uri.partition("?")[1:])
        yield MlflowClient(uri, uri)
    except Exception as error:
        if type(error).__module__.partition(".")[0] not in LIBRARIES:
            raise
        message = f"MLflow at {uri}: {_cause(error)}"
        raise WhatsigError(re.sub(r"//[^/\s]*@", "//", message)) from error


def sqlite_file(uri: str) -> Path | None:
    return Path(uri.removeprefix(SQLITE).partition("?")[0]) if uri.startswith(SQLITE) else None


@contextmanager
def unless(code: str) -> Iterator[None]:
    """Pass over one kind of MLflow's errors, such as RESOURCE_ALREADY_EXISTS."""
    from mlflow.exceptions import MlflowException

    try:
        yield
    except MlflowException as error:
        if error.error_code != code:
            raise


def _create_store(file: Path) -> None:
    """MLflow makes its tables in place, and a kill or a second run then ruins them for good."""
    from mlflow import MlflowClient

    if file.exists():
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    with (
        FileLock(f"{file}.lock"),
        tempfile.TemporaryDirectory(prefix="whatsig-", ignore_cleanup_errors=True) as folder,
    ):
        if not file.exists():
            MlflowClient(f"{SQLITE}{(new := Path(folder, 'new.db')).as_posix()}")
            with replacing(file) as unfinished:
                shutil.copyfile(new, unfinished)


def _cause(error: Exception) -> str:
    text = str(error)
    if "timed out" in text:
        return f"no answer in {os.environ['MLFLOW_HTTP_REQUEST_TIMEOUT']} s"
    if re.search(r"too many 5\d\d error|Connection aborted", text):
        return "the request failed; the server, its database or its artifact store may be down"
    if refusal := re.search(r"\[(?:Errno|WinError) -?\d+\] ([\w ]+)", text):
        return refusal[1]
    return text.strip().partition("\n")[0][:400]
