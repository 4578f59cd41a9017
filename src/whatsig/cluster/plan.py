"""Everything that one run of the DAG is built from."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from whatsig.cluster.data import Pinned, Versions
from whatsig.cluster.images import RECORD, recorded, tag
from whatsig.errors import WhatsigError
from whatsig.evaluation.off_air import find_recordings
from whatsig.params import iq_sources
from whatsig.params.cluster import IMAGES, Cluster, Image
from whatsig.params.file import Params, Profile
from whatsig.stages.code import code_hash
from whatsig.stages.provenance import commit

TRACKS = ("modes", "iq")
OFF_AIR, IQ_FILES = "off-air", "iq-files"
MLFLOW_SERVICE, S3_SERVICE = "http://whatsig-mlflow:5000", "http://whatsig-s3:8333"
"""Those of infra/."""


@dataclass(frozen=True)
class Plan:
    name: str
    profile: Profile
    tracks: Collection[str]
    cluster: Cluster
    images: dict[Image, str]
    cache: bool
    tracking: str
    """MLflow as the tasks reach it, in JSON."""
    data: dict[str, Pinned]
    """By what it is: OFF_AIR, IQ_FILES, or the name of the stage whose output it replaces."""
    isolation: str | None
    """What keeps fldigi off the network where it cannot have a namespace of its own."""
    tags: dict[str, str]
    """For the registered models."""

    @property
    def unpinned(self) -> list[Image]:
        """The images that are known by a tag, whose meaning can change, and not by a digest."""
        return [name for name, image in self.images.items() if "sha256:" not in image]


def make_plan(
    project: Path,
    params: Params,
    *,
    profile: str | None = None,
    tracks: Collection[str] = TRACKS,
    start_from: Sequence[str] = (),
    rev: str | None = None,
    local: bool = False,
    cache: bool = True,
) -> Plan:
    """Check that a project can run in containers, and fix its images and its data.

    `start_from` names ingest stages of dvc.yaml whose stored outputs are taken instead of running
    them. All data is as DVC knows it at the Git revision `rev`, or else in the workspace.
    """
    chosen, cluster = params.select(profile), params.cluster
    if others := {*start_from} - {f"{track}-ingest" for track in tracks}:
        raise WhatsigError(f"cannot start from {min(others)}: not the ingest of a track that runs")

    if "iq" in tracks:
        from whatsig.training.methods import find_method  # which imports torch

        list(map(find_method, chosen.iq.pretrain.methods))

    def in_pods(url: str, setting: str | None, service: str) -> str:
        """What is on this machine, or forwarded to it, is taken to be infra/'s in the cluster."""
        if local:
            return url
        here = urlsplit(url).hostname in (None, "localhost", "127.0.0.1", "::1")
        return setting or (service if here else url)

    uri = in_pods(params.tracking.uri, cluster.tracking_uri, MLFLOW_SERVICE)
    if urlsplit(uri).scheme not in ("http", "https"):
        raise WhatsigError(
            "containers need an MLflow server: start infra/compose.yaml, "
            "and set tracking.uri to http://127.0.0.1:5000"
        )
    if urlsplit(uri).username:
        raise WhatsigError("tracking.uri holds a login; put that in the secret or the environment")
    versions = Versions(project, rev, lambda url: in_pods(url, cluster.s3_endpoint, S3_SERVICE))
    data = {name: versions.stage(name) for name in start_from}
    for stored in data.values():
        if profile and profile not in Path(stored.root).parts:
            raise WhatsigError(f"dvc.lock has {stored.root}, which is not of the profile {profile}")
    if "modes" in tracks and (pinned := _off_air(versions, params.off_air)):
        data[OFF_AIR] = pinned
    if "iq" in tracks and "iq-ingest" not in data and (pinned := _iq_files(versions, chosen)):
        data[IQ_FILES] = pinned

    images = _images(project, cluster, local)
    tags = {f"image_{name}": image for name, image in images.items()}
    tags |= {f"dvc_{name.replace('-', '_')}": str(pinned) for name, pinned in data.items()}
    return Plan(
        name=f"whatsig-{profile or params.profile}",
        profile=chosen,
        tracks=tracks,
        cluster=cluster,
        images=images,
        cache=cache,
        tracking=json.dumps({"uri": uri, "experiment": params.tracking.experiment}),
        data=data,
        isolation="container" if local else "network-policy" if cluster.network_policy else None,
        tags={**tags, "commit": commit(project)},
    )


def _images(project: Path, cluster: Cluster, local: bool) -> dict[Image, str]:
    records, images = recorded(project), {}
    for name in IMAGES:
        built = records.get(name)
        if built and built.code_hash != code_hash():
            raise WhatsigError(f"{RECORD}: {name} has other code than this; run `whatsig images`")
        if local and not built:
            raise WhatsigError(f"the {name} image is not built; run `whatsig images`")
        pinned = built and (built.pushed or (built.id if local else None))
        images[name] = pinned or tag(cluster.images, name)
    return images


def _off_air(versions: Versions, folder: Path) -> Pinned | None:
    place = _in_project(versions, folder)
    here = not versions.rev and (versions.project / folder).is_dir()
    recordings = find_recordings(versions.project / folder) if here else []
    return versions.files([place], [place / each.name for each in recordings], place)


def _iq_files(versions: Versions, profile: Profile) -> Pinned | None:
    match profile.iq.ingest.source:
        case iq_sources.File(path=path):
            paths = [path]
        case iq_sources.Captures(paths=captures):
            paths = list(captures)
        case _:
            return None
    if absolute := [path for path in paths if path.is_absolute()]:
        raise WhatsigError(f"{absolute[0]}: for containers, name it relative to the project")
    return versions.files(paths, paths, Path())


def _in_project(versions: Versions, path: Path) -> Path:
    inside = path.is_relative_to(versions.project)
    return path.relative_to(versions.project) if inside else path
