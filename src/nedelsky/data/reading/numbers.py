"""Columns of numbers, as people type them."""

from collections.abc import Collection

import numpy as np
import polars as pl

from nedelsky.arrays import Floats
from nedelsky.errors import InputError
from nedelsky.readers import Table


def as_numbers(text: pl.Series) -> Floats:
    """NaN for whatever is not a number."""
    # 1,234 could be either; the comma is a decimal one only if some cell, such as 1,5, shows that it is.
    commas = text.filter(text.str.contains(",", literal=True))
    if not commas.str.contains(r"^-?[1-9]\d{0,2}(,\d{3})+$").all():
        # Beside decimal commas, a point may group thousands; swapping the two has such a cell refused.
        text = text.str.replace_many([",", "."], [".", ","])
    return text.cast(pl.Float64, strict=False).to_numpy()


def read_numbers(table: Table, column: int, nothing: Collection[str] = ("",)) -> Floats:
    """A column of finite numbers of 0 or more, with NaN for a cell that says `nothing`."""
    text = table.text(column)
    numbers = as_numbers(text)
    bad = np.flatnonzero(
        ~text.str.to_uppercase().is_in(list(nothing)).to_numpy() & ~(np.isfinite(numbers) & (numbers >= 0))
    )
    if len(bad):
        raise InputError(
            f"{table.place(bad[0], column)}: {text[int(bad[0])]!r} is not a plain number of 0 or more. "
            "Write the whole column like 1234.5."
        )
    return numbers
