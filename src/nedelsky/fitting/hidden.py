"""Posterior means of what happened unseen in each cell."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.entries import Entries, RowFunctions
from nedelsky.engine.grid import Grid
from nedelsky.engine.sheets import Sheets
from nedelsky.fitting.structure import Structure
from nedelsky.missing.base import Trait
from nedelsky.threads import runs

Result = TypeVar("Result")


def posterior_means(
    structure: Structure,
    sheets: Sheets,
    grid: Grid,
    traits: Sequence[Trait],
    use: Callable[[slice, Floats], Result],
) -> Iterator[Result]:
    """`use(persons, means)` for a few people at a time. `means` is persons by their slots by elements.

    The traits are those of the bank's families. An item with fewer elements than others has NaN for the rest.
    """
    table, n_columns = structure.table(grid), sum(trait.columns.size for trait in traits)
    data, columns = (
        structure.data,
        np.full((structure.data.n_items, max(t.columns.shape[1] for t in traits)), -1),
    )
    for family, trait in zip(structure.bank.families, traits, strict=True):
        columns[family.items, : trait.columns.shape[1]] = trait.columns
    unseen = np.empty((n_columns, grid.theta.size))
    for trait in traits:
        unseen[trait.columns] = trait.unseen
    entries = [Entries.none(grid.size)] * len(table.prob)
    for row, news in structure.scheme.explain(table, traits):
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
        rows, slots = sheets.rows(persons), data.slots.take(persons)
        parts = [
            of_batch(rows[run], posteriors[run], slots.take(run).shown) for run in runs(len(rows), n_columns)
        ]
        return use(persons, np.concatenate(parts).clip(0, 1))

    return sheets.each_chunk(table.prob, of_chunk)
