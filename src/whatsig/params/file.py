"""params.yaml as a whole."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from whatsig.errors import WhatsigError, fault_place, first_fault, suggestion
from whatsig.params.base import Section, Tracking
from whatsig.params.cluster import Cluster
from whatsig.params.gate import Gate
from whatsig.params.iq import IqTrack
from whatsig.params.modes import ModeTrack
from whatsig.params.text import BACKSLASH, Document, read_yaml

LARGEST_FILE = 200_000


class Profile(Section):
    modes: ModeTrack
    iq: IqTrack


class Params(Section):
    """Every top-level key but those below is a profile."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Profile] = Field(init=False)

    profile: str
    tracking: Tracking = Tracking()
    off_air: Path = Path("data/off-air")
    """Your own recordings for evaluate, in subfolders named by mode or family."""
    gate: Gate = Gate()
    cluster: Cluster = Cluster()

    def select(self, name: str | None = None) -> Profile:
        """Return a profile by name, or the one that the file chooses."""
        name, profiles = name or self.profile, self.__pydantic_extra__
        if name not in profiles:
            known = suggestion(name, profiles) or f"; it has {', '.join(profiles)}"
            raise WhatsigError(f"the parameters have no profile {name!r}{known}")
        return profiles[name]


def load_params(file: Path) -> Params:
    """Read and validate the whole file."""
    with file.open("rb") as stream:
        content = stream.read(LARGEST_FILE + 1)
    try:
        if len(content) > LARGEST_FILE:
            raise WhatsigError(f"larger than {LARGEST_FILE} bytes")
        params = _validated(read_yaml(content))
    except WhatsigError as error:
        raise WhatsigError(f"{file}: {error}") from error
    params.select()
    return params


def _validated(document: Document) -> Params:
    try:
        params = Params.model_validate(document.values)
    except ValidationError as error:
        raise WhatsigError(document.line(fault_place(error)) + first_fault(error)) from error
    for keys, path in _paths(params):
        # Anywhere but on Windows it is part of a name, and the folder would seem to be empty.
        if "\\" in path.as_posix():
            raise WhatsigError(f"{document.line(keys)}{'.'.join(map(str, keys))}: {BACKSLASH}")
    return params


def _paths(value: object, *keys: object) -> Iterator[tuple[tuple[object, ...], Path]]:
    if isinstance(value, Path):
        yield keys, value
    elif isinstance(value, BaseModel | dict | list):
        for key, each in enumerate(value) if isinstance(value, list) else dict(value).items():
            yield from _paths(each, *keys, key)
