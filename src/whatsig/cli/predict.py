"""`whatsig predict`."""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whatsig.cli.options import parse_all_hz
from whatsig.cli.table import printable
from whatsig.errors import WhatsigError

if TYPE_CHECKING:
    from whatsig.identify.labelling import Model
    from whatsig.recordings.recording import Hints

Line = tuple[str, dict[str, Any]]
"""What an answer is about, and the answer."""


def recording_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say what the files themselves do not."""
    for option in (
        click.option("--iq/--audio", default=None, help="What two channels are."),
        click.option("--format", "datatype", help="Of raw I/Q: cu8, cs8, cs16 or cf32."),
        click.option("--rate", metavar="HZ", help="The sample rate of files that state none."),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("model", help="A folder from `learn`, or models:/NAME/VERSION or @ALIAS.")
@click.argument(
    "files",
    nargs=-1,
    required=True,
    metavar="FILE...",
    help="Recordings, folders of them, or frames in an .npy or .npz.",
)
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
@click.option("--forced", is_flag=True, help="Always choose a class; never answer unknown.")
@click.option("--whole", is_flag=True, help="One answer a file, even for annotations or frames.")
@recording_options
def predict(
    model: str,
    files: tuple[str, ...],
    as_json: bool,
    forced: bool,
    whole: bool,
    rate: str | None,
    datatype: str | None,
    iq: bool | None,
) -> None:
    """Label recordings: one line for each, or for each of its annotations or frames."""
    from whatsig.identify.frames import reading
    from whatsig.identify.labelling import open_model
    from whatsig.recordings.recording import Hints
    from whatsig.registry.fetch import fetch

    hints = Hints(parse_all_hz(rate)[0], None, datatype, iq)
    with fetch(model) as folder:
        bundle = open_model(folder)
    names, failed = [*_expanded(files)], False
    for name in names:
        try:
            with reading(Path(name)):
                for about, answer in _lines(bundle, name, hints, forced, whole, len(names) > 1):
                    text = f"{printable(about)}\t{printable(answer['label'])}"
                    print(json.dumps(answer) if as_json else f"{text}\t{answer['confidence']:.2f}")
        except WhatsigError as error:
            failed = True
            print(f"whatsig: {printable(str(error))}", file=sys.stderr)
            if as_json:
                cause = str(error).removeprefix(f"{Path(name)}: ")
                print(json.dumps({"file": name, "error": cause}))
    sys.exit(int(failed))


def _expanded(files: tuple[str, ...]) -> Iterator[str]:
    from whatsig.sources.collection import recordings_in

    for name in files:
        if not (found := [*map(str, recordings_in(Path(name)))] if Path(name).is_dir() else [name]):
            raise WhatsigError(f"{name}: holds no recordings")
        yield from found


def _lines(
    model: "Model", name: str, hints: "Hints", forced: bool, whole: bool, several: bool
) -> Iterator[Line]:
    from whatsig.identify import frames, labelling
    from whatsig.recordings.examples import Item

    file = Path(name)
    if (
        isinstance(model, frames.FrameModel)
        and (array := labelling.frames_in(model, file)) is not None
    ):
        if whole:
            yield name, {"file": name, **asdict(labelling.pooled(model, array, forced))}
            return
        for number, answer in enumerate(frames.predict(model, array, forced)):
            where = {"file": name, "frame": number} if several else {}
            yield f"{name} " * several + str(number), where | asdict(answer)
        return
    items = [Item(file)] if whole else None
    for item, answer in labelling.predict_recording(model, file, hints, items=items, forced=forced):
        place = {key: value for key, value in asdict(item).items() if value is not None}
        yield item.name(Path()), place | {"file": name} | asdict(answer)
