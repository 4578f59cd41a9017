"""Labels as people write them, and as their folders give them."""

import unicodedata
from collections import Counter
from dataclasses import replace
from pathlib import Path

from whatsig.errors import WhatsigError
from whatsig.recordings.examples import Item

LONGEST_LABEL = 200
NO_LABEL = {"", "unlabelled", "unlabeled", "unknown", "?", "-", "-1", "n/a", "#n/a"}
NO_CLASS = set("labelled labeled train training val valid validation test testing".split())
"""Folders that only hold the folders of classes."""


def folded(text: str) -> str:
    """Make texts equal that differ in case, in spacing, or in how their accents are encoded."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def as_label(text: str | None) -> str | None:
    label = " ".join(unicodedata.normalize("NFC", text or "").split())
    if len(label) > LONGEST_LABEL:
        raise WhatsigError(f"a label has over {LONGEST_LABEL} characters: {label!r:.40}")
    return None if folded(label) in NO_LABEL else label.encode(errors="replace").decode()


def one_spelling(items: list[Item]) -> list[Item]:
    """Of labels that differ only in case, the commonest stands for all."""
    spelling: dict[str, str] = {}
    for label, _ in Counter(item.label for item in items if item.label).most_common():
        spelling.setdefault(folded(label), label)
    return [replace(item, label=item.label and spelling[folded(item.label)]) for item in items]


def by_folder(root: Path, items: list[Item], unwrap: bool) -> list[Item]:
    """Label items by their folders, unless their annotations show that these are not classes.

    With `unwrap`, a folder that would be the only class is none, if it holds only folders.
    """
    folders = {item.file: item.file.relative_to(root).parts[:-1] for item in items}
    aside = {
        file for file, parts in folders.items() if not all(as_label(p.strip("_")) for p in parts)
    }
    items = [replace(item, label=None) if item.file in aside else item for item in items]
    names = _class_folders({f: p for f, p in folders.items() if p and f not in aside}, unwrap)
    classes = {folded(name) for name in names.values()}
    noted = {(folded(i.label), folded(names.get(i.file, ""))) for i in items if i.label}
    labels = {label for label, _ in noted}
    # One label throughout, such as "burst", only marks where the signals are.
    if not noted or (len(labels) == 1 < len(classes) and not labels & classes):
        return [replace(item, label=names.get(item.file)) for item in items]
    if not labels & classes:
        return items
    other = {folder for _, folder in noted} - labels
    names = {file: name for file, name in names.items() if folded(name) not in other}
    return [replace(item, label=item.label or names.get(item.file)) for item in items]


def _class_folders(folders: dict[Path, tuple[str, ...]], unwrap: bool) -> dict[Path, str]:
    while True:
        alone = unwrap and len({parts[0] for parts in folders.values()}) == 1
        alone = alone and all(parts[1:] for parts in folders.values())
        inner = {
            file: parts[1:]
            for file, parts in folders.items()
            if alone or (parts[1:] and folded(parts[0]) in NO_CLASS)
        }
        if not inner:
            return {file: str(as_label(parts[0])) for file, parts in folders.items()}
        folders = folders | inner
