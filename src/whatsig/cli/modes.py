"""`whatsig modes`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from whatsig.catalog import FAMILIES, MODES
from whatsig.cli.table import print_table


def modes(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line a mode.")] = False,
) -> None:
    """List the modes that whatsig knows."""
    if as_json:
        for mode in MODES.values():
            print(json.dumps({**asdict(mode), "summary": FAMILIES[mode.family].summary}))
        return
    rows = [
        (
            mode.id,
            mode.name,
            mode.family,
            f"{mode.bandwidth_hz:.0f} Hz",
            FAMILIES[mode.family].summary,
        )
        for mode in MODES.values()
    ]
    print_table(("Id", "Name", "Family", "Width", "What it is"), rows, right={"Width"})
