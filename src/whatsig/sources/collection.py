"""A user's recordings and their labels: a folder per class, annotated SigMF, or a table."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from whatsig.errors import WhatsigError
from whatsig.identify.frames import reading
from whatsig.recordings import sigmf_files
from whatsig.recordings.examples import SUFFIXES, open_example
from whatsig.recordings.examples import Item as Item
from whatsig.recordings.recording import Hints
from whatsig.sources.label_tables import TABLES, Files, NoLabels, read_table
from whatsig.sources.labels import as_label, by_folder, folded, one_spelling

MOST_FILES, DEEPEST = 500_000, 32
SYSTEM_FOLDERS = {"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir"}


@dataclass(frozen=True)
class Collection:
    classes: list[str]
    """Sorted. Every item's label is one of them, or None."""
    items: list[Item]
    audio: bool
    """Whether the recordings are audio, and not I/Q."""
    skipped: tuple[str, ...] = ()
    """A line for each unlabelled file that is left out: unreadable, or of the other kind."""
    hints: Hints | None = None
    """With which its files were opened."""


def collect(path: Path, hints: Hints | None = None) -> Collection:
    """List what a folder, a table of labels or one SigMF recording holds. Samples stay unread."""
    with reading(path):
        path.stat()
        is_table = path.is_file() and path.suffix.lower() in TABLES
        folder = path if path.is_dir() else path.parent
        files = recordings_in(folder) if path.is_dir() or is_table else [path]
        listed = _listed(path, files) if is_table else _table_in(path, files)
        found, audio, faults = _open_all(files, listed or [], hints)
        if listed is None and path.is_dir():
            found = by_folder(folder, found, unwrap=not any(audio.values()))
        labelled = {item.file for item in found if item.label}
        for file in sorted(faults):
            if file in labelled or (not labelled or file.suffix.lower() in sigmf_files.SUFFIXES):
                raise WhatsigError(faults[file])
        if not labelled:
            raise WhatsigError(
                "no recording has a label; sort them into a folder per class, annotate SigMF, "
                "or list them in a CSV with the columns file and label"
                if found
                else "holds no recordings"
            )
        kinds = {audio[file]: file for file in sorted(labelled, reverse=True)}
        if len(kinds) > 1:
            if not hints or hints.iq is None:  # Two channels of I/Q may look like stereo.
                with suppress(WhatsigError):
                    return collect(path, replace(hints or Hints(), iq=True))
            raise WhatsigError(f"mixes audio ({kinds[True]}) and I/Q ({kinds[False]})")
        for file in (file for file in audio if audio[file] not in kinds):
            faults[file] = f"{file}: {'audio among I/Q' if audio[file] else 'I/Q among audio'}"
        items = one_spelling([item for item in found if item.file not in faults])
    classes = sorted({item.label for item in items if item.label})
    return Collection(classes, items, True in kinds, tuple(faults.values()), hints)


def recordings_in(folder: Path) -> list[Path]:
    """Return the recordings anywhere in a folder. A SigMF pair counts once, by its metadata."""
    found, seen, visited = set(), set(), 0
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        if (visited := visited + 1 + len(names)) > MOST_FILES:
            raise WhatsigError(f"holds over {MOST_FILES:,} files, the limit")
        if len(Path(parent).parts) - len(folder.parts) > DEEPEST:
            raise WhatsigError(f"its folders nest over {DEEPEST} deep, the limit")
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in SYSTEM_FOLDERS)
        for file in (Path(parent, name) for name in names if name[0] != "."):
            suffix = file.suffix.lower()
            if suffix == sigmf_files.DATA and sigmf_files.sibling(file, sigmf_files.META).exists():
                continue
            if (suffix in SUFFIXES or file.name.endswith(sigmf_files.COMPRESSED)) and (
                file.is_file() or not file.exists()
            ):
                found.add(file)
    return sorted(found)


def _table_in(path: Path, files: list[Path]) -> list[Item] | None:
    """Return the rows of the table of labels that lies in a folder, if one does."""
    tables, flat = {}, all(file.parent == path for file in files)
    for table in sorted(path.iterdir()) if path.is_dir() else []:
        suffix, meant = table.suffix.lower(), "label" in table.stem.lower()
        if table.name.startswith((".", "~$")) or suffix not in TABLES or not table.is_file():
            continue
        if suffix == ".txt" and not meant:
            continue
        try:
            tables[table.name] = _listed(table, files, guess=meant or flat)
        except WhatsigError as error:
            if not isinstance(error.__cause__, NoLabels) or (meant and suffix != ".txt"):
                raise
    if len(tables) > 1:
        raise WhatsigError(f"holds several tables of labels ({', '.join(tables)}); name one")
    return next(iter(tables.values()), None)


def _listed(table: Path, files: list[Path], guess: bool = True) -> list[Item]:
    """Read a table. Rows that repeat each other count once."""
    known = {os.path.realpath(file): file for file in files}
    rows: dict[Item, tuple[int, str | None]] = {}
    with reading(table):
        for line, item in read_table(table, Files(table.parent, files), guess):
            file = known.setdefault(os.path.realpath(item.file), item.file)
            label, key = as_label(item.label), replace(item, file=file, label=None)
            first, earlier = rows.setdefault(key, (line, label))
            if label and earlier and folded(label) != folded(earlier):
                raise WhatsigError(
                    f"{file.name} is {earlier!r} on line {first}, but {label!r} on line {line}"
                )
            if not earlier:
                rows[key] = line, label
    return [replace(key, label=label) for key, (_, label) in rows.items()]


def _open_all(
    files: list[Path], listed: list[Item], hints: Hints | None
) -> tuple[list[Item], dict[Path, bool], dict[Path, str]]:
    """Return the items, whether each file is audio, and the fault of each that does not open."""
    rows: dict[Path, list[Item]] = {file: [] for file in files}
    for item in listed:
        rows.setdefault(item.file, []).append(item)
    audio, faults, described = {}, {}, set()
    for file in rows:
        try:
            with reading(file):
                opened = open_example(file, hints)
                notes = [] if rows[file] else opened.annotations()
                rows[file] += [replace(item, label=as_label(item.label)) for item in notes]
        except WhatsigError as error:
            faults[file] = str(error)
            continue
        audio[file] = opened.is_audio
        if (capture := opened.recording.capture) and Path(capture.file) != file:
            described.add(Path(capture.file))
    for file in described & rows.keys():  # Samples that SigMF metadata stands for.
        del rows[file]
        faults.pop(file, None)
        audio.pop(file, None)
    return [item for file in sorted(rows) for item in rows[file] or [Item(file)]], audio, faults
