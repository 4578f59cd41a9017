"""SigMF recordings: a pair of files, or an archive."""

import re
from pathlib import Path, PurePosixPath
from typing import Any

from whatsig.errors import WhatsigError
from whatsig.recordings.capture import Capture, Span, file_faults
from whatsig.recordings.json_text import read_json
from whatsig.recordings.sigmf_fields import checked, encoding_of, segments

META, DATA, ARCHIVE = SUFFIXES = ".sigmf-meta", ".sigmf-data", ".sigmf"
COLLECTION = ".sigmf-collection"
COMPRESSED = tuple(f"{ARCHIVE}.{each}" for each in ("gz", "xz", "zip"))
LARGEST_META_BYTES = 64 * 2**20
MOST_MEMBERS = 1000


def is_sigmf(file: Path) -> bool:
    return file.name.lower().endswith((*SUFFIXES, COLLECTION, *COMPRESSED))


def sibling(file: Path, suffix: str) -> Path:
    """Return the other file of a pair. Its suffix is in capitals if this one's is."""
    return file.with_suffix(suffix.upper() if file.suffix.isupper() else suffix)


def sigmf_capture(file: Path, rate_hz: float | None) -> Capture:
    """Open a recording for streaming. A rate that is given overrides the metadata's."""
    metadata, data, span = _located(file)
    encoding, real = encoding_of(metadata["global"])
    if not (rate_hz := rate_hz or metadata["global"].get("core:sample_rate")):
        raise WhatsigError("its metadata has no sample rate; give --rate")
    spans, tunings = segments(metadata, span, encoding.sample_bytes)
    return Capture(data, encoding, spans.copy, float(rate_hz), tunings, real, metadata)


def check_hash(file: Path) -> None:
    """Read a recording through, and refuse it if its metadata has a hash that does not match."""
    from sigmf.hashing import calculate_sha512

    metadata, data, (first, size) = _located(file)
    stated = str(metadata["global"].get("core:sha512") or "").lower()
    with file_faults():
        if stated and calculate_sha512(data, offset=first, size=size) != stated:
            raise WhatsigError("not a whole SigMF recording: its samples do not match core:sha512")


def _located(file: Path) -> tuple[dict[str, Any], Path, Span]:
    """Return the metadata, and the file and the stretch of it that are the data set."""
    if file.name.lower().endswith(COMPRESSED):
        raise WhatsigError("a compressed SigMF archive cannot be streamed; unpack it first")
    if file.suffix.lower() == COLLECTION:
        raise WhatsigError(f"a SigMF collection only lists recordings; give their {META} files")
    with file_faults():
        return _in_archive(file) if file.suffix.lower() == ARCHIVE else _in_pair(file)


def _in_pair(file: Path) -> tuple[dict[str, Any], Path, Span]:
    if not (meta := file if file.suffix.lower() == META else sibling(file, META)).is_file():
        raise WhatsigError(f"its {META} file is missing")
    _check_size(meta.stat().st_size)
    metadata = _parsed(meta.read_bytes())
    data = file if file.suffix.lower() == DATA else sibling(file, DATA)
    # A pair that was renamed may still state its old name.
    if (name := _dataset(metadata)) and ((meta.parent / name).is_file() or not data.is_file()):
        data = meta.parent / name
    if not data.is_file():
        if metadata["global"].get("core:metadata_only"):
            raise WhatsigError("it is core:metadata_only, and has no samples")
        raise WhatsigError(f"its {repr(name) if name else DATA} file is missing")
    return metadata, data, (0, data.stat().st_size)


def _in_archive(file: Path) -> tuple[dict[str, Any], Path, Span]:
    import tarfile

    try:
        with tarfile.open(file, "r:") as archive:
            members = {}
            for count, member in enumerate(archive):
                if count == MOST_MEMBERS:
                    raise WhatsigError(f"the archive holds over {MOST_MEMBERS} files, the limit")
                path = PurePosixPath(member.name)
                # macOS packs each file's attributes beside it, under the same suffix.
                if member.isfile() and not member.issparse() and not path.name.startswith("._"):
                    members[path] = member
            metas = [path for path in members if path.suffix.lower() == META]
            if len(metas) > 1:
                raise WhatsigError("the archive holds several recordings; unpack it with tar")
            if not metas:
                raise WhatsigError(f"the archive holds no {META} file")
            _check_size((meta := members[metas[0]]).size)
            archive.fileobj.seek(meta.offset_data)
            content = archive.fileobj.read(meta.size)
    except (tarfile.TarError, ValueError, OverflowError, MemoryError, RecursionError) as error:
        raise WhatsigError("not a whole SigMF archive, or a compressed one") from error
    metadata = _parsed(content)
    for path in (metas[0].parent / _dataset(metadata), metas[0].with_suffix(DATA)):
        if data := members.get(path):
            return metadata, file, (data.offset_data, data.size)
    raise WhatsigError(f"the archive holds no {DATA} file")


def _check_size(meta_bytes: int) -> None:
    if not 0 <= meta_bytes <= LARGEST_META_BYTES:
        raise WhatsigError("its metadata is over 64 MiB, the limit")


def _parsed(content: bytes) -> dict[str, Any]:
    try:
        return checked(read_json(content))
    except WhatsigError as error:
        raise WhatsigError(f"its SigMF metadata: {error}") from error


def _dataset(metadata: dict[str, Any]) -> str:
    name = metadata["global"].get("core:dataset", "")
    if not isinstance(name, str) or re.search(r"[/\\\0]|^[A-Za-z]:", name):
        raise WhatsigError("core:dataset must name a file in the same folder")
    return name
