"""`whatsig learn`."""

import time
from pathlib import Path
from typing import Annotated, Literal

import typer

from whatsig.errors import WhatsigError, first_fault


def learn(
    dataset: Annotated[
        Path, typer.Argument(help="An .npz, a RadioML or ADS-B set, or annotated SigMF recordings.")
    ],
    out: Annotated[Path, typer.Option(help="A new or empty folder for the model and its report.")],
    method: Annotated[str, typer.Option(help="flacl, flacl-scratch, awn, cvcnn, ...")] = "flacl",
    labels: Annotated[
        float, typer.Option(help="The share of the training split that keeps its labels.")
    ] = 1.0,
    minutes: Annotated[float, typer.Option(help="Wall time for the whole command.")] = 10.0,
    seed: int = 0,
    augment: Annotated[
        str, typer.Option(metavar="NAME,...", help="Augmentations of labelled frames; '' for none.")
    ] = "time-warp,rotation,inversion,dropout",
    frame_length: Annotated[int, typer.Option(help="Samples in a frame cut from SigMF.")] = 128,
    group_by: Annotated[
        Literal["file", "burst"],
        typer.Option(help="What stays within one split: a SigMF file, or just one annotation."),
    ] = "file",
    register_as: Annotated[
        str | None, typer.Option(help="Also register the model in MLflow, under this name.")
    ] = None,
    tracking_uri: Annotated[
        str, typer.Option(envvar="MLFLOW_TRACKING_URI", help="The MLflow for --register-as.")
    ] = "sqlite:///mlflow.db",
) -> None:
    """Train a classifier of I/Q frames on your data, and report how good it is."""
    started = time.monotonic()
    from pydantic import ValidationError

    from whatsig.params.base import Tracking
    from whatsig.params.iq import Policy
    from whatsig.params.iq_sources import File
    from whatsig.stages.iq.learn import learn as learn_from

    try:
        learned = learn_from(
            File(kind="file", path=dataset, frame_length=frame_length, group_by=group_by),
            out,
            method=method,
            labels=labels,
            minutes=minutes,
            seed=seed,
            policy=Policy.model_validate({"finetune": augment.replace(",", " ").split()}),
            register_as=register_as,
            tracking=Tracking(uri=tracking_uri),
            started=started,
        )
    except ValidationError as error:
        raise WhatsigError(first_fault(error)) from error
    scores = f"Accuracy {100 * learned.accuracy:.1f} %, kappa {learned.kappa:.3f}"
    typer.echo(f"{scores}, on {learned.test_frames:,} test frames.")
    typer.echo(
        f"Model: {', '.join([str(out), *learned.references])}\nReport: {out / 'report.html'}"
    )
