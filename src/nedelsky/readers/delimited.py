"""Read CSV and its relatives, however they were saved. A file with no delimiter has one column."""

import csv
import io
import re
from collections.abc import Collection
from itertools import islice, pairwise, zip_longest
from pathlib import Path

import charset_normalizer
import numpy as np
import polars as pl

from nedelsky.arrays import Ints
from nedelsky.errors import InputError
from nedelsky.readers.limits import check_width, too_long
from nedelsky.readers.table import HEADER_WITHIN, Column, Heading, Row, Table
from nedelsky.readers.written import Written, categorical, repeats
from nedelsky.text import listed
from nedelsky.threads import in_parallel

# In order of preference: a column's name may well hold a comma, but hardly a tab.
_DELIMITERS = "\t;,|"
# ASCII's own unit and record separators, which stand in for the delimiter and line end once quotes are gone.
_UNIT, _RECORD = "\x1f", "\x1e"
# A sheet holds too little prose to choose among all code pages: given them, the library mistakes even UTF-8.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
_SNIFFED, _BLOCK = 2000, 2**20


def read_delimited(path: Path, expected: Collection[str]) -> Table:
    source = path.name
    text, notes = _as_utf8(path)
    head = [line.decode() for line in islice(io.BytesIO(text), HEADER_WITHIN)]
    rough = [re.split(f"[{_DELIMITERS}]", line.replace('"', "")) for line in head]
    check_width(source, max(map(len, rough)))
    top, _, skipped = Heading.among(rough, expected, source)
    text = text[sum(len(line.encode()) for line in head[:top]) :]

    delimiter, end, lines = _delimiter(head[top]), "\n", None
    if b'"' in text and not _only_wrap_cells(text, delimiter):
        text, lines = _unquote(text, top + 1, delimiter, source)
        delimiter, end = _UNIT, _RECORD
    elif b'"' in text:
        text = text.translate(None, b'"')
    starts, widths = _measure(text, delimiter, end)
    lines = np.arange(len(widths)) + top + 1 if lines is None else lines

    def cells(row: int) -> list[str]:
        return text[starts[row] : starts[row + 1] - 1].decode().split(delimiter)

    header = cells(0)
    for row in np.flatnonzero(widths > len(header)).tolist():
        if (named := len(delimiter.join(header).rstrip(delimiter + " ").split(delimiter))) and "".join(
            cells(row)[named:]
        ).strip():
            raise InputError(
                f"{source} row {lines[row]} has {widths[row]} cells, but the header names {named} columns. "
                "Name every column, and put quotes around a cell that holds the separator."
            )
    samples = zip_longest(*map(cells, range(min(len(widths), HEADER_WITHIN))))
    few = categorical()
    frame = pl.read_csv(
        text,
        has_header=False,
        separator=delimiter,
        eol_char=end,
        quote_char=None,
        truncate_ragged_lines=True,
        schema={
            str(at): few if repeats(sample) else pl.String
            for at, sample in enumerate(islice(samples, len(header)))
        },
    )
    columns = list(in_parallel(_column, frame[1:].get_columns()))
    table = Table.under(source, Row(top + 1, header), columns, lines[1:], *notes, *skipped)
    if short := np.intersect1d(lines[widths < len(header)], table.lines, assume_unique=True).tolist():
        return table.noting(
            f"{source}: some rows have fewer cells than the header, and their last columns were read as "
            f"empty (row {listed(short)})."
        )
    return table


def _column(cells: pl.Series) -> Column:
    return cells if cells.dtype == pl.String else Written.of(cells)


def _as_utf8(path: Path) -> tuple[bytes, list[str]]:
    """The file with "\\n" at the end of every line, and a note if its encoding had to be guessed."""
    match = charset_normalizer.from_bytes(path.read_bytes(), threshold=1, cp_isolation=_ENCODINGS).best()
    if match is None or any(control in str(match) for control in ("\0", _UNIT, _RECORD)):
        raise InputError(f"{path.name} is not text in a known encoding. Save it as CSV UTF-8.")
    text = str(match).lstrip("\ufeff").removesuffix("\x1a")
    if not text or text.isspace():
        raise InputError(f"{path.name} is empty.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    note = f"{path.name} was read as {match.encoding}. If names look wrong, save it as UTF-8."
    return (text if text.endswith("\n") else text + "\n").encode(), [note] * (match.encoding == "cp1252")


def _delimiter(header: str) -> str:
    # The header alone is sniffed: titles, ragged rows and marks such as A;B would only mislead.
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        return sniffer.sniff(header[:_SNIFFED].rstrip("\n"), _DELIMITERS).delimiter
    except csv.Error:
        return _UNIT


def _only_wrap_cells(text: bytes, delimiter: str) -> bool:
    """Whether the quotes can simply be deleted, as those that R puts round every text can."""
    plain = rf'[^"\n{delimiter}]*'
    return bool(
        pl.Series([text]).cast(pl.String).str.contains(rf'\A(?:(?:"{plain}"|{plain})[\n{delimiter}])*\z')[0]
    )


def _unquote(text: bytes, first: int, delimiter: str, source: str) -> tuple[bytes, Ints]:
    """The records with `_UNIT` and `_RECORD` between their cells, and the line on which each starts.

    Polars could parse the quotes itself, but would not say where a record starts or a quote goes astray.
    """
    # Only the spaces before a quote go. Those that begin a string of answers are blanks.
    tight = re.sub(rf'(?m)(^|[{delimiter}]) +"', r'\1"', text.decode())
    reader = csv.reader(io.StringIO(tight), delimiter=delimiter, strict=True)
    records: list[str] = []
    starts = [0]
    try:
        for cells in reader:
            record = _UNIT.join(cells)
            # Two stray quotes make one valid cell out of all the rows between them.
            if records and any(
                "\n" in cell and cell.count(delimiter) >= max(records[0].count(_UNIT), 1)
                for cell in cells
                if "\n" in record
            ):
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
    return (_RECORD.join(records) + _RECORD).encode(), first + np.array(starts[:-1])


def _measure(text: bytes, delimiter: str, end: str) -> tuple[Ints, Ints]:
    """Where each record starts, and one more for the end; and each one's number of cells."""
    whole = np.frombuffer(text, np.uint8)

    def measure(block: tuple[int, int]) -> tuple[Ints, Ints]:
        part = whole[slice(*block)]
        ends = np.flatnonzero(part == ord(end)) + 1
        return block[0] + ends, np.add.reduceat(
            part == ord(delimiter), np.r_[0, ends[:-1]], dtype=np.uint32
        ) + 1

    edges = sorted({0, len(text), *(text.index(end.encode(), at) + 1 for at in range(0, len(text), _BLOCK))})
    ends, widths = zip(*in_parallel(measure, list(pairwise(edges))), strict=True)
    return np.concatenate([[0], *ends]), np.concatenate(widths)
