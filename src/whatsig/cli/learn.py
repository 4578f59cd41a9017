"""`whatsig learn`."""

import time
from contextlib import nullcontext
from pathlib import Path
from typing import Literal

import click

from whatsig.cli.options import parse_all_hz
from whatsig.cli.predict import recording_options
from whatsig.cli.table import printable
from whatsig.errors import WhatsigError, first_fault


@click.command()
@click.argument(
    "dataset",
    type=Path,
    help="A folder per class, a CSV of files and labels, annotated SigMF, or frames (.npz, ...).",
)
@click.option(
    "--out", type=Path, required=True, help="A new or empty folder for the model and its report."
)
@click.option("--method", help="invariant (the default for I/Q), flacl, awn, cvcnn, ...")
@click.option(
    "--labels", default=1.0, help="The share of the training split that keeps its labels."
)
@click.option("--minutes", default=10.0, help="Wall time for the whole command.")
@click.option("--seed", default=0)
@click.option(
    "--augment",
    default="time-warp,rotation,inversion,dropout",
    metavar="NAME,...",
    help="Augmentations for the papers' methods; '' for none.",
)
@click.option(
    "--carrier",
    type=click.Choice(["auto", "nuisance", "evidence"]),
    default="auto",
    help="Whether a signal's offset from the centre says anything about its class.",
)
@click.option("--frame-length", type=int, help="Samples in a frame: 128 of I/Q, 1024 of audio.")
@recording_options
@click.option(
    "--group-by",
    type=click.Choice(["file", "burst"]),
    default="file",
    help="What stays within one split: a whole file, or just one annotation.",
)
@click.option(
    "--base", "--model", help="The identifier that audio is taught to; the bundled one by default."
)
@click.option("--register-as", help="Also register the model in MLflow, under this name.")
@click.option(
    "--tracking-uri",
    envvar="MLFLOW_TRACKING_URI",
    show_envvar=True,
    default="sqlite:///mlflow.db",
    help="The MLflow for --register-as.",
)
def learn(
    dataset: Path,
    out: Path,
    method: str | None,
    labels: float,
    minutes: float,
    seed: int,
    augment: str,
    carrier: str,
    frame_length: int | None,
    rate: str | None,
    datatype: str | None,
    iq: bool | None,
    group_by: Literal["file", "burst"],
    base: str | None,
    register_as: str | None,
    tracking_uri: str,
) -> None:
    """Train a classifier on your I/Q, or teach the identifier your audio, and report on it."""
    started = time.monotonic()
    from pydantic import ValidationError

    from whatsig.params.base import Tracking
    from whatsig.params.iq import Policy
    from whatsig.params.iq_sources import File
    from whatsig.registry.fetch import fetch
    from whatsig.stages.iq.learn import learn as learn_from

    cutting = {"frame_length": frame_length, "group_by": group_by}
    hints = {"sample_rate_hz": parse_all_hz(rate)[0], "datatype": datatype, "iq": iq}
    policy = {"finetune": augment.replace(",", " ").split(), "carrier": carrier}
    try:
        with fetch(base) if base else nullcontext() as identifier:
            learned = learn_from(
                File.model_validate({"kind": "file", "path": dataset, **cutting, **hints}),
                out,
                method=method,
                labels=labels,
                minutes=minutes,
                seed=seed,
                policy=Policy.model_validate(policy),
                base=identifier,
                register_as=register_as,
                tracking=Tracking(uri=tracking_uri),
                started=started,
            )
    except ValidationError as error:
        raise WhatsigError(first_fault(error)) from error
    for line in learned.summary:
        print(printable(line))
    print(f"Model: {', '.join([str(out), *learned.references])}\nReport: {out / 'report.html'}")
