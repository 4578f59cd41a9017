"""DVC-versioned data for the DAG: pinned by hash on submission, and fetched by hash in a task.

So a pod needs the DVC remote, but no access to the Git repository.
"""

import io
import json
import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from dvc.exceptions import DvcException
from dvc.repo import Repo
from pydantic import BaseModel

from whatsig.cluster.secrets import take_secrets
from whatsig.errors import WhatsigError

REMOTE_KEYS = ("url", "endpointurl", "region")
"""Of a remote's settings, those that are no secret."""


class Pinned(BaseModel):
    """Data that DVC has stored."""

    remote: dict[str, str]
    outs: list[dict[str, Any]]
    """As in a .dvc file at the top of the project."""
    root: str
    """The folder of the project that the task's output stands for."""

    def __str__(self) -> str:
        return ", ".join(f"{out['path']}@{out['md5']}" for out in self.outs)


class Versions:
    """What DVC knows of a project, in the workspace or at a Git revision."""

    def __init__(self, project: Path, rev: str | None, endpoint: Callable[[str], str]) -> None:
        """`endpoint` turns the remote's endpoint into the one that tasks reach it by."""
        self.project, self.rev, self.endpoint = project.resolve(), rev, endpoint
        with _one_line(), Repo(str(self.project)) as repo:
            self.remote = repo.config["remote"].get(repo.config["core"].get("remote"), {})
        with _one_line(), _as_it_was(self.project, rev) as repo:
            self.outs = {
                Path(repo.fs.relpath(out.fs_path, repo.root_dir)): out
                for out in repo.index.outs
                if out.hash_info
            }

    def stage(self, name: str) -> Pinned:
        """Pin the output of a stage of dvc.yaml."""
        for path, out in self.outs.items():
            if getattr(out.stage, "name", None) == name:
                return self._pin([path], path)
        raise WhatsigError(f"dvc.lock has no output of {name}; `dvc repro {name}`, then `dvc push`")

    def files(self, places: Sequence[Path], needed: Sequence[Path], root: Path) -> Pinned | None:
        """Pin what DVC tracks at or around some places. It must include every needed file."""

        def concerns(path: Path, place: Path) -> bool:
            companion = path.with_suffix("") == place.with_suffix("")  # as in a SigMF pair
            return companion or path.is_relative_to(place) or place.is_relative_to(path)

        paths = [path for path in self.outs if any(concerns(path, place) for place in places)]
        for file in needed:
            if not any(concerns(path, file) for path in paths):
                raise WhatsigError(f"{file}: tasks get data from DVC; `dvc add` and push it")
        return self._pin(paths, root) if paths else None

    def _pin(self, paths: list[Path], root: Path) -> Pinned:
        if not str(self.remote.get("url")).startswith("s3://"):
            raise WhatsigError("containers need a default DVC remote on S3; see docs/cluster.md")
        outs = []
        for path in paths:
            out = self.outs[path]
            if not self.rev and out.exists and out.changed_checksum():
                raise WhatsigError(f"{path}: changed since DVC stored it; `dvc commit` and push it")
            kept = {key: value for key, value in out.dumpd().items() if key in ("md5", "hash")}
            outs.append({**kept, "path": path.as_posix()})
        remote = {key: self.remote[key] for key in REMOTE_KEYS if key in self.remote}
        if "endpointurl" in remote:
            remote["endpointurl"] = self.endpoint(remote["endpointurl"])
        return Pinned(remote=remote, outs=outs, root=root.as_posix())


@contextmanager
def _as_it_was(project: Path, rev: str | None) -> Iterator[Repo]:
    """Open a copy of the revision: when DVC reads one in place, pygit2 can deadlock."""
    if rev is None:
        with Repo(str(project)) as repo:
            yield repo
        return
    command = ["git", "archive", "--format=zip", "-0", rev.lstrip("-")]
    if (packed := subprocess.run(command, cwd=project, capture_output=True)).returncode:
        raise WhatsigError(f"{rev}: {packed.stderr.decode(errors='replace').splitlines()[0]}")
    with tempfile.TemporaryDirectory(prefix="whatsig-") as copy:
        zipfile.ZipFile(io.BytesIO(packed.stdout)).extractall(copy)
        core = {"no_scm": True, "site_cache_dir": str(Path(copy, ".dvc/state"))}
        with Repo(copy, config={"core": core}) as repo:
            yield repo


def fetch(pinned: str, out: str) -> None:
    """Download `Pinned` data, given as JSON, and check it against its hashes."""
    take_secrets()
    data = Pinned.model_validate_json(pinned)
    Path(out).parent.mkdir(parents=True, exist_ok=True)
    place = f"DVC, from {data.remote['url']}"
    with (
        tempfile.TemporaryDirectory(dir=Path(out).parent) as scratch,
        chdir(scratch),
        _one_line(place),
    ):
        Path("tree").mkdir()
        outs = [{**each, "path": f"tree/{each['path']}"} for each in data.outs]
        Repo.init(no_scm=True).close()
        Path("data.dvc").write_text(json.dumps({"outs": outs}), encoding="utf-8")
        config = {
            "core": {"remote": "data", "site_cache_dir": str(Path(scratch, "state"))},
            "remote": {"data": {**data.remote, "verify": True}},
        }
        with Repo(config=config) as repo:
            repo.pull()
        shutil.move(Path("tree", data.root), out)


@contextmanager
def _one_line(place: str = "DVC") -> Iterator[None]:
    try:
        yield
    except DvcException as error:
        raise WhatsigError(f"{place}: {' '.join(str(error).split())}") from error
