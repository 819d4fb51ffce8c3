"""The marginal likelihood: factors make the table, and a pass makes the counts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.engine.arrow import Blocks
from nedelsky.engine.circuit import Circuit
from nedelsky.engine.factors import Factor, Rows
from nedelsky.engine.grid import Grid
from nedelsky.engine.patterns import PackedPatterns, Patterns, aligned

Result = TypeVar("Result")

# No row is quite impossible, so that its logarithm exists.
SMALLEST = 1e-250


class Table:
    """Row 0 is all ones. The factors' rows follow in order, block by block, and then the circuit's."""

    def __init__(self, factors: Sequence[Factor], circuit: Circuit, x: Floats, grid: Grid) -> None:
        self.factors, self.circuit, self.x, self.grid = factors, circuit, x, grid
        self.parts: list[Rows] = [factor.rows(x[factor.index], grid) for factor in factors]
        # The kernels check no index, so this is what stands between a damaged model and a crash.
        if circuit.first != 1 + sum(part.prob[..., 0].size for part in self.parts):
            raise ValueError("the factors do not give the rows that were claimed for them")
        self.prob = aligned(circuit.first + len(circuit.gates), grid.size)
        self.prob[0] = 1.0
        for part, place in zip(self.parts, self.split(self.prob), strict=True):
            np.maximum(part.prob, SMALLEST, out=place)
        circuit.fill(self.prob, SMALLEST)

    def __reduce__(self) -> tuple[type["Table"], tuple[object, ...]]:
        """Another process is sent what the table is made from, which is far smaller."""
        return Table, (self.factors, self.circuit, self.x, self.grid)

    def count(self, patterns: PackedPatterns) -> tuple[float, Floats]:
        return patterns.count(self.prob)

    def posteriors(
        self,
        patterns: PackedPatterns,
        use: Callable[[slice, Floats, Floats], Result],
        *,
        jointly: bool = False,
    ) -> Iterator[Result]:
        """`use(persons, logliks, posteriors)` for a few people at a time, in order.

        The posteriors are over the abilities or, `jointly`, over all the grid's nodes.
        """
        if jointly or self.grid.xi.size == 1:
            return patterns.each_chunk(self.prob, use)
        return patterns.each_chunk(
            self.prob,
            lambda who, logliks, joint: use(who, logliks, joint.reshape(-1, *self.grid.shape).sum(1)),
        )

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
    def of(cls, table: Table, patterns: Patterns) -> "Evaluation":
        return cls(table, *patterns.total(table.count))

    def __reduce__(self) -> tuple[type["Evaluation"], tuple[object, ...]]:
        return Evaluation, (self.table, self.loglik, self.counts)

    @cached_property
    def total_counts(self) -> Floats:
        """The counts, including those that reach each row through the circuit."""
        return self.table.circuit.backpropagate(self.table.prob, self.counts)

    @property
    def people(self) -> Floats:
        """The counts of the first factor, which is the population: groups by nodes."""
        return self.table.split(self.counts)[0][:, 0]

    @cached_property
    def posterior_sds(self) -> Floats:
        """See `Grid.posterior_sds`."""
        seen = self.counts.any(1)
        return self.table.grid.posterior_sds(self.table.prob[seen], self.counts[seen], self.people.sum(0))

    @cached_property
    def terms(self) -> list[tuple[Factor, Rows, Floats]]:
        """Each factor, with its rows and their expected counts."""
        return list(
            zip(self.table.factors, self.table.parts, self.table.split(self.total_counts), strict=True)
        )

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
