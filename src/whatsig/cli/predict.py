"""`whatsig predict`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from whatsig.cli.table import printable


def predict(
    model: Annotated[str, typer.Argument(help="A folder from `learn`, or models:/NAME/VERSION.")],
    file: Annotated[Path, typer.Argument(help="I/Q frames: an .npy, or an .npz with `x`.")],
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a frame.")] = False,
) -> None:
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
