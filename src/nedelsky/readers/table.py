"""Cells as text, with enough of their origin to point a user at any one of them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Ints
from nedelsky.errors import InputError
from nedelsky.readers.encoded import EncodedColumn
from nedelsky.text import fold, listed

type Column = pl.Series | EncodedColumn
HEADER_WITHIN = 100


class Row(NamedTuple):
    line: int
    cells: Sequence[str]


@dataclass(frozen=True, eq=False)
class Table:
    """A header and the rows under it.

    Attributes:
        source: What messages call the table, such as its file's name.
        header: The column names. They may be empty or repeat, so columns go by number.
        columns: The cells, untrimmed. An empty one may be null.
        lines: The number that the user sees beside each row: its line, in a file.
        notes: What was skipped or assumed on the way in.
        header_row: The header as it was written, if it was picked from among the rows and so could be data.
        origin: For a rearranged table: from a row's line and a column's name, where the user has that cell.
    """

    source: str
    header: tuple[str, ...]
    columns: tuple[Column, ...]
    lines: Ints
    notes: tuple[str, ...] = ()
    header_row: Row | None = None
    origin: Callable[[int, str], str | None] | None = None

    @classmethod
    def under(cls, source: str, header: Row, columns: Sequence[Column], lines: Ints, *notes: str) -> Table:
        """The table under a file's header, without its empty rows."""
        names = tuple(name.strip() for name in header.cells)
        return cls(source, names, tuple(columns), lines, notes, header).without_empty_rows()

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, name: str) -> int | None:
        """The number of the column with this name. Case and spacing count only to break a tie."""
        alike = self._by_name.get(fold(name), [])
        matches = [column for column in alike if self.header[column] == name] or alike
        if len(matches) > 1:
            numbers = listed([column + 1 for column in matches])
            raise InputError(f"{self.source}: columns {numbers} are all called {name}. Rename or delete one.")
        return matches[0] if matches else None

    def first_of(self, *names: str) -> int | None:
        return next((column for column in map(self.find, names) if column is not None), None)

    def raw(self, column: int) -> pl.Series:
        """One column, with "" for an empty cell."""
        cells = self.columns[column]
        return cells.series(len(self)) if isinstance(cells, EncodedColumn) else cells.fill_null("")

    def text(self, column: int | None) -> pl.Series:
        """The same, trimmed. A column that the table lacks is empty."""
        return pl.repeat("", len(self), eager=True) if column is None else self.raw(column).str.strip_chars()

    def encoded(self, column: int) -> EncodedColumn:
        cells = self.columns[column]
        return cells if isinstance(cells, EncodedColumn) else EncodedColumn.of(cells)

    def filter(self, keep: Bools) -> Table:
        def kept(column: int) -> Column:
            cells = self.columns[column]
            if isinstance(cells, EncodedColumn) and cells.rows is None:
                return EncodedColumn.among(cells.texts, cells.codes[keep])
            return self.raw(column).filter(keep)

        return replace(self, columns=tuple(map(kept, range(len(self.columns)))), lines=self.lines[keep])

    def without_empty_rows(self) -> Table:
        empty = np.ones(len(self), bool)
        for cells in self.columns:
            if isinstance(cells, EncodedColumn):
                empty &= np.array([not text.strip() for text in cells.texts], bool).take(cells.codes)
            else:
                empty &= (cells.str.strip_chars().fill_null("") == "").to_numpy()
            if not empty.any():
                return self
        return self.filter(~empty)

    def swapping(self, old: Collection[int], new: Mapping[str, Column]) -> Table:
        """Without the `old` columns, and with the `new` ones at the end."""
        kept = [column for column in range(len(self.header)) if column not in old]
        header = (*(self.header[column] for column in kept), *new)
        columns = (*(self.columns[column] for column in kept), *new.values())
        return replace(self, header=header, columns=columns, header_row=None)

    def headless(self) -> Table:
        """With what was taken for the header as its first row, and no names."""
        if self.header_row is None:
            return self
        line, cells = self.header_row
        columns = tuple(pl.concat([pl.Series([cell]), self.raw(at)]) for at, cell in enumerate(cells))
        return Table(self.source, ("",) * len(cells), columns, np.r_[line, self.lines], self.notes)

    def noting(self, *notes: str) -> Table:
        return replace(self, notes=(*self.notes, *notes))

    def place(self, row: int | np.integer, column: int | None = None) -> str:
        """Where a row or a cell is, as the start of a message."""
        place = f"{self.source} row {self.lines[row]}"
        if column is None:
            return place
        elsewhere = self.origin and self.origin(int(self.lines[row]), self.header[column])
        return elsewhere or f"{place}, column {self.header[column] or column + 1}"

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        columns = defaultdict(list)
        for column, name in enumerate(self.header):
            columns[fold(name)].append(column)
        return columns


class HeaderGuess(NamedTuple):
    """Which of a file's first rows is its header, and how many expected names that has."""

    row: int
    hits: int
    notes: list[str]

    @classmethod
    def among(
        cls,
        rows: Sequence[Sequence[str]],
        expected: Collection[str],
        source: str,
        lines: Sequence[int] | None = None,
    ) -> HeaderGuess:
        """The first row with the most expected names or, if none has any, the first that is mostly filled."""
        wanted = set(map(fold, expected))
        hits = [len(wanted.intersection(map(fold, set(row)))) for row in rows]
        widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
        filled = (row for row, width in enumerate(widths) if 2 * width > max(widths))
        top = hits.index(max(hits)) if any(hits) else next(filled, 0)
        note = (
            f"{source}: the header is row {lines[top] if lines else top + 1}; the text above it was skipped."
        )
        return cls(top, hits[top], [note] * any(widths[:top]))
