"""Read CSV and its relatives, however they were saved. A file with no delimiter has one column."""

import csv
import io
import re
from collections.abc import Collection
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np
import polars as pl

from nedelsky.arrays import Ints
from nedelsky.errors import InputError
from nedelsky.readers.decoding import as_utf8
from nedelsky.readers.dialect import find_dialect
from nedelsky.readers.encoded import EncodedColumn, categorical, repeats
from nedelsky.readers.limits import too_long
from nedelsky.readers.records import Records
from nedelsky.readers.table import HEADER_WITHIN, Column, Row, Table
from nedelsky.text import listed
from nedelsky.threads import in_parallel

# Control characters, of which two stand in for the delimiter and the line end once quotes are gone.
_STAND_INS = [chr(code) for code in (*range(31, 13, -1), *range(1, 9))]


def read_delimited(path: Path, expected: Collection[str]) -> Table:
    source = path.name
    text, notes = _lines_of_text(path)
    start, delimiter, skipped = find_dialect(text, expected, source)
    top, text = text.count(b"\n", 0, start), text[start:]

    records, lines = Records(text, delimiter or _unused(text, source)[0], "\n"), None
    if b'"' in text and records.quotes_only_wrap_cells():
        records = replace(records, text=text.translate(None, b'"'))
    elif b'"' in text:
        records, lines, doubts = _unquote(records, top + 1, source)
        notes += doubts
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


def _lines_of_text(path: Path) -> tuple[bytes, list[str]]:
    """The file with "\\n" at the end of every line, and a note if its encoding had to be guessed."""
    text, notes = as_utf8(path.read_bytes(), path.name)
    if b"\0" in text:
        raise InputError(f"{path.name} is not text in a known encoding. Save it as CSV UTF-8.")
    text = text.removesuffix(b"\x1a")
    if not text or text.isspace():
        raise InputError(f"{path.name} is empty.")
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text if text.endswith(b"\n") else text + b"\n", notes


def _unused(text: bytes, source: str) -> list[str]:
    """Two characters that the text does not have."""
    unused = list(islice((each for each in _STAND_INS if each.encode() not in text), 2))
    if len(unused) < 2:
        raise InputError(f"{source} is not text. Save it as CSV UTF-8.")
    return unused


def _unquote(quoted: Records, first: int, source: str) -> tuple[Records, Ints, list[str]]:
    """The records without quotes, the line on which each starts, and a note if a cell looks like rows.

    Polars could parse the quotes itself, but would not say where a record starts or a quote goes astray.
    """
    delimiter, (unit, end) = quoted.delimiter, _unused(quoted.text, source)
    # Only the spaces before a quote go. Those that begin a string of answers are blanks.
    text = quoted.text.decode()
    if ' "' in text:
        # Each quoted cell is matched whole, so that nothing inside it is taken for the start of another.
        text = re.sub(rf'(?m)(^|[{delimiter}]) *("(?:[^"]++|"")*+"?)', r"\1\2", text)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)
    records: list[str] = []
    starts, doubtful = [0], []
    try:
        for cells in reader:
            if records and reader.line_num > starts[-1] + 1 and (cell := _rows_in_a_cell(cells, delimiter)):
                if _is_between_ditto_marks(cell, delimiter):
                    raise csv.Error
                doubtful.append(first + starts[-1])
            records.append(unit.join(cells))
            starts.append(reader.line_num)
    except csv.Error as error:
        place = f"{source} row {first + starts[-1]}"
        if "field limit" in str(error) and reader.line_num == starts[-1] + 1:
            raise too_long(place) from error
        raise InputError(
            f'{place}: a cell opens with a quote (") but does not end with one. Close the quote or delete it.'
        ) from error
    note = (
        f"{source} row {listed(doubtful)}: a quoted cell holds lines that look like rows, and was read as "
        "one cell. If they are people, delete its quotes."
    )
    unquoted = Records((end.join(records) + end).encode(), unit, end)
    return unquoted, first + np.array(starts[:-1]), [note] * bool(doubtful)


def _rows_in_a_cell(cells: list[str], delimiter: str) -> str | None:
    """The cell, if any, each of whose lines would complete a row were its quotes plain text."""
    for at, cell in enumerate(cells):
        lines = (delimiter * at + cell + delimiter * (len(cells) - at - 1)).split("\n")
        if len(lines) > 1 and all(line.count(delimiter) == len(cells) - 1 > 0 for line in lines):
            return cell
    return None


def _is_between_ditto_marks(cell: str, delimiter: str) -> bool:
    """Whether each of its quotes stands alone in a column, with a row's answers between the two."""
    opening, *between, closing = re.split(f"[{delimiter}\n]", cell)
    return not opening and not closing and sum(map(str.isalnum, between)) >= 3
