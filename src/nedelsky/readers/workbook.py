"""Read one sheet of an Excel or OpenDocument workbook."""

import re
import zipfile
import zlib
from collections.abc import Collection
from functools import reduce
from pathlib import Path

import numpy as np
import polars as pl

from nedelsky.errors import InputError
from nedelsky.readers.limits import MOST_WORKBOOK_BYTES, MOST_WORKBOOK_CELLS
from nedelsky.readers.table import HEADER_WITHIN, HeaderGuess, Row, Table
from nedelsky.text import fold, listed

_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*(?<!/)>')


def read_workbook(path: Path, expected: Collection[str], sheet: str | None) -> Table:
    """Without a `sheet`, the visible one whose header has the most `expected` names."""
    import fastexcel

    try:
        _check_size(path)
        book = fastexcel.read_excel(path)
        names = [name for name in book.sheet_names if sheet is None or fold(name) == fold(sheet)]
        if not names:
            raise InputError(f"{path.name} has no sheet {sheet}. Its sheets are {listed(book.sheet_names)}.")
        loaded = (book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names)
        frames = {
            each.name: each.to_polars().fill_null("")
            for each in loaded
            if each.height and (sheet or each.visible == "visible")
        }
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path.name} cannot be read as a workbook. If it has a password, save a copy without one. "
            "If it is text, name it .csv."
        ) from error
    if not frames:
        raise InputError(f"{path.name} is empty.")

    headings = {
        name: HeaderGuess.among(frame.head(HEADER_WITHIN).rows(), expected, path.name)
        for name, frame in frames.items()
    }
    most = max(heading.hits for heading in headings.values())
    name, *rivals = (name for name, heading in headings.items() if heading.hits == most)
    if rivals:
        raise InputError(
            f"{path.name}: the table could be on sheet {listed([name, *rivals])}. "
            "Name the sheet of responses with `sheet`, or save the table on its own."
        )
    (top, _, notes), frame = headings[name], frames[name]
    if others := [other for other in frames if other != name]:
        notes.append(f"{path.name}: sheet {name} was read, and not {listed(others)}.")
    columns: list[pl.Series] = frame[top + 1 :].get_columns()
    lines = np.arange(top + 1, frame.height) + 1
    return Table.under(path.name, Row(top + 1, frame.row(top)), columns, lines, *notes)


def _check_size(path: Path) -> None:
    """The library unpacks a sheet whole, into a rectangle that reaches its farthest cell."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > MOST_WORKBOOK_BYTES:
            raise InputError(
                f"{path.name} unpacks to {size >> 20:,} MiB, and the limit is {MOST_WORKBOOK_BYTES >> 20:,}. "
                "Save the sheet as CSV."
            )
        for content in map(archive.read, archive.infolist()):
            height, columns = b"0", set()
            for cell in _FILLED_CELL.finditer(content):
                columns.add(cell[1])
                height = cell[2]
            width = max(
                (reduce(lambda n, letter: 26 * n + letter - 64, each, 0) for each in columns), default=0
            )
            if int(height) * width > MOST_WORKBOOK_CELLS:
                raise InputError(
                    f"{path.name} has a sheet of {int(height):,} rows by {width:,} columns, and the limit is "
                    f"{MOST_WORKBOOK_CELLS:,} cells. Delete any stray cell far from the table, or save it "
                    "as CSV."
                )
