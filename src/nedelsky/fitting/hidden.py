"""Posterior means of what happened unseen in each cell."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.entries import Entries, RowFunctions
from nedelsky.engine.grid import Grid
from nedelsky.engine.patterns import PackedPatterns
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.missing.base import Indicators
from nedelsky.threads import runs

Result = TypeVar("Result")


def posterior_means(
    marginal: MarginalModel,
    patterns: PackedPatterns,
    grid: Grid,
    indicators: Sequence[Indicators],
    use: Callable[[slice, Floats], Result],
) -> Iterator[Result]:
    """`use(persons, means)` for a few people at a time. `means` is persons by their slots by elements.

    The traits are those of the bank's families. An item with fewer elements than others has NaN for the rest.
    """
    table, n_columns = marginal.table(grid), sum(indicator.columns.size for indicator in indicators)
    data, columns = (
        marginal.data,
        np.full((marginal.data.n_items, max(t.columns.shape[1] for t in indicators)), -1),
    )
    for family, indicator in zip(marginal.measurement.families, indicators, strict=True):
        columns[family.items, : indicator.columns.shape[1]] = indicator.columns
    unseen = np.empty((n_columns, grid.theta.size))
    for indicator in indicators:
        unseen[indicator.columns] = indicator.unseen
    entries = [Entries.none(grid.size)] * len(table.prob)
    for row, news in marginal.encoding.explain(table, indicators):
        entries[row] = news
    changes = RowFunctions(entries, n_columns)

    def of_batch(rows: Ints, posteriors: Floats, shown: Ints | None) -> Floats:
        abilities, news = posteriors.reshape(-1, *grid.shape).sum(1), changes.means(rows, posteriors)
        if shown is None:
            return np.asarray(np.where(columns < 0, np.nan, (abilities @ unseen.T + news)[:, columns]))
        own = columns[shown].reshape(len(rows), -1)
        means = (unseen[own] @ abilities[..., None])[..., 0] + np.take_along_axis(news, own, 1)
        return np.asarray(np.where(own < 0, np.nan, means).reshape(*shown.shape, -1))

    def of_chunk(persons: slice, _: Floats, posteriors: Floats) -> Result:
        rows, matrix = patterns.rows(persons), data.matrix.take(persons)
        parts = [
            of_batch(rows[run], posteriors[run], matrix.take(run).shown) for run in runs(len(rows), n_columns)
        ]
        return use(persons, np.concatenate(parts).clip(0, 1))

    return patterns.each_chunk(table.prob, of_chunk)
