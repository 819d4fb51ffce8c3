"""Functions of the nodes that belong to table rows, and their posterior sums over each person's rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine import kernels
from nedelsky.engine.patterns import aligned


class Entries(NamedTuple):
    """One row's functions: the columns that they add to, and their values (columns by nodes)."""

    columns: Ints
    values: Floats

    @classmethod
    def none(cls, n_nodes: int) -> Entries:
        return cls(np.zeros(0, int), np.zeros((0, n_nodes)))


class Functions(ABC):
    """Functions that belong to the table's leaves, and add to `n_columns` columns."""

    n_columns: int

    def means(self, rows: Ints, posteriors: Floats, dtype: type = float) -> Floats:
        """The posterior mean of the sum over each person's rows: persons by columns."""
        return self.totals(rows, posteriors, np.arange(len(rows)), np.ones(len(rows)), dtype)

    @abstractmethod
    def totals(
        self, rows: Ints, posteriors: Floats, owners: Ints, weights: Floats, dtype: type = float
    ) -> Floats:
        """The weighted sum of those for each of the people's `owners`."""


class RowFunctions(Functions):
    """Every row's `Entries`. Row r's are `starts[r]:starts[r + 1]` of `columns` and `values`."""

    def __init__(self, entries: Sequence[Entries], n_columns: int) -> None:
        self.n_columns = n_columns
        self.starts = np.cumsum([0, *(len(each.columns) for each in entries)])
        self.columns = np.concatenate([each.columns for each in entries]).astype(np.uint32)
        self.values = aligned(len(self.columns), entries[0].values.shape[1])
        np.concatenate([each.values for each in entries], out=self.values)

    def on(self, nodes: slice) -> RowFunctions:
        """The same functions, at these nodes only."""
        part = copy(self)
        part.values = aligned(*self.values[:, nodes].shape)
        part.values[:] = self.values[:, nodes]
        return part

    def totals(
        self, rows: Ints, posteriors: Floats, owners: Ints, weights: Floats, dtype: type = float
    ) -> Floats:
        sums: Floats = np.zeros((owners.max(initial=-1) + 1, self.n_columns), dtype)
        functions = self.starts, self.columns, self.values
        kernels.add_means(np.ascontiguousarray(rows), posteriors, owners, weights, *functions, sums)
        return sums

    def second_moment(self, rows: Ints, posteriors: Floats) -> Floats:
        """The posterior mean of that sum's outer product, added over the people."""
        n_rows, n_nodes = len(self.starts) - 1, posteriors.shape[1]
        places = np.argsort(rows.astype(np.min_scalar_type(n_rows)), axis=None, kind="stable")
        persons, offsets = np.divmod(places.astype(np.uint32), rows.shape[1])
        ends = np.bincount(rows.ravel(), minlength=n_rows).cumsum()
        half, counts = np.zeros((self.n_columns, self.n_columns)), aligned(n_rows, n_nodes)
        companions, functions = aligned(self.n_columns, n_nodes), (self.starts, self.columns, self.values)
        for row in 1 + np.flatnonzero(np.diff(ends)):
            companions[:] = 0.0
            where, entries = slice(ends[row - 1], ends[row]), slice(self.starts[row], self.starts[row + 1])
            kernels.add_companions(
                rows, posteriors, persons[where], offsets[where], *functions, counts, companions
            )
            half[self.columns[entries]] += self.values[entries] @ companions.T
        return half + half.T
