"""`whatsig stage` and `whatsig check`."""

from pathlib import Path
from typing import Annotated

import typer

ParamsFile = Annotated[Path, typer.Option(help="The parameters.")]


def stage(
    name: Annotated[str, typer.Argument(help="TRACK.STAGE, such as modes.ingest.")],
    inputs: Annotated[list[Path] | None, typer.Argument(help="Earlier stages' outputs.")] = None,
    *,
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    params: ParamsFile = Path("params.yaml"),
    profile: Annotated[str | None, typer.Option(help="Instead of the file's own choice.")] = None,
) -> None:
    """Run one stage of the pipeline. `dvc repro` calls this."""
    from whatsig.params.file import load_params
    from whatsig.stages.runner import run_stage

    run_stage(name, load_params(params), inputs or [], out, profile)


def check(params: ParamsFile = Path("params.yaml")) -> None:
    """Validate the pipeline's parameters, and print the name of the chosen profile."""
    from whatsig.params.file import load_params

    print(load_params(params).profile)
