"""The error that users see as one line instead of a traceback."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError
    from pydantic_core import ErrorDetails


class WhatsigError(Exception):
    """A fault that the user can mend. Its message is one line and names the cause."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return " (did you mean ...?)" for the choices nearest to a mistyped word, or nothing."""
    import difflib

    nearest = difflib.get_close_matches(word, list(choices), n=2, cutoff=0.7)
    return f" (did you mean {' or '.join(sorted(nearest))}?)" if nearest else ""


def first_fault(error: "ValidationError") -> str:
    """Describe a failed validation in one line: where, and what is wrong."""
    fault = _first(error)
    message = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"]
    where = ".".join(map(str, fault["loc"]))
    return " ".join((f"{where}: " * bool(where) + message.removeprefix("Value error, ")).split())


def fault_place(error: "ValidationError") -> tuple[int | str, ...]:
    """Return the keys that lead to the `first_fault`."""
    return _first(error)["loc"]


def _first(error: "ValidationError") -> "ErrorDetails":
    """A mistyped key is both unknown and, if required, missing. The unknown one is the cause."""
    return min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
