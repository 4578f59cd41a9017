"""The options that `identify`, `listen` and `serve` have in common."""

import gc
import os
from typing import TYPE_CHECKING

import click

from whatsig.recordings.names import parse_hz

if TYPE_CHECKING:
    from whatsig.identify.classify import Classifier

model_option = click.option(
    "--model", help="A bundle's folder, or models:/NAME/VERSION in the registry."
)
center_option = click.option(
    "--center", metavar="HZ", help="The radio frequency at the centre of I/Q."
)
tune_option = click.option(
    "--tune",
    metavar="HZ",
    help="Scan one channel of I/Q: a radio frequency, or an offset from the centre.",
)


def parse_all_hz(*typed: str | None) -> list[float | None]:
    return [None if each is None else parse_hz(each) for each in typed]


def load_classifier(model: str | None) -> "Classifier":
    """Call this before anything imports NumPy."""
    # As identify.threads, but OpenBLAS then never starts its other threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Modules are never garbage. To search them for it, now and at exit, takes a sixth of a run.
    gc.disable()
    from whatsig.identify.classify import BUNDLED_MODEL, Classifier
    from whatsig.registry.fetch import fetch

    gc.freeze()
    gc.enable()
    with fetch(model or str(BUNDLED_MODEL)) as bundle:
        return Classifier(bundle)
