"""dvc.yaml names all the code that each stage imports.

`python tests/test_dvc_dependencies.py` writes those lists afresh.
"""

import re
from functools import cache
from pathlib import Path

import grimp
import pytest
from ruamel.yaml import YAML

from whatsig import catalog
from whatsig.stages.runner import STAGES

ROOT = Path(__file__).parent.parent
SOURCE = "src/whatsig"
PLUMBING = (
    *("errors", "durable", "registry", "training.ranks"),
    *("stages.code", "stages.output", "stages.provenance", "stages.workspace"),
)
"""These have no say in a stage's data or models."""
SHALLOW = {
    "modes.augment": {"evaluation.modes"},
    "modes.spectrogram": {"evaluation.modes", "identify.classify"},
}
"""A stage takes just a constant or a small function from these, and nothing that they import."""
BY_NAME = {"modes.ingest": {f"sources.{m.source}" for m in catalog.MODES.values() if m.source}}
"""What a stage imports as it runs."""


@cache
def graph():
    return grimp.build_graph("whatsig", exclude_type_checking_imports=True, cache_dir=None)


def needed(stage):
    """Return the stage's modules, and the data files that they name, as paths."""
    found, waiting = set(), [f"stages.{stage}", *BY_NAME.get(stage, ())]
    while waiting:
        if (name := waiting.pop()) and name not in found and not name.startswith(PLUMBING):
            found.add(name)
            if name not in SHALLOW.get(stage, ()):
                imported = graph().find_modules_directly_imported_by(f"whatsig.{name}")
                waiting += [each.partition(".")[2] for each in imported]
    places = [ROOT / SOURCE / name.replace(".", "/") for name in found]
    code = {each / "__init__.py" if each.is_dir() else each.with_suffix(".py") for each in places}
    data = {
        other
        for file in code
        for other in file.parent.glob("*.*")
        if other.suffix != ".py" and other.stem in re.findall(r'"(\w+)[".]', file.read_text())
    }
    return {file.relative_to(ROOT) for file in code | data}


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_depends_on_the_code_that_it_imports(stage):
    deps = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"][stage.replace(".", "-")]["deps"]
    listed = [Path(each) for each in deps if each.startswith(SOURCE)]
    gone = [each for each in listed if not (ROOT / each).exists()]
    lacking = [file for file in needed(stage) if not any(map(file.is_relative_to, listed))]
    assert (gone, lacking) == ([], []), __doc__


def condensed(files):
    """Name a folder instead of its files, where nearly all of them are needed."""
    for folder in sorted({file.parent for file in files} - {Path(SOURCE)}):
        held = {file.relative_to(ROOT) for file in (ROOT / folder).rglob("[!_]*.py")}
        if len(held & files) >= 0.9 * len(held) and not {*folder.parents} & files:
            files = {file for file in files if not file.is_relative_to(folder)} | {folder}
    return sorted(file.as_posix() for file in files)


if __name__ == "__main__":
    text = (ROOT / "dvc.yaml").read_text()
    for stage in STAGES:
        lines = "".join(f"      - {each}\n" for each in condensed(needed(stage)))
        block = rf"(  {stage.replace('.', '-')}:\n(?:.*\n)*?)(?: +- {SOURCE}/.*\n)+"
        text = re.sub(block, rf"\1{lines}", text, count=1)
    (ROOT / "dvc.yaml").write_text(text)
