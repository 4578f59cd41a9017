"""`whatsig predict`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from whatsig.cli.table import printable


@click.command()
@click.argument("model", help="A folder from `learn`, or models:/NAME/VERSION.")
@click.argument("file", type=Path, help="I/Q frames: an .npy, or an .npz with `x`.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object a frame.")
def predict(model: str, file: Path, as_json: bool) -> None:
    """Label I/Q frames, one line each, in their order."""
    from whatsig.identify import frames
    from whatsig.registry.fetch import fetch

    with fetch(model) as folder:
        bundle = frames.load_model(folder)
    array = frames.load_frames(file)
    with frames.reading(file):
        answers = list(frames.predict(bundle, array))
    for number, answer in enumerate(answers):
        line = f"{number}\t{printable(answer.label)}\t{answer.confidence:.2f}"
        print(json.dumps(asdict(answer)) if as_json else line)
