"""The joint model's rows for going on to an item, or abandoning the block just before it.

    h = logistic(c + g1 * theta + g2 * xi + after_omit)

A run of trailing blanks is some omits and then abandoning, at an unknown point. Its chance depends only on
where it begins, so it is one row, built from the last position backwards:

    T_i = h_i + (1 - h_i) P(omit_i) T_(i+1)
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.circuit import Circuit
from nedelsky.engine.grid import Grid
from nedelsky.models.base import logistic

GO, STOP = range(2)


@dataclass(frozen=True)
class Abandoning:
    """The factor. A block is a position; its parameters are c, g1, g2 and after_omit."""

    index: Ints
    after: Floats

    def rows(self, values: Floats, grid: Grid) -> "Decisions":
        after, (theta, xi) = np.repeat(self.after, grid.size), np.tile(grid.nodes, len(self.after))
        return Decisions(values, np.stack([np.ones_like(after), theta, xi, after]), grid.size)


@dataclass(frozen=True)
class Decisions:
    """`Rows`: a logistic regression on `features`. The rows are (go on, stop) by `after`."""

    values: Floats
    features: Floats
    n_nodes: int

    @cached_property
    def prob(self) -> Floats:
        stop, go = logistic(self.values @ self.features)
        return np.stack([go, stop], axis=1).reshape(len(stop), -1, self.n_nodes)

    def gradient(self, counts: Floats) -> Floats:
        (go, stop), (went, stopped) = self._halves(self.prob), self._halves(counts)
        return np.asarray((stopped * go - went * stop) @ self.features.T)

    def information(self, counts: Floats) -> Floats:
        weights = self._halves(self.prob).prod(0) * self._halves(counts).sum(0).clip(0)
        products = (self.features[:, None] * self.features).reshape(-1, self.features.shape[1])
        return np.asarray(weights @ products.T).reshape(len(weights), len(self.features), -1)

    @staticmethod
    def _halves(rows: Floats) -> Floats:
        return rows.reshape(len(rows), 2, -1).swapaxes(0, 1)


class Endings:
    """The rows of one administration's ways to end.

    Args:
        decisions: Positions by (go on, stop) by `after`: the factor's rows. None if nobody abandons.
        omits: Positions by `after`: the rows for an omit. None to take trailing blanks at face value.
        earliest: The first position at which anyone's trailing blanks begin.

    Attributes:
        blanks: For each position, the row of trailing blanks that begin there, after an answer.
        more: The same, after an omit.
        passed: For each number of items, the row of going on to them all.
        rows: `passed` times `blanks`.
    """

    def __init__(
        self, circuit: Circuit, size: int, decisions: Ints | None, omits: Ints | None, earliest: int
    ) -> None:
        self.decisions, self.omits = decisions, omits
        self.blanks, self.more, self.passed, self.rows = np.zeros((4, size + 1), np.uint32)
        for position in range(size - 1, earliest - 1, -1):
            rows = [self._blanks(circuit, position, after) for after in self._afters]
            self.blanks[position], self.more[position] = rows[0], rows[-1]
        for position, go in enumerate(() if decisions is None else decisions[:, GO, 0]):
            self.passed[position + 1] = circuit.times(self.passed[position], go)
        for position in range(earliest, size + 1):
            self.rows[position] = circuit.times(self.passed[position], self.blanks[position])

    @property
    def _afters(self) -> Sequence[int]:
        return range(1 if self.omits is None else self.omits.shape[1])

    def _blanks(self, circuit: Circuit, position: int, after: int) -> int:
        if self.omits is None:
            return 0 if self.decisions is None else int(self.decisions[position, STOP, after])
        omitting = circuit.times(self.omits[position, after], self.more[position + 1])
        if self.decisions is None:
            return omitting
        go, stop = self.decisions[position, :, after]
        return circuit.plus(stop, circuit.times(go, omitting))

    def reached(self, table: Floats, through: int) -> Floats:
        """For trailing blanks that begin at `through`, the chance that each was reached: blanks by nodes."""
        size = len(self.blanks) - 1
        if self.omits is None or self.decisions is None:
            return np.full((size - through, table.shape[1]), float(self.omits is not None))
        stops = np.r_[self.decisions[through, STOP, 0], self.decisions[through + 1 :, STOP, -1]]
        wholes = np.r_[self.blanks[through], self.more[through + 1 : size]]
        return np.asarray((1 - table[stops] / table[wholes]).cumprod(0))
