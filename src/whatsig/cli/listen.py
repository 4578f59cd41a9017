"""`whatsig listen`."""

import json
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from whatsig.cli.options import (
    center_option,
    load_classifier,
    model_option,
    parse_all_hz,
    tune_option,
)
from whatsig.cli.table import print_table, printable
from whatsig.errors import WhatsigError

if TYPE_CHECKING:
    from whatsig.cli.live_views import View
    from whatsig.live.inputs import Input
    from whatsig.live.listener import Listener
    from whatsig.live.steer import Steering

STALLED_S = 5.0
OVERRUN_NOTICE_S = 60.0


@click.command()
@click.argument("source", required=False, metavar="[-]", help="A dash reads standard input.")
@click.option("--device", metavar="NAME", help="A sound card: its number, or its name.")
@click.option("--list-devices", is_flag=True, help="List the sound cards, and exit.")
@click.option("--rate", metavar="HZ", help="The sample rate, such as 48000 or 2.4M.")
@click.option("--format", "datatype", metavar="FORMAT", help="Read I/Q: cu8, cs8, cs16 or cf32.")
@center_option
@tune_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line an answer.")
@click.option("--fldigi", is_flag=True, help="Set a running fldigi's modem and carrier.")
@click.option(
    "--fldigi-address", metavar="HOST:PORT", help="Where that fldigi is, if not at 127.0.0.1:7362."
)
@model_option
def listen(
    source: str | None,
    device: str | None,
    list_devices: bool,
    rate: str | None,
    datatype: str | None,
    center: str | None,
    tune: str | None,
    as_json: bool,
    fldigi: bool,
    fldigi_address: str | None,
    model: str | None,
) -> None:
    """Name signals live, from a sound card or a pipe."""
    if list_devices:
        return _list_devices(as_json)
    rate_hz, center_hz, tune_hz = parse_all_hz(rate, center, tune)
    steers = fldigi or fldigi_address is not None
    if source not in (None, "-"):
        raise WhatsigError("listen takes a dash or --device; for a file, use `whatsig identify`")
    if source and (device is not None or sys.stdin is None or sys.stdin.isatty()):
        raise WhatsigError("a dash reads samples from a pipe, not from a terminal or a --device")
    if not (source and datatype) and (datatype, center, tune) != (None, None, None):
        raise WhatsigError("I/Q comes from a pipe, and needs a dash and --format")
    if steers and datatype:
        raise WhatsigError("--fldigi needs the audio that fldigi hears, not I/Q")

    classifier = load_classifier(model)
    from whatsig.cli.live_views import open_view
    from whatsig.live.listener import Listener

    with ExitStack() as stack:
        steering = None
        if steers:
            from whatsig.live.steer import ADDRESS, Steering, connect

            steering = Steering(connect(fldigi_address or ADDRESS))
        if source:
            from whatsig.live.pipe import open_pipe

            # A reader of its own: Python aborts at exit if a thread still waits on sys.stdin's.
            heard = open_pipe(open(0, "rb", closefd=False), rate_hz, datatype)  # noqa: SIM115
        else:
            from whatsig.live.sound_card import find_device, open_sound_card

            heard = stack.enter_context(open_sound_card(find_device(device), rate_hz))
        listener = Listener(classifier, heard.rate_hz, heard.iq, center_hz, tune_hz)
        stop = stack.enter_context(_interruptible())
        stack.enter_context(_until_unread())
        view = stack.enter_context(open_view(heard, as_json, clock=not source))
        try:
            _run(heard, listener, steering, view, stop)
        finally:
            view.finish(listener.flush())
    return None


def _run(
    heard: "Input",
    listener: "Listener",
    steering: "Steering | None",
    view: "View",
    stop: threading.Event,
) -> None:
    arrived, overran = time.monotonic(), -OVERRUN_NOTICE_S
    for block in heard.blocks:
        if stop.is_set():
            return
        if block.overrun and time.monotonic() >= overran + OVERRUN_NOTICE_S:
            overran = time.monotonic()
            view.notice("overrun: some audio was lost, as this computer fell behind")
        for tick in listener.feed(block.samples):
            view.show(tick)
            for notice in (tick.notice, steering and steering.steer(tick.current, tick.now_s)):
                if notice:
                    view.notice(notice)
        if len(block.samples):
            arrived = time.monotonic()
        elif time.monotonic() > arrived + STALLED_S:
            arrived = float("inf")
            view.notice(f"the input is silent: nothing has arrived for {STALLED_S:.0f} s")


@contextmanager
def _interruptible() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C, or a SIGTERM, into an event, so that every id gets its last line."""
    stop = threading.Event()
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def interrupt(*_: object) -> None:
        stop.set()
        restore()

    for number in before:
        signal.signal(number, interrupt)
    try:
        yield stop
    finally:
        restore()


@contextmanager
def _until_unread() -> Iterator[None]:
    """End quietly when the reader of standard output has gone, as `head` does."""
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _list_devices(as_json: bool) -> None:
    from whatsig.live.sound_card import devices

    found = devices()
    if as_json:
        for each in found:
            print(json.dumps(asdict(each)))
    elif found:
        rows = [
            (
                str(each.number),
                printable(each.name) + " (default)" * each.default,
                each.system,
                str(each.channels),
                f"{each.rate_hz:.0f} Hz",
            )
            for each in found
        ]
        headers = ("Number", "Name", "System", "Channels", "Rate")
        print_table(headers, rows, right={"Number", "Channels", "Rate"})
    else:
        print("No sound card can record here.")
