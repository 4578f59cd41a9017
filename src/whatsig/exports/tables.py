"""Signals as CSV, and as a label track for Audacity."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

from whatsig.exports.words import label, printable
from whatsig.identify.signal import Signal

COLUMNS = (
    "mode family confidence center_hz rf_hz bandwidth_hz snr_db start_s end_s "
    "baud shift_hz wpm sideband inside"
).split()


def csv_table(results: Mapping[str, Iterable[Signal]]) -> bytes:
    """Return a row for each signal of each file. The BOM tells Excel that it is UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["file", *COLUMNS, "alternatives", "channel"])
    for file, signals in results.items():
        for signal in signals:
            others = " ".join(f"{each.mode}:{each.confidence}" for each in signal.alternatives)
            cells = [file, *(getattr(signal, column) for column in COLUMNS), others, signal.channel]
            writer.writerow(_as_text(cell) if isinstance(cell, str) else cell for cell in cells)
    return text.getvalue().encode("utf-8-sig")


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, even in quotes."""
    cell = printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def audacity_labels(signals: Sequence[Signal], iq: bool = False) -> bytes:
    """Return what File > Import > Labels reads: times and text, then a line with the band.

    Audacity shows I and Q as two real tracks, so the bands of I/Q go in the text instead.
    """
    lines = []
    for signal in sorted(signals, key=lambda signal: signal.start_s):
        where = f" at {signal.center_hz:+.0f} Hz" if iq else ""
        lines.append(f"{signal.start_s:.6f}\t{signal.end_s:.6f}\t{label(signal)}{where}\n")
        if not iq:
            low, high = (signal.center_hz + side * signal.bandwidth_hz / 2 for side in (-1, 1))
            lines.append(f"\\\t{max(low, 0):.6f}\t{high:.6f}\n")
    return "".join(lines).encode()
