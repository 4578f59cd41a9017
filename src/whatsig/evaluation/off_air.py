"""Score a model on a user's own recordings, kept in one subfolder a label."""

from dataclasses import dataclass
from pathlib import Path

from whatsig.catalog import FAMILIES, MODES, NOISE, UNKNOWN, family_of
from whatsig.errors import WhatsigError, suggestion
from whatsig.identify.classify import Classifier
from whatsig.recordings.sigmf_files import DATA
from whatsig.wideband.files import identify_recording

LABELS = {*MODES, *FAMILIES, UNKNOWN}
NOT_RECORDINGS = {".txt", ".md", ".csv", ".tsv", ".json", ".ini", ".db", ".png", ".jpg", ".dvc"}
"""Notes, pictures and what file managers leave behind."""


@dataclass(frozen=True)
class Labelled:
    path: Path
    name: str
    label: str
    """A mode, a family, `noise` or `unknown`."""


@dataclass(frozen=True)
class Verdict:
    name: str
    label: str
    answer: str
    """The mode of the strongest signal, or `noise` if there is none."""

    @property
    def right(self) -> bool:
        return self.label in (self.answer, family_of(self.answer))


def find_recordings(folder: Path) -> list[Labelled]:
    """List FOLDER/LABEL/**, or raise an error that names whatever has no valid label."""
    if not folder.is_dir():
        raise WhatsigError(f"{folder}: no such folder of off-air recordings")
    found = []
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        hidden = any(part.startswith((".", "__MACOSX")) for part in parts)
        if hidden or not path.is_file() or path.suffix.lower() in NOT_RECORDINGS:
            continue
        if path.suffix.lower() == DATA:  # Its metadata stands for it.
            continue
        if len(parts) == 1:
            raise WhatsigError(f"{path}: put it in a subfolder named by its mode or family")
        if (label := parts[0].strip().lower()) not in LABELS:
            hint = suggestion(label, LABELS)
            raise WhatsigError(
                f"{folder / parts[0]}: not a mode or family{hint}; see `whatsig modes`"
            )
        found.append(Labelled(path, "/".join(parts), label))
    return found


def judge(recording: Labelled, classifier: Classifier) -> Verdict:
    """Identify a recording just as `whatsig identify` does."""
    try:
        signals = identify_recording(recording.path, classifier)
    except WhatsigError as error:
        raise WhatsigError(f"{recording.path}: {error}") from error
    return Verdict(recording.name, recording.label, signals[0].mode if signals else NOISE)
