"""Posterior means of what happened unseen in each cell."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data.matrix import CellMatrix
from nedelsky.engine.circuit import Circuit
from nedelsky.engine.entries import Entries
from nedelsky.engine.grid import Grid
from nedelsky.engine.patterns import PackedPatterns
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.missing.base import Indicators
from nedelsky.threads import runs


def posterior_means[Result](
    marginal: MarginalModel,
    patterns: PackedPatterns,
    grid: Grid,
    indicators: Sequence[Indicators],
    use: Callable[[slice, Floats], Result],
) -> Iterator[Result]:
    """`use(persons, means)` for a few people at a time. `means` is persons by columns by elements.

    There are `indicators` for each family. An item with fewer elements than others has NaN for the rest.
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
    of_items = unseen[columns]
    entries = [Entries.none(grid.size)] * table.circuit.first
    for row, change in marginal.encoding.explain(table, indicators):
        entries[row] = change
    changes, is_telling = table.functions(entries, n_columns), _telling_rows(entries, table.circuit)

    def of_batch(rows: Ints, posteriors: Floats, matrix: CellMatrix) -> Floats:
        abilities = posteriors.reshape(-1, *grid.shape).sum(1)
        given_ability = matrix.products(abilities, of_items)
        wanted = columns[matrix.items]
        means = changes.means(rows * is_telling[rows], posteriors)
        changed = np.take_along_axis(means, wanted.reshape(len(wanted), -1), 1)
        return np.asarray(np.where(wanted < 0, np.nan, given_ability + changed.reshape(given_ability.shape)))

    def of_chunk(persons: slice, _: Floats, posteriors: Floats) -> Result:
        rows, matrix = patterns.rows(persons), data.matrix.take(persons)
        parts = [of_batch(rows[run], posteriors[run], matrix.take(run)) for run in runs(len(rows), n_columns)]
        return use(persons, np.concatenate(parts).clip(0, 1))

    return table.posteriors(patterns, of_chunk, jointly=True)


def _telling_rows(entries: Sequence[Entries], circuit: Circuit) -> Bools:
    """Whether each row rests on a leaf that has entries. The others, such as hazards, can be passed over."""
    is_telling = [len(each.columns) > 0 for each in entries]
    for left, right in circuit.gates.inputs.tolist():
        is_telling.append(is_telling[left] or is_telling[right])
    return np.array(is_telling)
