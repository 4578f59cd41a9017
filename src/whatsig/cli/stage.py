"""`whatsig stage` and `whatsig check`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from whatsig.errors import WhatsigError

if TYPE_CHECKING:
    from whatsig.params.file import Params

params_option = click.option("--params", type=Path, default="params.yaml", help="The parameters.")
profile_option = click.option("--profile", help="Instead of the file's own choice.")


def read_params(file: Path) -> "Params":
    from whatsig.params.file import load_params

    if not file.exists():
        raise WhatsigError(f"no {file}; go to a project, or make one with `whatsig init DIR`")
    return load_params(file)


@click.command()
@click.argument("name", help="TRACK.STAGE, such as modes.ingest.")
@click.argument("inputs", nargs=-1, type=Path, help="Earlier stages' outputs.")
@click.option("--out", type=Path, required=True, help="The folder to write.")
@params_option
@profile_option
def stage(
    name: str, inputs: tuple[Path, ...], out: Path, params: Path, profile: str | None
) -> None:
    """Run one stage of the pipeline. `dvc repro` calls this."""
    from whatsig.stages.runner import run_stage

    settings = read_params(params)
    if name == "modes.ingest" and not inputs:
        from whatsig.cluster.ingest import ingest_anywhere

        ingest_anywhere(params.parent, settings, out, profile)
    else:
        run_stage(name, settings, list(inputs), out, profile)


@click.command()
@params_option
def check(params: Path) -> None:
    """Validate the pipeline's parameters, and print the name of the chosen profile."""
    print(read_params(params).profile)
