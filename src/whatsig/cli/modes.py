"""`whatsig modes`."""

import json
from dataclasses import asdict

import click

from whatsig.catalog import MODES
from whatsig.cli.table import print_table


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line a mode.")
def modes(as_json: bool) -> None:
    """List the modes that whatsig knows."""
    if as_json:
        for mode in MODES.values():
            print(json.dumps(asdict(mode)))
        return
    rows = [
        (
            mode.id,
            mode.name,
            mode.family,
            f"{'~' * mode.variable_width}{mode.bandwidth_hz:.0f} Hz",
            f"{mode.baud:.4g}" if mode.baud else "",
            mode.decoder,
            mode.summary,
        )
        for mode in MODES.values()
    ]
    headers = ("Id", "Name", "Family", "Width", "Baud", "Decoder", "What it is")
    print_table(headers, rows, right={"Width", "Baud"})
