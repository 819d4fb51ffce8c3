"""The marginal likelihood: factors make the table, and a pass makes the counts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.arrow import Blocks
from nedelsky.engine.circuit import SMALLEST as SMALLEST
from nedelsky.engine.circuit import Circuit
from nedelsky.engine.entries import Entries, Functions, RowFunctions
from nedelsky.engine.factors import Factor, Rows
from nedelsky.engine.grid import Grid
from nedelsky.engine.patterns import PackedPatterns, Patterns, aligned

type Counts = tuple[Floats, ...]
"""What a pass adds up over the people, in the form that its kind of table chooses."""

# A window of this depth leaves out about 1e-11 of a posterior.
DEEP = 25.0


class Windows(NamedTuple):
    """The nodes where a person's log posterior, under the parameters `x`, is within `depth` of its peak."""

    x: Floats
    depth: float


class Table(ABC):
    """Row 0 is all ones. The factors' rows follow in order, block by block, and then the circuit's gates.

    The first factor is the population. Without `windows`, those at `x` are used, and are deep.
    """

    def __init__(
        self,
        factors: Sequence[Factor],
        circuit: Circuit,
        x: Floats,
        grid: Grid,
        windows: Windows | None = None,
    ) -> None:
        self.factors, self.circuit, self.x, self.grid = factors, circuit, x, grid
        self.windows = windows or Windows(x, DEEP)
        self.parts: list[Rows] = [factor.rows(x[factor.index], grid) for factor in factors]
        ends = np.cumsum([1, *(part.prob[..., 0].size for part in self.parts)]).tolist()
        self.spans = [slice(*pair) for pair in pairwise(ends)]
        # The kernels check no index, so this is what stands between a damaged model and a crash.
        if circuit.first != ends[-1]:
            raise ValueError("the factors do not give the rows that were claimed for them")

    def __reduce__(self) -> tuple[type[Table], tuple[object, ...]]:
        """Another process is sent what the table is made from, which is far smaller."""
        return type(self), (self.factors, self.circuit, self.x, self.grid, self.windows)

    def at(self, x: Floats) -> Table:
        """The same table at nearby parameters."""
        return type(self)(self.factors, self.circuit, x, self.grid, self.windows)

    @abstractmethod
    def count(self, patterns: PackedPatterns) -> tuple[Floats, ...]:
        """One pass: the log-likelihood, and then the `Counts`."""

    @abstractmethod
    def split(self, counts: Counts) -> list[Floats]:
        """Each factor's expected counts, in the shape of its `Rows.prob`."""

    @abstractmethod
    def posterior_sds(self, counts: Counts) -> Floats:
        """For each trait, the SD of a typical posterior where the test is most informative."""

    def has_strayed(self, counts: Counts) -> bool:
        """Whether the posteriors have moved so far that they need new `windows`."""
        return False

    @abstractmethod
    def posteriors[Result](
        self,
        patterns: PackedPatterns,
        use: Callable[[slice, Floats, Floats], Result],
        *,
        jointly: bool = False,
    ) -> Iterator[Result]:
        """`use(persons, logliks, posteriors)` for a few people at a time, in order.

        The posteriors are over the abilities or, `jointly`, over all the grid's nodes.
        """

    @abstractmethod
    def values(self, rows: Ints, nodes: Ints) -> Floats:
        """Each row's value at its node. The rows are items' leaves, or sums of those."""

    @abstractmethod
    def functions(self, entries: Sequence[Entries], n_columns: int) -> Functions:
        """Given `Entries` for row 0 and each leaf, what adds them up over people's rows."""


class WholeTable(Table):
    """A table of one trait and no gates, held as one array, `prob`. Everyone is evaluated at every node."""

    @cached_property
    def prob(self) -> Floats:
        prob = aligned(self.circuit.first, self.grid.size)
        prob[0] = 1.0
        for part, place in zip(self.parts, self.split((prob,)), strict=True):
            np.maximum(part.prob, SMALLEST, out=place)
        return prob

    def count(self, patterns: PackedPatterns) -> tuple[Floats, ...]:
        loglik, counts = patterns.count(self.prob)
        return np.array(loglik), counts

    def split(self, counts: Counts) -> list[Floats]:
        return [counts[0][span].reshape(p.prob.shape) for span, p in zip(self.spans, self.parts, strict=True)]

    def posterior_sds(self, counts: Counts) -> Floats:
        """The information at a node is the curvature of the log table, averaged over the people there."""
        rows, people = counts[0][:, 1:-1], counts[0][self.spans[0], 1:-1].sum(0)
        seen = counts[0].any(1)
        curvature = np.einsum("rt,rt->t", rows[seen], np.diff(np.log(self.prob[seen]), 2))
        # The added sliver of people keeps nodes that almost nobody occupies from setting the grid.
        information = -curvature / self.grid.theta.step**2 / (people + 0.01 * people.max())
        return np.array([max(information.max(), 1.0) ** -0.5])

    def posteriors[Result](
        self,
        patterns: PackedPatterns,
        use: Callable[[slice, Floats, Floats], Result],
        *,
        jointly: bool = False,
    ) -> Iterator[Result]:
        return patterns.each_chunk(self.prob, use)

    def values(self, rows: Ints, nodes: Ints) -> Floats:
        return np.asarray(self.prob[rows, nodes])

    def functions(self, entries: Sequence[Entries], n_columns: int) -> RowFunctions:
        return RowFunctions(entries, n_columns)


@dataclass(frozen=True)
class Evaluation:
    """The result of one pass."""

    table: Table
    loglik: float
    counts: Counts

    @classmethod
    def of(cls, table: Table, patterns: Patterns) -> Evaluation:
        loglik, *counts = patterns.total(table.count)
        return cls(table, float(loglik), tuple(counts))

    def __reduce__(self) -> tuple[type[Evaluation], tuple[object, ...]]:
        return Evaluation, (self.table, self.loglik, self.counts)

    @property
    def x(self) -> Floats:
        return self.table.x

    @property
    def people(self) -> Floats:
        """The population's counts: groups by abilities."""
        return np.asarray(self.terms[0][2].reshape(-1, *self.table.grid.shape).sum(1))

    @cached_property
    def posterior_sds(self) -> Floats:
        return self.table.posterior_sds(self.counts)

    @property
    def has_strayed(self) -> bool:
        return self.table.has_strayed(self.counts)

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
