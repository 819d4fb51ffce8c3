"""Keeps a workbook within memory. The library unpacks a sheet into a rectangle up to its farthest cell."""

import io
import re
import zipfile
from functools import reduce
from pathlib import Path
from typing import NamedTuple

from nedelsky.errors import InputError
from nedelsky.readers.limits import MOST_EMPTY_CELLS, MOST_WORKBOOK_BYTES

# The start of the tag, the column's letters and the row's number.
_FILLED_CELL = re.compile(rb"""(<(?:\w+:)?c\s(?:[^>]*?\s)??r=["'])([A-Z]+)(\d+)(?=[^>]*(?<!/)>)""")
_SMALL = 1_000_000


class Compacted(NamedTuple):
    """A workbook to open and, if rows were taken out, the number that the user sees beside each one left."""

    source: Path | bytes
    lines: list[int] | None = None


class _Extent(NamedTuple):
    """The rows and columns of a sheet that hold something, from 1, and how many cells do."""

    rows: set[int]
    columns: set[int]
    n_filled: int

    @classmethod
    def of(cls, content: bytes) -> _Extent:
        rows, columns, n_filled = set(), set(), 0
        for cell in _FILLED_CELL.finditer(content):
            columns.add(cell[2])
            rows.add(cell[3])
            n_filled += 1
        return cls(set(map(int, rows)), set(map(_column_number, columns)), n_filled)


def compacted(path: Path) -> Compacted:
    """The workbook itself or, if it is mostly empty, a copy without its empty rows and wide gaps."""
    if not zipfile.is_zipfile(path):
        return Compacted(path)
    with zipfile.ZipFile(path) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > MOST_WORKBOOK_BYTES:
            raise InputError(
                f"{path.name} unpacks to {size >> 20:,} MiB, and the limit is {MOST_WORKBOOK_BYTES >> 20:,}. "
                "Save the sheet as CSV."
            )
        extents = (_Extent.of(archive.read(member)) for member in archive.infolist())
        sheets = [each for each in extents if each.n_filled]
        if all(max(each.rows) * max(each.columns) - each.n_filled <= _SMALL for each in sheets):
            return Compacted(path)
        rows = _renumbered({row for each in sheets for row in each.rows})
        # One empty column is kept of each gap, to show where the table ends.
        columns = _renumbered({at + step for each in sheets for at in each.columns for step in (0, 1)})
        for each in sheets:
            if (height := rows[max(each.rows)]) * (
                width := columns[max(each.columns)]
            ) - each.n_filled > MOST_EMPTY_CELLS:
                raise InputError(
                    f"{path.name} has a sheet with cells scattered over {height:,} rows and {width:,} "
                    f"columns, and the limit is {MOST_EMPTY_CELLS:,} empty cells. Save it as CSV."
                )
        return Compacted(_moved(archive, rows, columns), list(rows))


def _renumbered(numbers: set[int]) -> dict[int, int]:
    return {old: new for new, old in enumerate(sorted(numbers), start=1)}


def _moved(archive: zipfile.ZipFile, rows: dict[int, int], columns: dict[int, int]) -> bytes:
    letters = {_column_letters(old): _column_letters(new) for old, new in columns.items()}

    def move(cell: re.Match[bytes]) -> bytes:
        return b"%b%b%d" % (cell[1], letters[cell[2]], rows[int(cell[3])])

    with zipfile.ZipFile(copy := io.BytesIO(), "w") as moved:
        for member in archive.infolist():
            moved.writestr(member.filename, _FILLED_CELL.sub(move, archive.read(member)))
    return copy.getvalue()


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)


def _column_letters(number: int) -> bytes:
    before, last = divmod(number - 1, 26)
    return (_column_letters(before) if before else b"") + bytes([ord("A") + last])
