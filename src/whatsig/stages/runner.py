"""Run a stage by its name, with its section of the parameters."""

from collections.abc import Sequence
from importlib import import_module
from inspect import signature
from pathlib import Path

from whatsig.errors import WhatsigError
from whatsig.params.base import Section, Tracking
from whatsig.params.cluster import TRAINING
from whatsig.params.file import Params, Profile
from whatsig.stages.output import digest
from whatsig.training import ranks

STAGES: dict[str, type[Section]] = {
    f"{track}.{stage}": section
    for track, stages in Profile.__annotations__.items()
    for stage, section in stages.__annotations__.items()
}
"""Each stage's name, TRACK.STAGE, and the type of its parameters."""
INPUTS = {
    "modes.augment": ["modes.ingest"],
    "modes.spectrogram": ["modes.ingest", "modes.augment"],
    "modes.evaluate": ["modes.augment", "modes.spectrogram", "off-air"],
    "iq.augment": ["iq.ingest"],
    "iq.pretrain": ["iq.augment"],
    "iq.finetune": ["iq.augment", "iq.pretrain"],
    "iq.evaluate": ["iq.augment", "iq.finetune"],
}
"""The stages whose outputs each takes. `off-air` is a folder of the user's."""
SIGNS = {
    "style.npy": "modes.ingest",
    "policy.json": "modes.augment",
    "*/bundle.json": "modes.spectrogram",
    "pretrain_validation.npy": "iq.augment",
    "dataset.json": "iq.ingest",
    "*/model/bundle.json": "iq.finetune",
    "*/run.json": "iq.pretrain",
}
"""The first of these that an output has tells its stage, whichever whatsig wrote it."""


def run_stage(
    name: str, params: Params, inputs: Sequence[Path], out: Path, profile: str | None = None
) -> None:
    """Call `run` of the stage TRACK.STAGE, such as modes.ingest, on earlier stages' outputs."""
    if name not in STAGES:
        raise WhatsigError(f"no stage {name!r}; the stages are {', '.join(STAGES)}")
    track, stage = name.split(".")
    section = getattr(getattr(params.select(profile), track), stage)
    call_stage(name, section, inputs, out, params.tracking)


def call_stage(
    name: str, section: Section, inputs: Sequence[Path], out: Path, tracking: Tracking | None = None
) -> None:
    """The same, given the stage's own section of the parameters."""
    if ranks.count() > 1 and not name.endswith(TRAINING):
        raise WhatsigError(f"{name} does not train; run it without torchrun")
    wanted = INPUTS.get(name, [])
    if len(inputs) != len(wanted):
        raise WhatsigError(f"{name} takes these input folders: {', '.join(wanted) or 'none'}")
    for folder, source in zip(inputs, wanted, strict=True):
        if source in STAGES:
            digest(folder)
            found = next((stage for sign, stage in SIGNS.items() if any(folder.glob(sign))), None)
            if found != source:
                raise WhatsigError(
                    f"{folder}: not the output of {source}; {name} takes {', '.join(wanted)}"
                )
    run = import_module(f"{__package__}.{name}").run
    options = {"tracking": tracking} if "tracking" in signature(run).parameters else {}
    run(section, *inputs, out=out, **options)
