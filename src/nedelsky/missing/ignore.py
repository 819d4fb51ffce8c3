"""Blanks and multiple marks say nothing, so the table holds the items' own curves."""

from dataclasses import dataclass

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Cell
from nedelsky.engine.factors import Curves
from nedelsky.engine.grid import Grid
from nedelsky.engine.layout import Layout
from nedelsky.models.bank import Bank, Family


@dataclass(frozen=True)
class Answers:
    """The factor for one family of items."""

    family: Family
    index: Ints

    def rows(self, values: Floats, grid: Grid) -> Curves:
        return self.family.curves(values, grid.theta.nodes)


class Ignore:
    def __init__(self, bank: Bank) -> None:
        self.bank = bank
        first = np.zeros(len(bank.items), int)
        order = np.concatenate([family.items for family in bank.families])
        first[order] = 1 + bank.sizes[order].cumsum() - bank.sizes[order]
        self.n_rows = int(bank.sizes.sum())
        # Indexed by item and cell. A `Cell` is negative, so it reads one of the zeros at the end.
        self._row = np.pad(first[:, None] + bank.categories, ((0, 0), (0, len(Cell)))).astype(np.uint32)

    def factors(self, layout: Layout) -> list[Answers]:
        return [Answers(family, family.gather(layout.positions)) for family in self.bank.families]

    def rows(self, cells: Ints) -> Ints:
        """The table row of each cell."""
        return np.stack([row[column] for row, column in zip(self._row, cells.T, strict=True)]).T
