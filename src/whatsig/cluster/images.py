"""Build the stage images, push them, and keep a record of what they are."""

import io
import re
import sys
import tarfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import docker
from pydantic import BaseModel, TypeAdapter, ValidationError

from whatsig.cluster.engine import engine
from whatsig.durable import replacing
from whatsig.errors import WhatsigError, first_fault
from whatsig.params.cluster import IMAGES, Image, Images
from whatsig.stages.code import code_files, code_hash

RECORD = "images.json"
DOCKERFILE = "docker/Dockerfile"


class Built(BaseModel):
    """One image."""

    id: str
    """The digest of its configuration, by which the engine that built it knows it."""
    pushed: str | None = None
    """REPOSITORY/STAGE@DIGEST, by which anyone can pull just this image."""
    code_hash: str


RECORDS = TypeAdapter(dict[Image, Built])


def tag(settings: Images, name: Image) -> str:
    """The tag follows the code, so a node never takes an older image that it has for this one."""
    return f"{settings.repository}/{name}:{code_hash()[:12]}"


def recorded(project: Path) -> dict[Image, Built]:
    file = project / RECORD
    try:
        return RECORDS.validate_json(file.read_bytes()) if file.exists() else {}
    except ValidationError as error:
        raise WhatsigError(f"{file}: {first_fault(error)}") from error


def build_images(
    project: Path, settings: Images, names: Sequence[Image] = IMAGES, push: bool = False
) -> dict[Image, Built]:
    """Build images of the installed whatsig, and record them in the project's images.json."""
    if push and settings.repository == Images().repository:
        raise WhatsigError("to push, set cluster.images.repository or give --repository")
    records = recorded(project)
    with engine() as client:
        for name in names:
            image = build(client, project, settings, name)
            earlier = records.get(name)
            pushed = earlier.pushed if earlier and earlier.id == image else None
            if push:
                pushed = _push(client, tag(settings, name))
            records[name] = Built(id=image, pushed=pushed, code_hash=code_hash())
            with replacing(project / RECORD) as file:
                file.write_bytes(RECORDS.dump_json(records, indent=1) + b"\n")
    return {name: records[name] for name in names}


def build(client: docker.DockerClient, project: Path, settings: Images, name: Image) -> str:
    """Build one image, and return its id."""
    arguments = {"BASE": settings.base, "TORCH_BACKEND": settings.torch_backend}
    events = client.api.build(
        fileobj=_context(project),
        custom_context=True,
        dockerfile=DOCKERFILE,
        target=name,
        tag=tag(settings, name),
        buildargs={key: value for key, value in arguments.items() if value},
        network_mode="host",
        rm=True,
        forcerm=True,
        decode=True,
    )
    _follow(events, f"building {name}")
    return str(client.images.get(tag(settings, name)).id)


def _context(project: Path) -> io.BytesIO:
    """Pack just what the Dockerfile copies: no data and no credentials reach the engine."""
    if not (project / DOCKERFILE).is_file():
        raise WhatsigError(f"{project / DOCKERFILE} is missing; `whatsig init` writes one")
    own = [project / "constraints.txt", *sorted((project / "docker").rglob("*"))]
    files = {file.relative_to(project).as_posix(): file for file in own if file.is_file()}
    files |= {f"src/whatsig/{name}": file for name, file in code_files().items()}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, file in files.items():
            content, member = file.read_bytes(), tarfile.TarInfo(name)
            if name.startswith("docker/"):
                content = content.replace(b"\r\n", b"\n")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    packed.seek(0)
    return packed


def _push(client: docker.DockerClient, image: str) -> str:
    repository = image.rpartition(":")[0]
    statuses = _follow(client.api.push(image, stream=True, decode=True), f"pushing {image}")
    if not (digest := re.search(r"digest: (sha256:\w+)", "\n".join(statuses))):
        raise WhatsigError(f"pushing {image}: the engine named no digest")
    return f"{repository}@{digest[1]}"


def _follow(events: Iterable[dict[str, Any]], doing: str) -> list[str]:
    """Show an engine's log, and return its status lines. A failure arrives as one more event."""
    statuses = []
    for event in events:
        if "error" in event:
            raise WhatsigError(f"{doing}: {' '.join(event['error'].split())}")
        print(event.get("stream", ""), end="", file=sys.stderr, flush=True)
        if "status" in event:
            statuses.append(event["status"])
    return statuses
