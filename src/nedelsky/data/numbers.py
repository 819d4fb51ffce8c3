"""Columns of numbers, as people type them."""

import numpy as np
import polars as pl

from nedelsky.arrays import Floats
from nedelsky.errors import InputError
from nedelsky.readers import Table


def read_numbers(table: Table, column: int) -> Floats:
    """A column of finite numbers of 0 or more, with NaN for an empty cell."""
    text = table.text(column)
    # 1,234 could be either; a comma is a decimal one only if some cell, such as 1,5, shows that it is.
    may_be_thousands = text.str.contains(r"^[1-9]\d{0,2}(,\d{3})+$")
    has_comma = text.str.contains(",", literal=True)
    spelled = text.str.replace(",", ".", literal=True) if (has_comma & ~may_be_thousands).any() else text
    numbers = spelled.cast(pl.Float64, strict=False).to_numpy()
    bad = np.flatnonzero((text != "").to_numpy() & ~(np.isfinite(numbers) & (numbers >= 0)))
    if len(bad):
        raise InputError(
            f"{table.place(bad[0], column)}: {text[int(bad[0])]!r} is not a plain number of 0 or more. "
            "Write it like 1234.5."
        )
    return numbers
