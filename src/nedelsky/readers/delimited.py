"""Read CSV and its relatives, however they were saved."""

import csv
import re
from collections.abc import Collection
from itertools import compress, repeat
from pathlib import Path

import charset_normalizer
import numpy as np
import polars as pl

from nedelsky.arrays import Ints
from nedelsky.errors import InputError
from nedelsky.readers.table import Table, fold, listed

# In order of preference: a column's name may well hold a comma, but hardly a tab.
_DELIMITERS = "\t;,|"
# ASCII's own unit and record separators, which stand in for the delimiter and line end once quotes are gone.
_UNIT, _RECORD = "\x1f", "\x1e"
_HEADER_WITHIN = 100
# A sheet holds too little prose to choose among all code pages: given them, the library mistakes even UTF-8.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]


def read_delimited(path: Path, expected: Collection[str] = ()) -> Table:
    """The table in a text file. `expected` are column names that tell its header from a title above it."""
    source = path.name
    text, notes = _decode(path)
    records = text.split("\n")
    top = _find_header(records[:_HEADER_WITHIN], expected)
    delimiter = _delimiter(records[top], f"{source} row {top + 1}")
    if any(record.strip(_DELIMITERS + ' "') for record in records[:top]):
        notes.append(f"{source}: the header is row {top + 1}; the text above it was skipped.")

    records = records[top:]
    lines: Ints = np.arange(len(records)) + top + 1
    if '"' in text:
        records, lines = _unquote(records, lines, delimiter, source)
        delimiter = _UNIT
    header = [name.strip() for name in records[0].split(delimiter)]
    while header and not header[-1]:
        header.pop()

    filled = np.fromiter(map(bool, map(str.strip, records, repeat(delimiter + " \t\xa0"))), np.bool_)
    filled[0] = False
    records, lines = list(compress(records, filled.tolist())), lines[filled]
    if not records:
        raise InputError(f"{source} has no rows under its header (row {top + 1}).")
    notes += _even_out(records, lines, delimiter, len(header), source)

    cells = pl.read_csv(
        _RECORD.join(records).encode(),
        has_header=False,
        separator=delimiter,
        eol_char=_RECORD,
        quote_char=None,
        schema={str(column): pl.String for column in range(len(header))},
    )
    return Table(source, tuple(header), tuple(cells), lines, tuple(notes), header_is_a_row=True)


def _decode(path: Path) -> tuple[str, list[str]]:
    """The file's text with "\\n" for every line end, and a note if its encoding had to be guessed."""
    try:
        match = charset_normalizer.from_bytes(path.read_bytes(), threshold=1, cp_isolation=_ENCODINGS).best()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    if match is None or any(control in str(match) for control in ("\0", _UNIT, _RECORD)):
        raise InputError(f"{path.name} is not text in a known encoding. Save it as CSV UTF-8.")
    text = str(match).replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff").removesuffix("\x1a")
    if not text or text.isspace():
        raise InputError(f"{path.name} is empty.")
    if match.encoding.startswith(("ascii", "utf")):
        return text, []
    return text, [f"{path.name} was read as {match.encoding}. If names look wrong, save it as UTF-8."]


def _find_header(lines: list[str], expected: Collection[str]) -> int:
    """The first line with the most expected names or, if none has any, the first that is mostly filled."""
    rows = [[fold(cell.strip(' "')) for cell in re.split(f"[{_DELIMITERS}]", line)] for line in lines]
    wanted = set(map(fold, expected))
    hits = [len(wanted.intersection(row)) for row in rows]
    if any(hits):
        return hits.index(max(hits))
    widths = [sum(map(bool, row)) for row in rows]
    return next((line for line, width in enumerate(widths) if 2 * width > max(widths)), 0)


def _delimiter(header: str, place: str) -> str:
    # The header alone is sniffed: titles, ragged rows and marks such as A;B would only mislead.
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        return sniffer.sniff(header, _DELIMITERS).delimiter
    except csv.Error as error:
        raise InputError(
            f"{place}: expected a header with commas, semicolons or tabs between the column names, "
            f"but found {header[:40]!r}. Save the file as CSV."
        ) from error


def _unquote(text: list[str], lines: Ints, delimiter: str, source: str) -> tuple[list[str], Ints]:
    """Each record with `_UNIT` between its cells, and the line on which it starts.

    Polars could parse the quotes itself, but would not say where a record starts or a quote goes astray.
    """
    reader = csv.reader(
        (line + "\n" for line in text), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    records: list[str] = []
    starts = [0]
    try:
        for cells in reader:
            record = _UNIT.join(cells)
            # Two stray quotes make one valid cell out of all the rows between them.
            if records and "\n" in record and record.count(delimiter) >= max(records[0].count(_UNIT), 1):
                raise csv.Error("it takes in the next row")
            records.append(record)
            starts.append(reader.line_num)
    except csv.Error as error:
        raise InputError(
            f'{source} row {lines[starts[-1]]}: a cell opens with a quote (") but does not end with one. '
            "Close the quote or delete it."
        ) from error
    return records, lines[starts[:-1]]


def _even_out(records: list[str], lines: Ints, delimiter: str, width: int, source: str) -> list[str]:
    """Refuse rows that spill past the header. Pad short ones in place, and return a note on them."""
    widths = np.fromiter(map(str.count, records, repeat(delimiter)), np.int64) + 1
    for row in np.flatnonzero(widths > width):
        *cells, spill = records[row].split(delimiter, width)
        if spill.replace(delimiter, "").strip():
            raise InputError(
                f"{source} row {lines[row]} has {widths[row]} cells, but the header names {width} columns. "
                "Name every column, and put quotes around a cell that holds the separator."
            )
        records[row] = delimiter.join(cells)
    short = np.flatnonzero(widths < width)
    for row in short:
        records[row] += delimiter * (width - widths[row])
    if not len(short):
        return []
    return [
        f"{source}: some rows have fewer cells than the header, and their last columns were read as empty "
        f"(row {listed(lines[short].tolist())})."
    ]
