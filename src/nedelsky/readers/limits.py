"""Sizes far above real use, past which input is refused before it can exhaust the machine."""

import polars as pl

from nedelsky.errors import InputError
from nedelsky.readers.encoded import EncodedColumn
from nedelsky.readers.table import Table

MOST_COLUMNS = 50_000
# The most that a spreadsheet's cell holds, so that results can be written whole.
LONGEST_CELL = 32_767
MOST_WORKBOOK_BYTES, MOST_EMPTY_CELLS = 2**30, 30_000_000


def check_width(source: str, n_columns: int) -> None:
    if n_columns > MOST_COLUMNS:
        raise InputError(
            f"{source} has {n_columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Give each person a row, and each item a column."
        )


def too_long(place: str) -> InputError:
    return InputError(
        f"{place}: a cell has over {LONGEST_CELL:,} characters, which is the limit. Shorten it."
    )


def checked(table: Table) -> Table:
    if max(map(len, table.header), default=0) > LONGEST_CELL:
        raise too_long(f"{table.source}, header")
    for column, cells in enumerate(table.columns):
        texts = pl.Series(cells.texts, dtype=pl.String) if isinstance(cells, EncodedColumn) else cells
        # Bytes are free to count, and never fewer than the characters.
        if (texts.str.len_bytes() > LONGEST_CELL).any() and len(
            rows := (table.raw(column).str.len_chars() > LONGEST_CELL).arg_true()
        ):
            raise too_long(table.place(rows[0], column))
    return table
