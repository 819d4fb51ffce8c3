"""A pass over one trait, straight from the cells. Packing costs several passes, which only a fit repays."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.kernels import NEGLIGIBLE
from nedelsky.lanes import WIDTH, kernel, load, splat, store, total
from nedelsky.threads import in_parallel, runs

# A product of this many rows cannot underflow at the nodes that matter: see `kernels.SEGMENT`.
SEGMENT = 26


@dataclass(frozen=True, eq=False)
class UnpackedSheets:
    """People whose table rows are those of their cells, and one more for their prior.

    Attributes:
        cells, items: Persons by columns: each cell, and its item. One row of `items` may serve everyone.
        lookup: Items by cells: the table row, or 0 for none.
        priors: Each person's row of weights over the nodes, or 0 for none.
    """

    cells: Ints
    items: Ints
    lookup: Ints
    priors: Ints

    def posteriors(self, table: Floats, who: slice | Ints) -> tuple[Floats, Floats]:
        """These people's log-likelihoods, and their posteriors over the nodes."""
        rows, lengths = self._listed(who)
        logliks, posteriors = np.empty(len(rows)), _blank(len(rows), table.shape[1])
        _multiply(table, rows, lengths, self.priors[who].astype(np.uint32), logliks, posteriors)
        return logliks, posteriors

    def each_chunk[Result](
        self, table: Floats, use: Callable[[slice, Floats, Floats], Result]
    ) -> Iterator[Result]:
        """`use(persons, logliks, posteriors)` for a few people at a time, in order."""
        chunks = runs(len(self.cells), max(table.shape[1], self.cells.shape[1]))
        return in_parallel(lambda who: use(who, *self.posteriors(table, who)), chunks)

    def add_counts(self, who: slice, weights: Floats, posteriors: Floats, counts: Floats) -> None:
        """Add these people's weighted posteriors to the `counts` of each of their rows."""
        _add_counts(*self._listed(who), self.priors[who].astype(np.uint32), weights, posteriors, counts)

    def _listed(self, who: slice | Ints) -> tuple[Ints, Ints]:
        return listed(self.cells[who], self.items[who] if len(self.items) > 1 else self.items, self.lookup, 0)


class RowLists(NamedTuple):
    """People whose table rows are listed once and for all: the first `lengths` of each one's `rows`."""

    rows: Ints
    lengths: Ints

    @classmethod
    def of(cls, cells: Ints, items: Ints, lookup: Ints) -> RowLists:
        """The arguments are those of `UnpackedSheets`."""
        rows, lengths = listed(cells, items, lookup, 0)
        return cls(rows[:, : lengths.max(initial=1)].copy(), lengths)

    @classmethod
    def compacted(cls, rows: Ints) -> RowLists:
        """From rows with zeros anywhere among them."""
        return cls.of(
            np.zeros(rows.shape, np.int8), rows, np.arange(rows.max() + 1, dtype=np.uint32)[:, None]
        )

    def multiply(self, table: Floats, who: slice, out: Floats) -> Floats:
        """Write these people's likelihoods, scaled to add up to 1. Returns the logarithms of their sums."""
        logs = np.empty(len(out))
        _multiply(table, self.rows[who], self.lengths[who], np.zeros(len(out), np.uint32), logs, out)
        return logs

    def add_counts(self, who: slice, weights: Floats, posteriors: Floats, counts: Floats) -> None:
        """See `UnpackedSheets.add_counts`."""
        no_priors = np.zeros(len(weights), np.uint32)
        _add_counts(self.rows[who], self.lengths[who], no_priors, weights, posteriors, counts)


def listed(cells: Ints, items: Ints, lookup: Ints, nothing: int) -> tuple[Ints, Ints]:
    """Each person's `lookup[item, cell]`, with any that are `nothing` last; and how many are not."""
    # The kernels check no index.
    if cells.size and max(int(cells.max()) + 1, -int(cells.min())) > lookup.shape[1]:
        raise ValueError("a cell is neither an option nor a kind of blank")
    rows, lengths = np.empty(cells.shape, np.uint32), np.empty(len(cells), np.uint32)
    _list(np.ascontiguousarray(cells), items.astype(np.uint32), lookup, nothing, rows, lengths)
    return rows, lengths


def _blank(n_persons: int, n_nodes: int) -> Floats:
    """Like `aligned`, without the cost of zeros."""
    spare = np.empty(n_persons * n_nodes + WIDTH)
    return spare[-spare.ctypes.data % 64 // 8 :][: n_persons * n_nodes].reshape(n_persons, n_nodes)


@kernel
def _list(cells: Ints, items: Ints, lookup: Ints, nothing: int, rows: Ints, lengths: Ints) -> None:
    for n in range(len(cells)):
        shown, length = items[min(n, len(items) - 1)], np.uint64(0)
        for column in range(cells.shape[1]):
            row = rows[n, length] = lookup[shown[column], cells[n, column]]
            length += np.uint64(row != nothing)
        lengths[n] = length
        for column in range(lengths[n], cells.shape[1]):
            rows[n, column] = nothing


@kernel
def _multiply(
    table: Floats, rows: Ints, lengths: Ints, priors: Ints, logliks: Floats, posteriors: Floats
) -> None:
    """Like `kernels.sweep`. Three runs of nodes go together, so that no product waits for the one before."""
    last = table.shape[1] - WIDTH
    for n in range(len(rows)):
        length, scale, loglik = lengths[n], 1.0, 0.0
        for node in range(0, table.shape[1], WIDTH):
            store(posteriors, n, node, load(table, priors[n], node))
        segments = max((length + SEGMENT - 1) // SEGMENT, 1)
        for segment in range(segments):
            for low in range(0, table.shape[1], 3 * WIDTH):
                middle, high = min(low + WIDTH, last), min(low + 2 * WIDTH, last)
                a, b, c = load(posteriors, n, low), load(posteriors, n, middle), load(posteriors, n, high)
                k = segment
                while k < length:
                    row = rows[n, np.uint64(k)]
                    a, b, c = (
                        a * load(table, row, low),
                        b * load(table, row, middle),
                        c * load(table, row, high),
                    )
                    k += segments
                store(posteriors, n, low, a)
                store(posteriors, n, middle, b)
                store(posteriors, n, high, c)
            mass = splat(0.0)
            for node in range(0, table.shape[1], WIDTH):
                mass = mass + load(posteriors, n, node)
            scale = 1.0 / total(mass)
            loglik -= np.log(scale)
            for node in range(0, table.shape[1], WIDTH):
                store(posteriors, n, node, load(posteriors, n, node) * splat(scale))
        logliks[n] = loglik


@kernel
def _add_counts(
    rows: Ints, lengths: Ints, priors: Ints, weights: Floats, posteriors: Floats, counts: Floats
) -> None:
    for n in range(len(rows)):
        for node in range(0, posteriors.shape[1], WIDTH):
            if total(load(posteriors, n, node)) > NEGLIGIBLE:
                share = load(posteriors, n, node) * splat(weights[n])
                store(counts, priors[n], node, load(counts, priors[n], node) + share)
                for row in rows[n, : lengths[n]]:
                    store(counts, row, node, load(counts, row, node) + share)
    counts[0] = 0.0
