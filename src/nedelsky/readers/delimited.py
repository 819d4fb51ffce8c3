"""Read CSV and its relatives, however they were saved. A file with no delimiter has one column."""

import codecs
import csv
import io
import re
from collections.abc import Collection
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path

import charset_normalizer
import numpy as np
import polars as pl

from nedelsky.arrays import Ints
from nedelsky.errors import InputError
from nedelsky.readers.encoded import EncodedColumn, categorical, repeats
from nedelsky.readers.limits import check_width, too_long
from nedelsky.readers.records import Records
from nedelsky.readers.table import HEADER_WITHIN, Column, HeaderGuess, Row, Table
from nedelsky.text import fold, listed
from nedelsky.threads import in_parallel

# In order of preference: a column's name may well hold a comma, but hardly a tab.
_DELIMITERS = "\t;,|"
# ASCII's own unit and record separators, which stand in for the delimiter and line end once quotes are gone.
_UNIT, _RECORD = "\x1f", "\x1e"
# The first that fits is taken. A sheet holds too little prose for the library to rank them, or any others.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
_SNIFFED = 2000


def read_delimited(path: Path, expected: Collection[str]) -> Table:
    source = path.name
    text, notes = _as_utf8(path)
    head = [line.decode() for line in islice(io.BytesIO(text), HEADER_WITHIN)]
    rough = [re.split(f"[{_DELIMITERS}]", line.replace('"', "")) for line in head]
    check_width(source, max(map(len, rough)))
    top, _, skipped = HeaderGuess.among(rough, expected, source)
    text = text[sum(len(line.encode()) for line in head[:top]) :]

    records, lines = Records(text, _delimiter(head[top], expected), "\n"), None
    if b'"' in text and records.quotes_only_wrap_cells():
        records = replace(records, text=text.translate(None, b'"'))
    elif b'"' in text:
        records, lines = _unquote(records, top + 1, source)
    lines = np.arange(len(records.widths)) + top + 1 if lines is None else lines

    header = records.cells(0)
    named = max((at + 1 for at, name in enumerate(header) if name.strip()), default=0)
    for row in np.flatnonzero(records.widths > len(header)).tolist():
        if "".join(records.cells(row)[named:]).strip():
            raise InputError(
                f"{source} row {lines[row]} has {records.widths[row]} cells, but the header names {named} "
                "columns. Name every column, and put quotes around a cell that holds the separator."
            )
    table = Table.under(source, Row(top + 1, header), _columns(records), lines[1:], *notes, *skipped)
    if len(short := lines[records.widths < len(header)]) and len(short := short[np.isin(short, table.lines)]):
        return table.noting(
            f"{source}: some rows have fewer cells than the header, and their last columns were read as "
            f"empty (row {listed(short.tolist())})."
        )
    return table


def _columns(records: Records) -> list[Column]:
    """The cells under the header."""
    width, few = int(records.widths[0]), categorical()
    columns: dict[int, Column] = {**records.marks()}
    if rest := [at for at in range(width) if at not in columns]:
        samples = zip_longest(*map(records.cells, range(min(len(records.widths), HEADER_WITHIN))))
        frame = pl.read_csv(
            records.text,
            has_header=False,
            columns=rest,
            separator=records.delimiter,
            eol_char=records.end,
            quote_char=None,
            truncate_ragged_lines=True,
            schema={
                str(at): few if repeats(sample) else pl.String
                for at, sample in enumerate(islice(samples, width))
            },
        )
        columns |= zip(rest, in_parallel(_column, frame[1:].get_columns()), strict=True)
    return [columns[at] for at in range(width)]


def _column(cells: pl.Series) -> Column:
    return cells if cells.dtype == pl.String else EncodedColumn.of(cells)


def _as_utf8(path: Path) -> tuple[bytes, list[str]]:
    """The file with "\\n" at the end of every line, and a note if its encoding had to be guessed."""
    matches = charset_normalizer.from_bytes(path.read_bytes(), threshold=np.inf, cp_isolation=_ENCODINGS)
    match = min(matches, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    text = b"" if match is None else bytes(match.raw) if match.encoding == "ascii" else match.output()
    if match is None or any(control.encode() in text for control in ("\0", _UNIT, _RECORD)):
        raise InputError(f"{path.name} is not text in a known encoding. Save it as CSV UTF-8.")
    text = text.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")
    if not text or text.isspace():
        raise InputError(f"{path.name} is empty.")
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    note = f"{path.name} was read as {match.encoding}. If names look wrong, save it as UTF-8."
    return text if text.endswith(b"\n") else text + b"\n", [note] * (match.encoding == "cp1252")


def _delimiter(header: str, expected: Collection[str]) -> str:
    """The one that splits the header into the most `expected` names, or else the one that it seems to have.

    Only the header is used, because titles, ragged rows and marks such as A;B would mislead.
    """
    wanted, bare = {fold(name.replace('"', "")) for name in expected}, header.replace('"', "")
    hits = {each: len(wanted.intersection(map(fold, bare.split(each)))) for each in _DELIMITERS}
    # One name, such as id, could be part of a longer one.
    if max(hits.values()) > 1:
        return max(hits, key=hits.__getitem__)
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        return sniffer.sniff(header[:_SNIFFED].rstrip("\n"), _DELIMITERS).delimiter
    except csv.Error:
        return _UNIT


def _unquote(quoted: Records, first: int, source: str) -> tuple[Records, Ints]:
    """The records with `_UNIT` and `_RECORD` between their cells, and the line on which each starts.

    Polars could parse the quotes itself, but would not say where a record starts or a quote goes astray.
    """
    delimiter = quoted.delimiter
    # Only the spaces before a quote go. Those that begin a string of answers are blanks.
    text = quoted.text.decode()
    if ' "' in text:
        # Each quoted cell is matched whole, so that nothing inside it is taken for the start of another.
        text = re.sub(rf'(?m)(^|[{delimiter}]) *("(?:[^"]++|"")*+"?)', r"\1\2", text)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)
    records: list[str] = []
    starts = [0]
    try:
        for cells in reader:
            record = _UNIT.join(cells)
            # Two stray quotes make one valid cell out of all the rows between them.
            spans = (cell.count(delimiter) for cell in cells if "\n" in cell)
            if records and "\n" in record and max(spans) >= max(records[0].count(_UNIT), 1):
                raise csv.Error("it takes in the next row")
            records.append(record)
            starts.append(reader.line_num)
    except csv.Error as error:
        place = f"{source} row {first + starts[-1]}"
        if "field limit" in str(error) and reader.line_num == starts[-1] + 1:
            raise too_long(place) from error
        raise InputError(
            f'{place}: a cell opens with a quote (") but does not end with one. Close the quote or delete it.'
        ) from error
    return Records((_RECORD.join(records) + _RECORD).encode(), _UNIT, _RECORD), first + np.array(starts[:-1])
