"""A table of files and their labels, as spreadsheets and editors save it."""

import codecs
import csv
import io
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path, PureWindowsPath

from whatsig.errors import WhatsigError
from whatsig.recordings import sigmf_files
from whatsig.recordings.examples import SUFFIXES, Item
from whatsig.sources.labels import folded

TABLES = (".csv", ".tsv", ".tab", ".txt")
LARGEST_BYTES, MOST_ROWS, MOST_COLUMNS = 16 * 2**20, 500_000, 200
SAMPLED_ROWS = 40
FILE_HEADERS = "file path filename filepath recording capture clip datei fichier archivo".split()
LABEL_HEADERS = (
    "label labels class classname category modulation mode signal signaltype type target "
    "transmitter device klasse classe clase etiqueta"
).split()
"""In the order of preference."""
SPAN_HEADERS = ("starts", "ends", "lowhz", "highhz")

Row = tuple[int, list[str]]


class NoLabels(WhatsigError):
    """A file that is no table of labels at all."""


class Files:
    """Finds the recording that a cell names."""

    def __init__(self, folder: Path, recordings: Iterable[Path]) -> None:
        self.folder = folder
        self._by_name: dict[str, list[Path]] = {}
        for file in recordings:
            for name in {folded(file.name), folded(file.stem)}:
                self._by_name.setdefault(name, []).append(file)

    def find(self, cell: str) -> list[Path]:
        """Take a path as written or else, as after a move to another system, by how it ends."""
        path = Path(cell.replace("\\", "/"))
        if path.suffix.lower() == sigmf_files.DATA:
            path = path.with_suffix(sigmf_files.META)
        with suppress(OSError, ValueError):
            if (self.folder / path).is_file():
                return [self.folder / path]
        written = [folded(part) for part in path.parts[:-1]]
        moved = PureWindowsPath(cell).root or ".." in written
        found = []
        for file in self._by_name.get(folded(path.name), []):
            inside = [folded(part) for part in file.relative_to(self.folder).parts[:-1]]
            outer = [folded(self.folder.resolve().name), *inside]
            if _ends(outer, written) or (moved and _ends(written, inside)):
                found.append(file)
        return found


def _ends(parts: list[str], tail: list[str]) -> bool:
    return not tail or parts[-len(tail) :] == tail


def read_table(table: Path, files: Files, guess: bool = True) -> Iterator[tuple[int, Item]]:
    """Yield each row's line number and item. `guess` lets a column of any name hold the labels."""
    text = _text(table)
    if stated := re.match(r'"?sep=(.)"?[,;\t]*\n', text, re.IGNORECASE):
        text = "\n" + text[stated.end() :]
    delimiter = stated[1] if stated else max(",;\t|", key=lambda each: _fit(text, each, files))
    rest = _rows(text, delimiter, strict=True)
    header, column, rows = _layout([*islice(rest, SAMPLED_ROWS)], files)
    rows += islice(rest, MOST_ROWS - len(rows))
    if next(rest, None):
        raise WhatsigError(f"over {MOST_ROWS:,} rows, the limit for a table of labels")
    label = _label_column(header, column, rows, guess)
    spans = [header.index(name) if name in header else None for name in SPAN_HEADERS]
    for line, cells in rows:
        if header and label == len(header) - 1 and any(cells[len(header) :]):
            raise WhatsigError(f"line {line} has more cells than the header; quote its label")
        name, word = _cell(cells, column), _cell(cells, label)
        if not name and not word:
            continue
        if not name:
            raise WhatsigError(f"line {line} has a label but no file")
        if len(found := files.find(name)) != 1:
            fault = f"may be any of {len(found)} files" if found else "is missing"
            raise WhatsigError(f"line {line}: the file {name!r:.200} {fault}")
        start, end, low, high = (_number(_cell(cells, each), line) for each in spans)
        if (start or 0) < 0 or (end is not None and end <= (start or 0)):
            raise WhatsigError(f"line {line}: end_s must come after start_s, which counts from 0")
        if (low is None) != (high is None) or (
            low is not None and high is not None and low >= high
        ):
            raise WhatsigError(f"line {line}: low_hz needs a high_hz above it")
        yield line, Item(found[0], word, start, end, low, high)


