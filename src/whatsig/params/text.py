"""A YAML file's text to plain values, within limits. A fault names its cause and its line."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import YAMLError

from whatsig.errors import WhatsigError

DEEPEST, MOST_VALUES = 32, 100_000
"""Both count what aliases stand for."""
TOO_DEEP = f"nested too deeply: the limit is {DEEPEST}"
BACKSLASH = "a backslash; write paths with /, which works on Windows too"
DECIMAL_COMMA = "a comma in a number; write it as 0.5 or 30000"


@dataclass(frozen=True)
class Document:
    values: Any
    root: Node | None

    def line(self, keys: Iterable[object]) -> str:
        """Return "line N: " for the value at a path of keys, or as near to it as the file has."""
        node, where = self.root, ""
        for key in keys:
            if isinstance(node, SequenceNode) and isinstance(key, int) and key < len(node.value):
                node = node.value[key]
                where = _at(node)
            elif isinstance(node, MappingNode):
                for name, value in node.value:
                    if name.value == str(key):
                        node, where = value, _at(name)
        return where


def read_yaml(data: bytes) -> Document:
    """Parse YAML 1.2 with the library that DVC does, so that both see the same values."""
    text, yaml = _decoded(data), YAML(typ="safe", pure=True)
    yaml.max_depth = DEEPEST
    try:
        if not (root := yaml.compose(text)):
            return Document({}, None)
        _check(root)
        return Document(yaml.constructor.construct_document(root), root)
    except YAMLError as error:
        raise WhatsigError(_explained(error, text)) from error
    except (ValueError, TypeError, LookupError, AssertionError, ArithmeticError) as error:
        cause = str(error).partition("\n")[0]
        raise WhatsigError(f"a value is not what it looks like: {cause:.80}") from error


def _decoded(data: bytes) -> str:
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise WhatsigError(f"line {line}: not UTF-8; save it as UTF-8, which DVC needs") from error
    if "\0" in text:
        raise WhatsigError("not UTF-8; save it as UTF-8, which DVC needs")
    # YAML takes one for a letter, so that what it indents becomes another key.
    if found := re.search(r"^[^#\n]*?\xa0", text, re.MULTILINE):
        raise WhatsigError(_line(text, found.end()) + "a no-break space; use a plain one")
    return text


def _check(root: Node) -> None:
    """Walk the values as aliases would unfold them, and stop at a limit or at a likely slip."""
    pending, count = [(root, 1)], 1
    while pending:
        node, depth = pending.pop()
        if slip := TOO_DEEP if depth > DEEPEST else _slip(node):
            raise WhatsigError(_at(node) + slip)
        if isinstance(node, ScalarNode):
            continue
        children = node.value
        if isinstance(node, MappingNode):
            children = [each for pair in children for each in pair]
            for key, value in node.value:  # {rate: 0,002} is read as {rate: 0, 002: null}.
                if node.flow_style and value.value == "" and str(key.value)[:1].isdigit():
                    raise WhatsigError(_at(key) + DECIMAL_COMMA)
        if (count := count + len(children)) > MOST_VALUES:
            raise WhatsigError(f"with its aliases it has over {MOST_VALUES:,} values, the limit")
        pending += [(child, depth + 1) for child in reversed(children)]


def _slip(node: Node) -> str | None:
    if not isinstance(node, ScalarNode):
        return None
    if node.style == '"' and not node.value.isprintable():  # "C:\new\table"
        return BACKSLASH
    if not node.style and node.value.startswith(tuple("“”„‘’«")):  # noqa: RUF001
        return "curly quotes; use straight ones"
    if not node.style and re.fullmatch(r"[-+]?\d+,\d+([eE][-+]?\d+)?", node.value):
        return DECIMAL_COMMA
    return None


def _explained(error: Any, text: str) -> str:
    mark = getattr(error, "problem_mark", None)
    position = mark.index if mark else getattr(error, "position", None)
    cause = (getattr(error, "problem", None) or str(error)).strip().partition("\n")[0]
    if isinstance(error, MaxDepthExceededError):
        cause = TOO_DEEP
    elif isinstance(error, DuplicateKeyError):
        cause = cause.removeprefix("found ").partition(" with value")[0]
    elif "escape" in cause:
        cause = BACKSLASH
    elif position is not None and text.startswith("\t", position):
        cause = "a tab; YAML needs spaces"
    return ("" if position is None else _line(text, position)) + cause[:200]


def _line(text: str, position: int) -> str:
    number = text.count("\n", 0, position) + 1
    return f"line {number}: "


def _at(node: Node) -> str:
    return f"line {node.start_mark.line + 1}: "
