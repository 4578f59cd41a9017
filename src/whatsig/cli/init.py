"""`whatsig init`."""

from pathlib import Path

import click


@click.command()
@click.argument("folder", type=Path, metavar="DIR", help="Where to write it.")
def init(folder: Path) -> None:
    """Write a pipeline project: parameters, DVC stages, images, the Kubeflow DAG and manifests."""
    from whatsig.cluster.project import init_project

    init_project(folder)
    print(f"Wrote a project in {folder}. There, run `dvc repro`, or follow docs/cluster.md.")
