"""Run a stage by its name, with its section of the parameters."""

from collections.abc import Sequence
from importlib import import_module
from inspect import signature
from pathlib import Path

from whatsig.errors import WhatsigError
from whatsig.params.file import Params


def run_stage(
    name: str, params: Params, inputs: Sequence[Path], out: Path, profile: str | None = None
) -> None:
    """Call `run` of the stage TRACK.STAGE, such as modes.ingest, on earlier stages' outputs."""
    tracks = params.select(profile)
    sections = {
        f"{track}.{stage}": section for track, stages in tracks for stage, section in stages
    }
    if name not in sections:
        raise WhatsigError(f"no stage {name!r}; the stages are {', '.join(sections)}")
    run = import_module(f"{__package__}.{name}").run
    _, *arguments = signature(run).parameters.values()
    wanted = [each.name.upper() for each in arguments if each.kind is not each.KEYWORD_ONLY]
    if len(inputs) != len(wanted):
        raise WhatsigError(f"{name} takes these input folders: {' '.join(wanted) or 'none'}")
    options = {"tracking": params.tracking} if "tracking" in signature(run).parameters else {}
    run(sections[name], *inputs, out=out, **options)
