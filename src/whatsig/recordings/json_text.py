"""JSON as people's editors save it, within limits. A fault names its cause and its line."""

import json
import re
from typing import Any

from whatsig.errors import WhatsigError

MOST_VALUES = 2_500_000
DEEPEST = 32
SLIPS = (
    (r"[“”„‘’]", "curly quotes; use straight ones"),  # noqa: RUF001
    (r"\\", "a single backslash; write \\\\ or /"),
    (r"'", "single quotes; use double ones"),
    (r"//|/\*|#", "a comment, which JSON does not allow"),
    (r"\xa0", "a no-break space; use a plain one"),
    (r"(?<=\d,)\d", "a comma in a number; write it as 2400000 or 0.5"),
    (r"\Z", "it ends too soon"),
)
"""What may stand where the parser gave up, and what to say of it."""


def read_json(data: bytes) -> Any:
    """Parse UTF-8, with or without a BOM, UTF-16 or Windows-1252."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
    if sum(map(text.count, ",[{")) > MOST_VALUES:
        raise WhatsigError(f"over {MOST_VALUES:,} values, the limit")
    try:
        value = json.loads(text, strict=False, object_pairs_hook=lambda pairs: _unique(pairs, text))
        _check_depth(value)
    except json.JSONDecodeError as error:
        raise WhatsigError(_explained(error)) from error
    except RecursionError:
        raise WhatsigError(f"nested over {DEEPEST} deep, the limit") from None
    except ValueError as error:
        raise WhatsigError("a number has too many digits") from error
    return value


def _unique(pairs: list[tuple[str, Any]], text: str) -> dict[str, Any]:
    """Programs differ on which of two values they take."""
    if len(fields := dict(pairs)) < len(pairs):
        for key, value in pairs:
            if value is not fields[key] and value != fields[key]:
                written = json.dumps(key, ensure_ascii=False)
                line = _line(text, text.rfind(written)) if text.count(written) == 2 else ""
                raise WhatsigError(f"{line}duplicate key {key[:80]!r}, with two values")
    return fields


def _check_depth(value: Any) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(DEEPEST):
        level = [
            child
            for each in level
            for child in (each.values() if isinstance(each, dict) else each)
            if isinstance(child, dict | list)
        ]
    if level:
        raise RecursionError


def _explained(error: json.JSONDecodeError) -> str:
    text, before = error.doc, error.doc[: error.pos].rstrip()
    if before.endswith(",") and text.startswith(("}", "]"), error.pos):
        return f"{_line(text, len(before))}a comma before a closing bracket"
    if "escape" in error.msg:
        return _line(text, error.pos) + SLIPS[1][1]
    causes = (cause for pattern, cause in SLIPS if re.compile(pattern).match(text, error.pos))
    return _line(text, error.pos) + next(causes, error.msg.lower().removesuffix(" starting at"))


def _line(text: str, position: int) -> str:
    number = text.count("\n", 0, position) + 1
    return f"line {number}: "
