"""`whatsig identify`."""

import json
import sys
from functools import partial
from typing import TYPE_CHECKING

import click

from whatsig.cli.options import (
    center_option,
    load_classifier,
    model_option,
    parse_all_hz,
    tune_option,
)
from whatsig.cli.table import print_signals, print_texts, printable
from whatsig.errors import WhatsigError

if TYPE_CHECKING:
    from whatsig.identify.signal import Signal

_file = partial(click.option, metavar="FILE")


@click.command()
@click.argument(
    "files", nargs=-1, required=True, metavar="FILE...", help="Audio or I/Q recordings."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line a file.")
@model_option
@click.option("--among", metavar="ID,...", help="Choose the likeliest of these modes.")
@click.option("--decode", is_flag=True, help="Print each signal's text, as fldigi reads it.")
@click.option("--rate", metavar="HZ", help="The sample rate of I/Q, such as 2400000 or 2.4M.")
@center_option
@tune_option
@click.option("--format", "datatype", metavar="FORMAT", help="Of raw I/Q: cu8, cs8, cs16 or cf32.")
@click.option("--iq/--audio", default=None, help="What two channels are, if the file cannot say.")
@_file("--plot", help="Draw the waterfall (.png, .svg, .pdf); {name} is the recording's.")
@_file("--sigmf", help="Write SigMF annotations (.sigmf-meta).")
@_file("--labels", help="Write labels for Audacity (.txt).")
@_file("--csv", help="Write a table of all the signals (.csv).")
@click.option("--overwrite", is_flag=True, help="Replace an earlier plot, labels or table.")
@click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="Files at once; one a core if not set."
)
def identify(
    files: tuple[str, ...],
    as_json: bool,
    model: str | None,
    among: str | None,
    decode: bool,
    rate: str | None,
    center: str | None,
    tune: str | None,
    datatype: str | None,
    iq: bool | None,
    plot: str | None,
    sigmf: str | None,
    labels: str | None,
    csv: str | None,
    overwrite: bool,
    jobs: int | None,
) -> None:
    """Name the signals in audio or I/Q recordings."""
    classifier = load_classifier(model)
    from whatsig.exports.exporter import Exporter
    from whatsig.identify.naming import labels_in
    from whatsig.identify.stream import check_among
    from whatsig.recordings.recording import Hints
    from whatsig.wideband.many import identify_recordings

    rate_hz, center_hz, tune_hz = parse_all_hz(rate, center, tune)
    hints = Hints(rate_hz, center_hz, datatype, True if tune and iq is None else iq)
    exporter = Exporter(files, plot, sigmf, labels, csv, overwrite)
    choices = check_among(classifier, labels_in(among or "", classifier))
    if among is not None and not choices:
        raise WhatsigError("--among names no mode; see `whatsig modes`")
    if decode:
        from whatsig.decoding import decode as decoding

        decoding.check_host()
    failed = False
    outcomes = identify_recordings(files, classifier, choices, hints, tune_hz, jobs)
    for file, outcome in zip(files, outcomes, strict=True):
        if isinstance(outcome, WhatsigError):
            failed = True
            _print_fault(file, outcome, as_json)
            continue
        recording, signals = outcome
        texts: list[str | None] = [None] * len(signals)
        try:
            texts = decoding.decode(recording, signals, classifier) if decode else texts
        except WhatsigError as error:  # The signals are still worth having.
            failed = True
            _print_fault(file, error, as_json=False)
        _print_answer(file, signals, texts, bool(recording.iq), as_json)
        try:
            exporter.add(file, recording, signals)
        except WhatsigError as error:
            failed = True
            _print_fault(file, error, as_json=False)
    exporter.finish()
    sys.exit(int(failed))


def _print_fault(file: str, error: WhatsigError, as_json: bool) -> None:
    if as_json:
        print(json.dumps({"file": file, "error": str(error)}), flush=True)
    else:
        print(f"whatsig: {printable(file)}: {printable(str(error))}", file=sys.stderr)


def _print_answer(
    file: str, signals: list["Signal"], texts: list[str | None], iq: bool, as_json: bool
) -> None:
    if as_json:
        found = [
            signal.to_json() | ({} if text is None else {"text": text})
            for signal, text in zip(signals, texts, strict=True)
        ]
        print(json.dumps({"file": file, "signals": found}), flush=True)
    elif signals:
        print(printable(file))
        print_signals(signals, iq)
        print_texts(signals, texts, iq)
    else:
        print(f"{printable(file)}: no signal")
