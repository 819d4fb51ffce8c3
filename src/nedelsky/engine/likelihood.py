"""The marginal likelihood: factors make the table, and a pass makes the counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.engine.arrow import Blocks
from nedelsky.engine.factors import Factor, Rows
from nedelsky.engine.grid import Grid
from nedelsky.engine.sheets import Sheets, aligned

# No row is quite impossible, so that its logarithm exists.
SMALLEST = 1e-250


class Table:
    """Row 0 is all ones. The factors' rows follow in order, block by block."""

    def __init__(self, factors: Sequence[Factor], x: Floats, grid: Grid) -> None:
        self.factors, self.x, self.grid = factors, x, grid
        self.parts: list[Rows] = [factor.rows(x[factor.index], grid) for factor in factors]
        self.prob = aligned(1 + sum(part.prob[..., 0].size for part in self.parts), grid.size)
        self.prob[0] = 1.0
        for part, place in zip(self.parts, self.split(self.prob), strict=True):
            np.maximum(part.prob, SMALLEST, out=place)

    def split(self, rows: Floats) -> list[Floats]:
        """Views of a table-shaped array, one for each factor: blocks by rows by nodes."""
        views, first = [], 1
        for part in self.parts:
            last = first + part.prob[..., 0].size
            views.append(rows[first:last].reshape(part.prob.shape))
            first = last
        return views


@dataclass(frozen=True)
class Evaluation:
    """The result of one pass."""

    table: Table
    loglik: float
    counts: Floats

    @classmethod
    def of(cls, table: Table, sheets: Sheets) -> "Evaluation":
        return cls(table, *sheets.count(table.prob))

    @cached_property
    def terms(self) -> list[tuple[Factor, Rows, Floats]]:
        """Each factor, with its rows and their expected counts."""
        return list(zip(self.table.factors, self.table.parts, self.table.split(self.counts), strict=True))

    @cached_property
    def gradient(self) -> Floats:
        gradient = np.zeros_like(self.table.x)
        for factor, rows, counts in self.terms:
            gradient += np.bincount(factor.index.ravel(), rows.gradient(counts).ravel(), len(gradient))
        return gradient

    @cached_property
    def information(self) -> list[Blocks]:
        """Roughly what the information would be if everyone's node were known."""
        return [(factor.index, rows.information(counts)) for factor, rows, counts in self.terms]
