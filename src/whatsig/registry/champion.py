"""The `champion` alias of a registered model, and the record of how it has moved."""

import getpass
import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from whatsig.errors import WhatsigError
from whatsig.params.base import Tracking
from whatsig.registry.client import unless
from whatsig.registry.register import start_run

if TYPE_CHECKING:
    from mlflow import MlflowClient

ALIAS = "champion"
FORMER = "former_champions"
"""A tag of the registered model: the versions that a rollback returns to, the latest last.

A move of the alias is two writes. They are so ordered that a kill between them only leaves the
champion itself at the end of this list, where it is ignored.
"""
ABANDONED_S, POLL_S = 120.0, 0.5


def champion_of(client: "MlflowClient", name: str) -> str | None:
    version = client.get_registered_model(name).aliases.get(ALIAS)
    return None if version is None else str(version)


@contextmanager
def exclusively(client: "MlflowClient", name: str) -> Iterator[None]:
    """Keep other runs, on any machine, from moving a model's alias.

    MLflow has no lock, but only one client can create a registered model of some name.
    """
    lock = f"{name} (being promoted)"
    holder, since = None, time.monotonic()
    while True:
        with unless("RESOURCE_ALREADY_EXISTS"):
            client.create_registered_model(lock)
            break
        with unless("RESOURCE_DOES_NOT_EXIST"):
            if (created := client.get_registered_model(lock).creation_timestamp) != holder:
                holder, since = created, time.monotonic()
            elif time.monotonic() - since > ABANDONED_S:
                client.delete_registered_model(lock)
                continue
        time.sleep(POLL_S)
    try:
        yield
    finally:
        with unless("RESOURCE_DOES_NOT_EXIST"):
            client.delete_registered_model(lock)


def crown(client: "MlflowClient", name: str, version: str, beaten: str | None) -> None:
    """Move the alias from the version that the gate compared with."""
    with exclusively(client, name):
        if champion_of(client, name) != beaten:
            raise WhatsigError(f"{name} got another champion during the comparison; promote again")
        former = _former(client, name) + ([beaten] if beaten else [])
        client.set_registered_model_tag(name, FORMER, json.dumps(former))
        client.set_registered_model_alias(name, ALIAS, version)


def restore(client: "MlflowClient", name: str) -> tuple[str | None, str]:
    """Move the alias back to the last champion that still exists. Say what it left and reached."""
    with exclusively(client, name):
        left, former = champion_of(client, name), _former(client, name)
        while former:
            version = former.pop()
            with unless("RESOURCE_DOES_NOT_EXIST"):
                if version != left:
                    client.set_registered_model_alias(name, ALIAS, version)
                    client.set_registered_model_tag(name, FORMER, json.dumps(former))
                    return left, version
    raise WhatsigError(f"{name} has no earlier champion")


def record(
    client: "MlflowClient",
    tracking: Tracking,
    name: str,
    version: str,
    decision: str,
    facts: Mapping[str, Any],
    evidence: object = (),
    action: Callable[[], None] | None = None,
) -> None:
    """Log a decision as a run of its own, and point the version's tags to it.

    `action` carries the decision out, but only once the store has taken the evidence.
    """
    facts = {"model": name, "version": version, "decision": decision, **facts}
    run = start_run(client, tracking, f"{decision} {name}/{version}", {}, facts)
    client.set_tag(run, "mlflow.user", getpass.getuser())
    client.log_dict(run, {**facts, "checks": evidence}, "decision.json")
    try:
        if action:
            action()
    except WhatsigError:
        client.set_terminated(run, "FAILED")
        raise
    client.set_terminated(run)
    client.set_model_version_tag(name, version, "gate.decision", decision)
    client.set_model_version_tag(name, version, "gate.run", run)


def _former(client: "MlflowClient", name: str) -> list[str]:
    former = list(json.loads(client.get_registered_model(name).tags.get(FORMER, "[]")))
    return former[:-1] if former[-1:] == [champion_of(client, name)] else former
