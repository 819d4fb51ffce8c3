"""Dictionary encoding, which holds a column with few different texts at about a byte a cell."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from nedelsky.arrays import Ints

ABSENT = "\0"
"""The text of a cell that the source does not have. No text file can hold it."""


def categorical() -> pl.Categorical:
    """A type with a vocabulary of its own. Polars's default one is shared by the process, and only grows."""
    return pl.Categorical(pl.Categories.random())


def repeats(sample: Sequence[object]) -> bool:
    """Whether a column that begins like this is worth holding as `EncodedColumn`."""
    return 3 * len(set(sample)) <= len(sample)


class EncodedColumn(NamedTuple):
    """Cell n holds `texts[codes[n]]`. With `rows`, those are the cells' rows, and the rest are `ABSENT`."""

    texts: list[str]
    codes: Ints
    rows: Ints | None = None

    @classmethod
    def of(cls, column: pl.Series) -> EncodedColumn:
        """Encode a column of text. A null becomes the empty text."""
        if column.dtype == pl.String:
            column = column.cast(categorical())
        known = column.unique().drop_nulls()
        places = known.to_physical().to_numpy()
        null = int(places.max(initial=0)) + 1
        numbers = np.full(null + 1, len(known), np.min_scalar_type(len(known)))
        numbers[places] = np.arange(len(known))
        codes = numbers.take(column.to_physical().cast(pl.UInt32).fill_null(null).to_numpy())
        return cls([*known, *[""] * column.has_nulls()], codes)

    @classmethod
    def among(cls, texts: Sequence[str], codes: Ints, rows: Ints | None = None) -> EncodedColumn:
        """With only those of the texts that occur."""
        occurs = np.bincount(codes, minlength=len(texts)) > 0
        numbers = (occurs.cumsum() - occurs).astype(np.min_scalar_type(occurs.sum()))
        return cls([texts[at] for at in np.flatnonzero(occurs).tolist()], numbers.take(codes), rows)

    def mapped(self, change: Callable[[str], str]) -> EncodedColumn:
        return self._replace(texts=list(map(change, self.texts)))

    def where(self, is_wanted: Sequence[object] | Ints) -> Ints:
        """The rows whose text is wanted. There is a truth value for each text."""
        cells = np.flatnonzero(np.array(is_wanted, bool).take(self.codes))
        return cells if self.rows is None else self.rows[cells]

    def series(self, n_rows: int) -> pl.Series:
        codes = self.codes
        if self.rows is not None:
            codes = np.full(n_rows, len(self.texts))
            codes[self.rows] = self.codes
        return pl.Series([*self.texts, ABSENT], dtype=pl.String).gather(codes)
