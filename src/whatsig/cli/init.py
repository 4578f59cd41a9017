"""`whatsig init`."""

from pathlib import Path

import click


@click.command()
@click.argument("folder", type=Path, metavar="DIR", help="Where to write it.")
def init(folder: Path) -> None:
    """Write a pipeline project: parameters, DVC stages, images, the Kubeflow DAG and manifests."""
    from whatsig.cluster.project import init_project

    init_project(folder)
    print(f"Wrote a project in {folder}. There, with whatsig's `train` extra, run `dvc repro`.")
    print("docs/pipeline.md says what its ingest needs, and docs/cluster.md how to use Kubeflow.")
