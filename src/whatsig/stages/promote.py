"""Promote a registered model to champion through the gate, or roll a promotion back."""

import tempfile
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from whatsig.bundle import Bundle, Card
from whatsig.errors import WhatsigError
from whatsig.params.file import Params
from whatsig.registry.champion import champion_of, crown, record, restore
from whatsig.registry.client import connect
from whatsig.registry.fetch import download, registry_uri, resolve
from whatsig.registry.gate import Check, compare
from whatsig.stages.output import digest
from whatsig.stages.rescore import open_test


@dataclass(frozen=True)
class Decision:
    name: str
    candidate: str
    champion: str | None
    """The version that it was compared with."""
    data: Path
    checks: list[Check]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)


def promote(
    reference: str, params: Params, data: Path | None = None, dry_run: bool = False
) -> Decision:
    """Score a registered version and the champion, and move the alias if the gate is met.

    `data` is labelled test data; by default the output of the chosen profile's augment stage.
    """
    uri = registry_uri(params.tracking.uri)
    with connect(uri) as client, tempfile.TemporaryDirectory(prefix="whatsig-") as folder:
        name, candidate = resolve(client, reference)
        if (champion := champion_of(client, name)) == candidate:
            raise WhatsigError(f"{name}/{candidate} is the champion already")
        bundles = [Path(folder, version) for version in (candidate, champion) if version]
        for bundle in bundles:
            download(client, name, bundle.name, bundle)
        cards = [Bundle(bundle).card for bundle in bundles]
        if len({card.kind == "frames" for card in cards}) > 1:
            raise WhatsigError(f"{name}: of its two versions, one takes audio and one I/Q frames")
        data = data or _own_data(cards[0], params)
        test = open_test(cards[0], data, params)
        new, *old = (test.score(bundle) for bundle in bundles)
        checks = compare(params.gate, test.tested, new, old[0] if old else None)
        decision = Decision(name, candidate, champion, data, checks)
        if dry_run:
            return decision
        gate = params.gate.model_dump(mode="json")
        facts = {"champion": champion, "test_data_hash": test.digest, "gate": gate}
        outcome = "promoted" if decision.passed else "refused"
        evidence = [{**asdict(check), "passed": check.passed} for check in checks]
        move = partial(crown, client, name, candidate, champion) if decision.passed else None
        record(client, params.tracking, name, candidate, outcome, facts, evidence, move)
    return decision


def roll_back(name: str, params: Params) -> tuple[str | None, str]:
    """Return the alias to the champion before this one. Say which version it left and reached."""
    with connect(uri := registry_uri(params.tracking.uri)) as client:
        left, reached = restore(client, name)
    try:
        with connect(uri) as client:
            if left:
                record(client, params.tracking, name, left, "withdrawn", {"champion": reached})
            record(client, params.tracking, name, reached, "restored", {"champion": left})
    except (WhatsigError, OSError) as error:  # Trying again would go back one more.
        raise WhatsigError(f"rolled back to version {reached}, but not logged: {error}") from error
    return left, reached


def _own_data(candidate: Card, params: Params) -> Path:
    track = "iq" if candidate.kind == "frames" else "modes"
    data = Path("out", params.profile, track, "augment")
    if not data.is_dir():
        raise WhatsigError(
            "give --data, labelled recordings that the model did not learn from; "
            f"or, in a project, `dvc pull` or `dvc repro {track}-augment`"
        )
    # Test prose is never training prose, but one split's test frames are another's training frames.
    if track == "iq" and candidate.provenance.get("data_hash") != digest(data):
        raise WhatsigError(
            f"the candidate comes from other splits than {data}, and may have learned its test "
            "frames; name test data with --data"
        )
    return data
