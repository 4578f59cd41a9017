"""Tables and users' text in the terminal."""

import shutil
import textwrap
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from whatsig.exports.words import details, label, mode_name, printable

if TYPE_CHECKING:
    from whatsig.identify.signal import Signal

__all__ = ["cells", "print_signals", "print_table", "print_texts", "printable"]


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[str]], right: Collection[str] = ()
) -> None:
    """Print cells as plain text, never as markup, and never cut short."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        table.add_column(
            header,
            justify="right" if header in right else "left",
            overflow="fold",
            no_wrap=header in right or header == headers[0],
        )
    for row in rows:
        table.add_row(*map(Text, row))
    plain = partial(Console, emoji=False, markup=False, highlight=False)
    (console if (console := plain()).is_terminal else plain(width=200)).print(table)


def print_signals(signals: Sequence["Signal"], iq: bool = False) -> None:
    """Print a row for each signal, then what each of their modes is and what decodes it."""
    rows = [cells(signal, iq) for signal in signals]
    headers = [header for header in rows[0] if any(row[header] for row in rows)]
    right = set(headers) - {"Mode", "Details"}
    print_table(headers, ([row[header] for header in headers] for row in rows), right)
    modes = {each.mode: about for each in signals if "summary" in (about := each.to_json())}
    print(end="\n" * bool(modes))
    for mode, about in modes.items():
        decoder = f" Decode it with {about['decoder']}." if about.get("decoder") else ""
        print(f"{mode_name(mode)}: {printable(about['summary']).rstrip('.')}.{decoder}")


def print_texts(signals: Sequence["Signal"], texts: Sequence[str | None], iq: bool = False) -> None:
    """Print what each signal said, in order of time. A bar sets it off from whatsig's own words."""
    said = [(signal, text) for signal, text in zip(signals, texts, strict=True) if text is not None]
    width = max(shutil.get_terminal_size().columns - 4, 20)
    for signal, text in sorted(said, key=lambda pair: pair[0].start_s):
        cell = cells(signal, iq)
        place = cell["Frequency"] or cell["Offset"] or cell["Centre"]
        print(f"\n{cell['Mode']} at {place}, {cell['Time']}:{' no text' * (not text)}")
        for line in text.splitlines():
            for part in textwrap.wrap(line, width) or [""]:
                print(f"  | {part}")


def cells(signal: "Signal", iq: bool) -> dict[str, str]:
    others = [other for other in signal.alternatives[:2] if other.confidence >= 0.01]
    or_else = ", ".join(f"or {mode_name(each.mode)} {each.confidence:.0%}" for each in others)
    width, places = signal.bandwidth_hz, 1 if signal.end_s - signal.start_s >= 0.5 else 2
    return {
        "Mode": label(signal),
        "Confidence": f"{signal.confidence:.0%}",
        "Frequency": "" if signal.rf_hz is None else f"{signal.rf_hz / 1e6:.6f} MHz",
        "Offset": f"{round(signal.center_hz):+d} Hz" if iq and signal.rf_hz is None else "",
        "Centre": "" if iq else f"{signal.center_hz:.0f} Hz",
        "Width": f"{width:.0f} Hz" if width < 10_000 else f"{width / 1e3:.0f} kHz",
        "SNR": f"{round(signal.snr_db)} dB",
        "Time": f"{signal.start_s:.{places}f}-{signal.end_s:.{places}f} s",
        "Details": "; ".join(filter(None, [details(signal), or_else])),
    }
