"""What the tables that come beside a sheet share: the design, the elements and the crosses."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from nedelsky.data.items import Item
from nedelsky.data.reading.options import TableSource
from nedelsky.errors import InputError
from nedelsky.readers import Table, is_frame, read_file, read_frame
from nedelsky.text import fold, listed


def read_table(source: TableSource, name: str, expected: Sequence[str]) -> Table:
    """A file or a frame. `name` is what messages call a frame, and `expected` helps to find a header."""
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        return read_file(Path(source), expected)
    if is_frame(source):
        return read_frame(source, name)
    raise InputError(f"{name.capitalize()} must be a file or a frame, not {type(source).__name__}.")


def require_rows(table: Table) -> None:
    if not len(table):
        where = f" under its header (row {table.header_row.line})" if table.header_row else ""
        raise InputError(f"{table.source} has no rows{where}.")


def filled_columns(table: Table, names: Sequence[str], required: Sequence[str]) -> dict[str, list[str]]:
    """Those of the named columns that the table has. None of their cells may be empty."""
    found = {name: column for name in names if (column := table.find(name)) is not None}
    if not found.keys() >= set(required):
        raise InputError(
            f"{table.source} needs a header with the columns {', '.join(required[:-1])} and {required[-1]}, "
            f"but has {listed(table.header)}."
        )
    require_rows(table)
    text = {name: table.text(column).to_list() for name, column in found.items()}
    for name, cells in text.items():
        if "" in cells:
            raise InputError(
                f"{table.place(cells.index(''), found[name])}: the {name} is missing. Fill it in."
            )
    return text


class ItemFinder:
    """Finds the items that a table's column `item` names."""

    def __init__(self, table: Table, items: Sequence[Item], unscored: Collection[str]) -> None:
        self._table, self._unscored = table, set(map(fold, unscored))
        # An exact name comes first, as it does among a sheet's columns.
        self._numbers = {spell(item.name): n for spell in (fold, str) for n, item in enumerate(items)}

    def find(self, name: str, row: int) -> int | None:
        """The item's position, or None if it is one of the `unscored`."""
        number = self._numbers.get(name, self._numbers.get(fold(name)))
        if number is None and fold(name) not in self._unscored:
            raise InputError(
                f"{self._table.place(row, self._table.find('item'))}: the key has no item {name}. "
                "Correct the name, or delete the row."
            )
        return number
