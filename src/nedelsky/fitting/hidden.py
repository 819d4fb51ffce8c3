"""Posterior means of what happened unseen in each cell."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.engine.entries import Entries, RowFunctions
from nedelsky.engine.grid import Grid
from nedelsky.engine.sheets import Sheets
from nedelsky.fitting.structure import Structure
from nedelsky.missing.base import Trait

Result = TypeVar("Result")


def posterior_means(
    structure: Structure,
    sheets: Sheets,
    grid: Grid,
    traits: Sequence[Trait],
    use: Callable[[slice, Floats], Result],
) -> Iterator[Result]:
    """`use(persons, means)` for a few people at a time. `means` is persons by the traits' columns."""
    table, n_columns = structure.table(grid), sum(trait.columns.size for trait in traits)
    unseen = np.empty((n_columns, grid.theta.size))
    for trait in traits:
        unseen[trait.columns] = trait.unseen
    entries = [Entries.none(grid.size)] * len(table.prob)
    for row, news in structure.scheme.explain(table, traits):
        entries[row] = news
    changes = RowFunctions(entries, n_columns)

    def means(persons: slice, _: Floats, posteriors: Floats) -> Result:
        abilities = posteriors.reshape(-1, *grid.shape).sum(1)
        return use(
            persons, (abilities @ unseen.T + changes.means(sheets.rows(persons), posteriors)).clip(0, 1)
        )

    return sheets.each_chunk(table.prob, means)
