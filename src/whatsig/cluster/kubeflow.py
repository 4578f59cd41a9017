"""Send the DAG to Kubeflow Pipelines."""

import io
import json
import re
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import kfp
from kfp_server_api import ApiException
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_fixed
from urllib3.exceptions import HTTPError

from whatsig.cluster.dag import compile_dag
from whatsig.cluster.plan import Plan
from whatsig.errors import WhatsigError

TIMEOUT_S, POLL_S = 10, 5
ENDED = ("SUCCEEDED", "FAILED", "CANCELED", "SKIPPED")
CRON_FIELD, CRON_MOST = r"([0-9*?/,-]|[A-Za-z]{3})+", (59, 59, 23, 31, 12, 6)
CRON_WORDS = ("@hourly", "@daily", "@weekly", "@monthly", "@yearly")


class _Client(kfp.Client):  # type: ignore[misc]
    def get_kfp_healthz(self, sleep_duration: int = 0) -> Any:
        """Ask once, and not for ever: the client's own loop hides a refusal behind a timeout."""
        return self._healthz_api.healthz_service_get_healthz(_request_timeout=TIMEOUT_S)

    def get_run(self, run_id: str) -> Any:
        """The client's own waits for ever on a connection that has died."""
        return self._run_api.run_service_get_run(run_id=run_id, _request_timeout=TIMEOUT_S)


class Kubeflow:
    """A connection, whose failures are one line each."""

    def __init__(self, host: str, token: str | None = None) -> None:
        if not re.match(r"https?://", host):
            raise WhatsigError(f"{host}: write the host with http:// or https://")
        if token and not re.fullmatch(r"[!-~]+", token):
            raise WhatsigError("the token has spaces or characters that no token has")
        self.host, self._token = host.rstrip("/"), token
        with self._talking():
            self._client = _Client(self.host, existing_token=token)

    def submit(self, project: Path, plan: Plan) -> str:
        """Start a run, and return its id."""
        with self._job(project, plan) as job:
            return str(self._client.run_pipeline(**job).run_id)

    def schedule(self, project: Path, plan: Plan, cron: str) -> str:
        """Create a recurring run, and return its id. Its runs never overlap."""
        trigger = {"cron_expression": with_seconds(cron), "no_catchup": True}
        with self._job(project, plan) as job:
            return str(self._client.create_recurring_run(**job, **trigger).recurring_run_id)

    def link(self, run: str, recurring: bool = False) -> str:
        return f"{self.host}/#/{'recurringrun' if recurring else 'runs'}/details/{run}"

    def wait(self, run: str) -> None:
        """Return when a run has succeeded, or raise an error if it ends in any other way."""
        patiently = retry(
            retry=retry_if_exception(_may_pass),
            stop=stop_after_attempt(12),
            wait=wait_fixed(POLL_S),
            reraise=True,
        )
        with self._talking():
            while (state := patiently(self._client.get_run)(run)).state not in ENDED:
                time.sleep(POLL_S)
        if state.state != "SUCCEEDED":
            cause = f": {state.error.message}" if state.error else ""
            raise WhatsigError(f"the run ended as {state.state}{cause}")

    @contextmanager
    def _job(self, project: Path, plan: Plan) -> Iterator[dict[str, Any]]:
        with tempfile.TemporaryDirectory(prefix="whatsig-") as folder:
            compile_dag(project, plan, package := Path(folder, "pipeline.yaml"))
            with self._talking():
                name = json.loads(plan.tracking)["experiment"]
                experiment = self._client.create_experiment(name, namespace=plan.cluster.namespace)
                if not experiment.experiment_id:
                    raise WhatsigError(
                        f"{self.host} does not answer as Kubeflow Pipelines; if that is a login "
                        "page, set KFP_TOKEN"
                    )
                yield {
                    "experiment_id": experiment.experiment_id,
                    "job_name": plan.name,
                    "pipeline_package_path": str(package),
                    "service_account": plan.cluster.service_account,
                }

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
                yield
        except HTTPError as error:
            cause = str(getattr(error, "reason", error)).rpartition(": ")[2]
            raise WhatsigError(f"cannot reach Kubeflow at {self.host}: {cause}") from error
        except ApiException as error:
            cause = error.reason
            with suppress(ValueError, TypeError, KeyError):
                cause = json.loads(error.body)["message"]
            what = f"answered {error.status}"
            if error.status in (401, 403):
                what = "refused the token" if self._token else "wants a token in KFP_TOKEN"
            raise WhatsigError(f"{self.host} {what}: {' '.join(str(cause).split())}") from error


def _may_pass(error: BaseException) -> bool:
    """While Kubeflow restarts, its gateway answers for it."""
    gateway = isinstance(error, ApiException) and error.status in (502, 503, 504)
    return gateway or isinstance(error, HTTPError)


def with_seconds(cron: str) -> str:
    """KFP's schedules start with seconds: it would read the usual five fields 60 times too fast."""
    if cron in CRON_WORDS:
        return cron
    fields = ["0"] * (len(cron.split()) == 5) + cron.split()
    if len(fields) != len(CRON_MOST) or not all(
        re.fullmatch(CRON_FIELD, field) and all(int(n) <= most for n in re.findall(r"\d+", field))
        for field, most in zip(fields, CRON_MOST, strict=True)
    ):
        raise WhatsigError(f"--cron {cron!r}: write five fields, such as '0 2 * * *'")
    return " ".join(fields)
