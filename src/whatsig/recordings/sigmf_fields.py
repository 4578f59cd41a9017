"""What SigMF's core fields say of the samples."""

import math
import re
from contextlib import suppress
from typing import Any

import numpy as np

from whatsig.errors import WhatsigError
from whatsig.recordings.capture import Span, Tuning
from whatsig.recordings.names import HIGHEST_HZ
from whatsig.recordings.samples import Encoding, check_channels

START = "core:sample_start"
DATATYPE = re.compile(r"([cr])(?:([iu])(8|16|32)|(f)(32|64))(?:_([lb])e)?")
COUNTS = "num_channels offset trailing_bytes sample_start sample_count header_bytes".split()
FREQUENCIES = "sample_rate frequency freq_lower_edge freq_upper_edge".split()
NUMBERS = {f"core:{key}": key in COUNTS for key in COUNTS + FREQUENCIES}
"""The fields that are numbers, and whether each is a count."""


def checked(metadata: Any) -> dict[str, Any]:
    """Return metadata whose sections are all there and in order, and whose numbers are numbers."""
    if not isinstance(metadata, dict) or not isinstance(metadata.get("global"), dict):
        raise WhatsigError('it has no "global" object')
    metadata["global"] = _with_numbers(metadata["global"])
    for section in ("captures", "annotations"):
        parts = metadata.get(section) or []
        if not isinstance(parts, list) or not all(isinstance(each, dict) for each in parts):
            raise WhatsigError(f'"{section}" must be a list of objects')
        for each in parts:
            _with_numbers(each).setdefault(START, 0)
        metadata[section] = sorted(parts, key=lambda each: each[START])
    metadata["captures"] = metadata["captures"] or [
        {START: metadata["global"].get("core:offset", 0)}
    ]
    return metadata


def _with_numbers(fields: dict[str, Any]) -> dict[str, Any]:
    """Some writers quote their numbers, write counts as 4.8e4, or put null for what is unknown."""
    for key in fields.keys() & NUMBERS.keys():
        value = written = fields[key]
        if value is None:
            del fields[key]
            continue
        if isinstance(value, str):
            with suppress(ValueError):
                value = float(value)
        if type(value) not in (int, float):
            value = math.nan
        if NUMBERS[key] and 0 <= value < 2**63 and value == int(value):
            fields[key] = int(value)
        elif not NUMBERS[key] and abs(value) <= HIGHEST_HZ:
            fields[key] = value
        else:
            wanted = "a whole number" if NUMBERS[key] else "a frequency such as 2400000 or 12000.5"
            raise WhatsigError(f"{key} is {written!r:.40}, not {wanted}")
    return fields


def encoding_of(fields: dict[str, Any]) -> tuple[Encoding, bool]:
    """Return how the samples are stored, and whether they are real."""
    datatype = fields.get("core:datatype")
    if not (found := DATATYPE.fullmatch(str(datatype).lower())):
        raise WhatsigError(f"core:datatype is {datatype!r:.40}, not one such as cf32_le or cu8")
    order, real = ">" if found[6] == "b" else "<", found[1] == "r"
    dtype = np.dtype(f"{order}{found[2] or found[4]}{int(found[3] or found[5]) // 8}")
    check_channels(channels := fields.get("core:num_channels", 1))
    return Encoding(dtype, channels * (1 if real else 2)), real


def first_index(metadata: dict[str, Any]) -> int:
    """Return the index by which captures and annotations know the first sample.

    That should be `core:offset`, but some writers count from the start of each file.
    """
    offset = metadata["global"].get("core:offset", 0)
    return offset if metadata["captures"][0][START] >= offset else 0


def segments(
    metadata: dict[str, Any], dataset: Span, sample_bytes: int
) -> tuple[list[Span], tuple[Tuning, ...]]:
    """Return where in a data set the samples lie, and where the centre frequency changes."""
    position, end = dataset[0], sum(dataset) - metadata["global"].get("core:trailing_bytes", 0)
    spans, tunings, spanned, first = [], list[Tuning](), 0, first_index(metadata)
    for capture in metadata["captures"]:
        start = capture[START] - first if tunings else 0
        if (before := position + (start - spanned) * sample_bytes) >= end:
            break
        if header := capture.get("core:header_bytes", 0):
            spans.append((position, before - position))
            position, spanned = before + header, start
        if tunings and tunings[-1].first_sample == start:
            tunings.pop()
        # A capture's fields do not carry over to the next.
        center_hz = float(capture.get("core:frequency", 0)) or None
        if not tunings or center_hz != tunings[-1].center_hz:
            tunings.append(Tuning(start, center_hz))
    spans.append((position, (end - position) // sample_bytes * sample_bytes))
    if not (spans := [span for span in spans if span[1] > 0]):
        raise WhatsigError("it holds no samples")
    length = sum(size for _, size in spans) // sample_bytes
    return spans, tuple(each for each in tunings if each.first_sample < length)
