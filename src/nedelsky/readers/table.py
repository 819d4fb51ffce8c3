"""Cells as text, with enough of their origin to point a user at any one of them."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Ints
from nedelsky.errors import InputError


def fold(name: str) -> str:
    """A column name without the differences that people do not mean: case, spacing and Unicode form."""
    return "_".join(unicodedata.normalize("NFKC", name).casefold().split())


def listed(things: Sequence[object], limit: int = 5) -> str:
    """The first few things, for a message."""
    shown = ", ".join(map(str, things[:limit]))
    return shown if len(things) <= limit else f"{shown} and {len(things) - limit:,} more"


@dataclass(frozen=True, eq=False)
class Table:
    """A header and the rows under it.

    Attributes:
        source: What messages call the table, such as its file's name.
        header: The column names. They may be empty or repeat, so columns go by number.
        columns: The cells, untrimmed. An empty one may be null.
        lines: The number that the user sees beside each row: its line, in a file.
        notes: What was skipped or assumed on the way in.
        header_is_a_row: Whether the header was picked from among the rows, and so could be data.
    """

    source: str
    header: tuple[str, ...]
    columns: tuple[pl.Series, ...]
    lines: Ints
    notes: tuple[str, ...] = ()
    header_is_a_row: bool = False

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

    def text(self, column: int) -> pl.Series:
        """One column, trimmed, with "" for an empty cell."""
        return self.columns[column].str.strip_chars().fill_null("")

    def filter(self, keep: Bools) -> "Table":
        mask = pl.Series(keep)
        return replace(self, columns=tuple(c.filter(mask) for c in self.columns), lines=self.lines[keep])

    def without_empty_rows(self, id_column: int) -> "Table":
        empty = self.text(id_column) == ""
        if not empty.any():
            return self
        for column in range(len(self.header)):
            empty &= self.text(column) == ""
        return self.filter(~empty.to_numpy())

    def place(self, row: int | np.integer, column: int | None = None) -> str:
        """Where a row or a cell is, as the start of a message."""
        place = f"{self.source} row {self.lines[row]}"
        return place if column is None else f"{place}, column {self.header[column]}"

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        columns = defaultdict(list)
        for column, name in enumerate(self.header):
            columns[fold(name)].append(column)
        return columns
