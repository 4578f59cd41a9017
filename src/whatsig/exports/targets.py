"""Where an export goes. It appears whole or not at all, and never in a recording's place."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from whatsig.durable import replacing
from whatsig.errors import WhatsigError
from whatsig.recordings.sigmf_files import DATA, META

NAME = "{name}"


@dataclass(frozen=True)
class Target:
    """An option's path, in which `NAME` stands for a recording's name without its suffix."""

    option: str
    pattern: str
    suffixes: tuple[str, ...]
    overwrite: bool = False

    def path(self, recording: str) -> Path:
        return Path(self.pattern.replace(NAME, Path(recording).stem))

    def check(self, recordings: Sequence[str], shared: bool = False) -> None:
        """Refuse now what would fail, or do harm, after the work. One file may be `shared`."""
        if Path(self.pattern).suffix.lower() not in self.suffixes:
            raise WhatsigError(
                f"{self.option} needs a name that ends in {' or '.join(self.suffixes)}"
            )
        paths = dict.fromkeys(map(self.path, recordings))
        if len(paths) < len(set(recordings)) and not shared:
            hint = (
                "the recordings' names are alike" if NAME in self.pattern else f"put {NAME} in it"
            )
            raise WhatsigError(f"{self.option} needs a file for each recording: {hint}")
        inputs = {os.path.realpath(recording) for recording in recordings}
        for path in paths:
            if not path.parent.is_dir():
                raise WhatsigError(f"{self.option}: there is no folder {path.parent}")
            sigmf = path.suffix.lower() == META
            if os.path.realpath(path) in inputs or (sigmf and path.with_suffix(DATA).exists()):
                raise WhatsigError(
                    f"{self.option}: {path} is part of a recording; use another name"
                )
            if os.path.lexists(path) and not (self.overwrite and self._replaceable(path)):
                hint = "use another name" if self.overwrite else "use another name, or --overwrite"
                raise WhatsigError(f"{self.option}: {path} exists; {hint}")

    def _replaceable(self, path: Path) -> bool:
        """SigMF metadata may be all that describes some samples, whoever wrote it."""
        return path.is_file() and path.suffix.lower() != META

    def write(self, recording: str, content: bytes) -> None:
        path = self.path(recording)
        try:
            with replacing(path) as unfinished:
                unfinished.write_bytes(content)
                if not (self.overwrite and self._replaceable(path)):
                    path.touch(exist_ok=False)  # It may have appeared since the check.
        except OSError as error:
            raise WhatsigError(f"cannot write {path}: {str(error.strerror).lower()}") from error
