"""`whatsig modes`."""

import json
from dataclasses import asdict

import click

from whatsig.catalog import MODES, Mode
from whatsig.cli.table import print_table, printable


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line a mode.")
@click.option("--model", help="List the modes of this model, with those that it was taught.")
def modes(as_json: bool, model: str | None) -> None:
    """List the modes that whatsig knows."""
    known = _modes_of(model) if model else list(MODES.values())
    if as_json:
        for mode in known:
            print(json.dumps(asdict(mode)))
        return
    rows = [
        (
            *map(printable, (mode.id, mode.name, mode.family)),
            f"{'~' * mode.variable_width}{mode.bandwidth_hz:.0f} Hz",
            f"{mode.baud:.4g}" if mode.baud else "",
            mode.decoder,
            mode.summary,
        )
        for mode in known
    ]
    headers = ("Id", "Name", "Family", "Width", "Baud", "Decoder", "What it is")
    print_table(headers, rows, right={"Width", "Baud"})


def _modes_of(model: str) -> list[Mode]:
    from whatsig.cli.options import load_classifier

    classifier = load_classifier(model)
    known = MODES | {each.label: each.mode for each in classifier.taught}
    return [known[label] for label in classifier.labels if label in known]
