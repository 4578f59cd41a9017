"""A signal in the few words that a label or a table has room for."""

from typing import TYPE_CHECKING

from whatsig.catalog import MODES

if TYPE_CHECKING:
    from whatsig.identify.signal import Signal


def printable(text: str) -> str:
    """Keep control characters in a file's name or a label from acting on what shows it."""
    return text if text.isprintable() else ascii(text)


def mode_name(mode: str) -> str:
    return MODES[mode].name if mode in MODES else printable(mode)


def label(signal: "Signal") -> str:
    return mode_name(signal.mode) + (f" in {signal.inside.upper()}" if signal.inside else "")


def details(signal: "Signal") -> str:
    """Return the measurements that only some modes have."""
    words = [
        signal.baud and f"{signal.baud:.4g} Bd",
        signal.shift_hz and f"{signal.shift_hz:.0f} Hz shift",
        signal.wpm and f"{signal.wpm:.0f} WPM",
        signal.sideband == "reversed" and "reversed",
        signal.channel and f"channel {signal.channel}",
    ]
    return ", ".join(word for word in words if word)
