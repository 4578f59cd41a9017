"""`whatsig images`."""

from pathlib import Path

import click

from whatsig.cli.stage import params_option, read_params
from whatsig.errors import WhatsigError, first_fault


@click.command()
@click.argument("stages", nargs=-1, metavar="[STAGE...]", help="All six if none is named.")
@click.option("--push", is_flag=True, help="Also push them.")
@click.option("--repository", help="Name them REPOSITORY/STAGE, as in HOST/team/whatsig.")
@click.option("--base", help="The image to start from: CPU or CUDA.")
@params_option
def images(
    stages: tuple[str, ...], push: bool, repository: str | None, base: str | None, params: Path
) -> None:
    """Build the stages' images with Docker or podman, and record their digests in images.json."""
    from pydantic import TypeAdapter, ValidationError

    from whatsig.cluster.images import build_images
    from whatsig.params.cluster import IMAGES, Image, Images

    given = {key: value for key, value in {"repository": repository, "base": base}.items() if value}
    try:
        settings = Images.model_validate(dict(read_params(params).cluster.images) | given)
        names = [TypeAdapter(Image).validate_python(name) for name in stages or IMAGES]
    except ValidationError as error:
        raise WhatsigError(first_fault(error)) from error
    for name, built in build_images(params.parent, settings, names, push).items():
        print(f"{name}\t{built.pushed or built.id}")
