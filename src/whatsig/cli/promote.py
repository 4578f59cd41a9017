"""`whatsig promote`."""

import sys
from pathlib import Path

import click
from click.core import ParameterSource

from whatsig.cli.stage import params_option, read_params
from whatsig.cli.table import print_table, printable
from whatsig.errors import WhatsigError

HEADERS = ("Check", "Champion", "Candidate", "Needed", "Result")


@click.command()
@click.argument("model", help="models:/NAME/VERSION; NAME alone means its latest version.")
@click.option(
    "--data",
    type=Path,
    help="Labelled test data that neither model learned from: anything that `learn` takes, or an "
    "augment stage's output. The profile's by default.",
)
@click.option("--dry-run", is_flag=True, help="Only compare.")
@click.option("--rollback", is_flag=True, help="Return NAME to its previous champion.")
@params_option
def promote(model: str, data: Path | None, dry_run: bool, rollback: bool, params: Path) -> None:
    """Make a registered model the champion, if it meets the gate. A refusal exits with 1."""
    from whatsig.params.file import Params
    from whatsig.stages import promote as promotion

    named = (
        click.get_current_context().get_parameter_source("params") is not ParameterSource.DEFAULT
    )
    settings = read_params(params) if named or params.exists() else Params(profile="")
    name = model.removeprefix("models:/").removesuffix("@champion")
    if rollback:
        if "/" in name or dry_run:
            raise WhatsigError("--rollback takes just the name of a registered model")
        left, reached = promotion.roll_back(name, settings)
        print(f"Rolled back: models:/{name}@champion is version {reached}, and was {left}.")
        return
    reference = f"models:/{name}" + ("" if {"/", "@"} & set(name) else "/latest")
    decision = promotion.promote(reference, settings, data, dry_run)
    rival = f"the champion, version {decision.champion}" if decision.champion else "no champion"
    print(f"{decision.name} version {decision.candidate} against {rival}, on {decision.data}")
    rows = [
        (
            printable(check.name),
            *map(_percent, (check.champion, check.candidate, check.least)),
            "ok" if check.passed else "FAILED",
        )
        for check in decision.checks
    ]
    print_table(HEADERS, rows, right=HEADERS[1:-1])
    if not decision.passed:
        print("Refused: the champion is unchanged.")
        sys.exit(1)
    alias = f"models:/{decision.name}@champion is version {decision.candidate}"
    print("It meets the gate; nothing was changed." if dry_run else f"Promoted: {alias}.")


def _percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f} %"
