"""Signals as the annotations of a new SigMF metadata file."""

import json
import re
from collections.abc import Sequence
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

from whatsig.exports.words import details, label
from whatsig.identify.signal import Signal
from whatsig.recordings.audio import open_audio
from whatsig.recordings.capture import Capture
from whatsig.recordings.recording import Recording
from whatsig.recordings.sigmf_fields import START, first_index
from whatsig.recordings.sigmf_files import ARCHIVE

SIGMF_VERSION = "1.2.0"
GENERATOR = "whatsig"


def sigmf_annotations(recording: Recording, signals: Sequence[Signal], folder: Path) -> bytes:
    """Return metadata to be kept in a folder: the recording's own, if any, and the signals.

    It points at the samples if SigMF allows: they lie in that folder, in a format that it knows.
    """
    capture = recording.capture or open_audio(recording.path)
    metadata = _described(capture)
    fields = metadata["global"] | {"core:sample_rate": capture.rate_hz}
    if not re.match(r"\d+\.\d+\.\d", str(fields.get("core:version"))):
        fields["core:version"] = SIGMF_VERSION
    captures = metadata["captures"]
    if len(capture.tunings) == 1 and (center_hz := capture.tunings[0].center_hz) is not None:
        captures = [each | {"core:frequency": center_hz} for each in captures]
    if _reachable(capture, folder):
        fields = _without(fields, "core:metadata_only") | {"core:dataset": capture.file.name}
    else:  # SigMF forbids the fields of a non-conforming data set beside this one.
        fields = _without(fields, "core:dataset", "core:trailing_bytes")
        fields["core:metadata_only"] = True
        captures = [_without(each, "core:header_bytes") for each in captures]
    theirs = [old for old in metadata["annotations"] if old.get("core:generator") != GENERATOR]
    ours = [_annotation(signal, capture.rate_hz, first_index(metadata)) for signal in signals]
    annotations = sorted(theirs + ours, key=itemgetter(START))
    metadata = {"global": fields, "captures": captures, "annotations": annotations}
    return (json.dumps(metadata, indent=2) + "\n").encode()


def _without(fields: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in keys}


def _described(capture: Capture) -> dict[str, Any]:
    if capture.sigmf:
        return capture.sigmf
    dtype, segment = capture.encoding.dtype, {START: 0}
    order = "" if dtype.itemsize == 1 else "_be" if dtype.byteorder == ">" else "_le"
    name = f"{dtype.kind}{8 * dtype.itemsize}{order}" if _has_datatype(capture) else "f32_le"
    fields: dict[str, Any] = {"core:datatype": ("r" if capture.real else "c") + name}
    if capture.real and capture.encoding.columns > 1:
        fields["core:num_channels"] = capture.encoding.columns
    if _in_one_piece(capture):
        ((first, size),) = capture.spans()
        size -= size % capture.encoding.sample_bytes
        if first:
            segment["core:header_bytes"] = first
        if trailing := capture.file.stat().st_size - first - size:
            fields["core:trailing_bytes"] = trailing
    return {"global": fields, "captures": [segment], "annotations": []}


def _has_datatype(capture: Capture) -> bool:
    return capture.encoding.dtype.itemsize != 3 and not capture.encoding.law


def _in_one_piece(capture: Capture) -> bool:
    return _has_datatype(capture) and len(list(islice(capture.spans(), 2))) == 1


def _reachable(capture: Capture, folder: Path) -> bool:
    plain = capture.file.suffix.lower() != ARCHIVE if capture.sigmf else _in_one_piece(capture)
    nameable = capture.file.name.isprintable() and not set(capture.file.name) & set('\\:*?"<>|')
    return plain and nameable and capture.file.parent.samefile(folder)


def _annotation(signal: Signal, rate_hz: float, first: int) -> dict[str, Any]:
    """SigMF wants the edges at the radio frequency if that is known, and else from the centre."""
    middle = signal.center_hz if signal.rf_hz is None else signal.rf_hz
    start = round(signal.start_s * rate_hz)
    notes = [f"confidence {signal.confidence:.0%}", f"SNR {signal.snr_db:.0f} dB", details(signal)]
    return {
        START: first + start,
        "core:sample_count": max(round(signal.end_s * rate_hz) - start, 1),
        "core:freq_lower_edge": round(middle - signal.bandwidth_hz / 2, 1),
        "core:freq_upper_edge": round(middle + signal.bandwidth_hz / 2, 1),
        "core:label": signal.mode,
        "core:comment": ", ".join(filter(None, [label(signal), *notes])),
        "core:generator": GENERATOR,
    }