def _text(table: Path) -> str:
    if table.stat().st_size > LARGEST_BYTES:
        raise NoLabels("over 16 MiB, the limit for a table of labels")
    data = table.read_bytes()
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise NoLabels("a spreadsheet's own format; save it as CSV")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif b"\0" in data[:2]:
        encodings = ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    else:
        encodings = ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        with suppress(UnicodeError):
            if "\0" not in (text := data.decode(encoding)):
                return re.sub(r"\r\n?", "\n", text)
    raise NoLabels("not text in UTF-8, UTF-16 or Windows-1252; save it as CSV UTF-8")


def _rows(text: str, delimiter: str, strict: bool) -> Iterator[Row]:
    line = 1
    try:
        lines = (re.sub(r'" +(?=[,;\t|\n]|$)', '"', each) for each in io.StringIO(text))
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells[:MOST_COLUMNS]]):
                yield line, cells
            line = reader.line_num + 1
    except (csv.Error, ValueError) as error:
        if strict:
            raise NoLabels(f"line {line}: a quotation mark is out of place ({error})") from error


def _names_a_file(cell: str, files: Files) -> bool:
    return bool(cell) and (Path(cell).suffix.lower() in SUFFIXES or bool(files.find(cell)))


def _fit(text: str, delimiter: str, files: Files) -> tuple[int, int]:
    """Score a delimiter by the rows that it parts into a file and something else."""
    rows = [cells for _, cells in islice(_rows(text, delimiter, False), SAMPLED_ROWS) if cells[1:]]
    found = sum(any(cell and files.find(cell) for cell in cells) for cells in rows)
    return found, len(rows)


def _layout(rows: list[Row], files: Files) -> tuple[list[str], int, list[Row]]:
    """Return the header, if there is one, the column of files, and the rows from the first file."""
    head = [cells for _, cells in rows]
    scores = [
        (
            sum(_names_a_file(_cell(cells, column), files) for cells in head),
            sum(len(files.find(_cell(cells, column))) == 1 for cells in head),
        )
        for column in range(max(map(len, head), default=0))
    ]
    if not max(scores, default=(0, 0))[0]:
        raise NoLabels("no column names recordings; it needs a column of files and one of labels")
    for place, cells in enumerate(head):
        header = [re.sub(r"[\W_]", "", folded(cell)) for cell in cells]
        if named := [c for c, name in enumerate(header) if name in FILE_HEADERS and scores[c][0]]:
            return header, max(named, key=scores.__getitem__), rows[place + 1 :]
        if _names_a_file(_cell(cells, column := scores.index(max(scores))), files):
            break
    titles = [cells for cells in head[:place] if sum(map(bool, cells)) > 1][-1:]
    header = [re.sub(r"[\W_]", "", folded(cell)) for cells in titles for cell in cells]
    return header, column, rows[place:]


def _label_column(header: list[str], files: int, rows: list[Row], guess: bool) -> int:
    for name in LABEL_HEADERS:
        if name in header and header.index(name) != files:
            if header.count(name) > 1:
                raise WhatsigError(f"two columns are headed {name!r}")
            return header.index(name)
    filled = {column for _, cells in rows for column, cell in enumerate(cells) if cell} - {files}
    filled -= {column for column, name in enumerate(header) if name in ("", *SPAN_HEADERS)}
    if len(filled) == 1 and (guess or not header):
        return filled.pop()
    fault = "several columns might hold" if len(filled) > 1 else "no column holds"
    raise NoLabels(f"{fault} the labels; head one column 'file' and one 'label'")


def _cell(cells: list[str], column: int | None) -> str:
    return cells[column] if column is not None and column < len(cells) else ""


def _number(cell: str, line: int) -> float | None:
    if not cell:
        return None
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell):
        raise WhatsigError(f"line {line}: the comma in {cell} may part thousands or decimals")
    with suppress(ValueError):
        if math.isfinite(number := float(cell.replace(",", "."))):
            return number
    raise WhatsigError(f"line {line}: {cell!r:.40} is not a number")
