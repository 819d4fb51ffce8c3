"""The joint model's rows for going on to an item, or abandoning the block just before it.

The odds of abandoning are (a curve in ability) x (a curve in the propensity):

    odds = exp(g1 * theta) * exp(c + g2 * xi + after_omit)

A run of trailing blanks is some omits and then abandoning, at an unknown point. Its chance depends only on
where it begins, so it is one row, built from the last position backwards:

    T_i = (odds_i + P(omit_i) T_(i+1)) / (1 + odds_i)
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.circuit import SMALLEST, Circuit
from nedelsky.engine.grid import Grid

# The odds have one row for stopping and one for the divisor, whose counts then show who was at risk.
STOP, DIVISOR = range(2)
# Neither curve's logarithm goes beyond this, so that their product stays finite.
FURTHEST = 100.0


@dataclass(frozen=True)
class Abandoning:
    """The factor. A block is a position; its parameters are c, g1, g2 and after_omit."""

    index: Ints
    after: Floats

    def rows(self, values: Floats, grid: Grid) -> Odds:
        features = np.zeros((4, 2, len(self.after), grid.theta.size + grid.xi.size))
        of_theta, of_xi = np.split(features, [grid.theta.size], axis=3)
        of_xi[0], of_theta[1], of_xi[2], of_xi[3] = 1.0, grid.theta.nodes, grid.xi.nodes, self.after[:, None]
        return Odds(values, features.reshape(4, -1, features.shape[3]), grid.theta.size)


@dataclass(frozen=True)
class Odds:
    """`Rows`: (stop, divisor) by `after`. Their logarithms are linear in the `features`."""

    values: Floats
    features: Floats
    n_theta: int

    @cached_property
    def prob(self) -> Floats:
        logs: Floats = np.tensordot(self.values, self.features, 1)
        return np.asarray(np.exp(logs.clip(-FURTHEST, FURTHEST)))

    def gradient(self, counts: Floats) -> Floats:
        return np.tensordot(counts, self.features, ((1, 2), (1, 2)))

    def information(self, counts: Floats) -> Floats:
        """The features' products over the expected stops, with the two traits taken as independent."""
        divisors = slice(counts.shape[1] // 2, None)
        stops, features = (-counts[:, divisors]).clip(0), self.features[:, divisors]
        within = np.tensordot(stops, features[:, None] * features, ((1, 2), (2, 3)))
        of_theta, of_xi = (
            np.einsum("brn,prn->brp", stops[..., nodes], features[..., nodes])
            for nodes in (slice(self.n_theta), slice(self.n_theta, None))
        )
        between = (of_theta / (of_xi[..., :1] + SMALLEST)).mT @ of_xi
        return np.asarray(within + between + between.mT)


class Endings:
    """The rows of one administration's ways to end.

    Args:
        odds: Positions by (stop, divisor) by `after`: the factor's rows. None if nobody abandons.
        omits: Positions by `after`: the rows for an omit. None to take trailing blanks at face value.
        earliest: The first position at which anyone's trailing blanks begin.

    Attributes:
        passed: For each number of items, the row of going on to them all, each after an answer.
        rows: For each position, `passed` times the chance of trailing blanks that begin there.
        ratios: For each position but the first, how an omit changes the chance of going on to it. Empty if
            it does not.
    """

    def __init__(
        self, circuit: Circuit, size: int, odds: Ints | None, omits: Ints | None, earliest: int
    ) -> None:
        self.odds, n_after = odds, 1 if omits is None else omits.shape[1]
        divisors = np.zeros((size, n_after), np.uint32)
        if odds is not None:
            divisors[:] = [[circuit.plus(0, row) for row in rows] for rows in odds[:size, DIVISOR, :n_after]]
        has_ratios = odds is not None and n_after > 1
        ratios = (
            [circuit.times(usual, after_omit, -1) for usual, after_omit in divisors[1:]] if has_ratios else []
        )
        self.ratios = np.array(ratios, np.uint32)

        self.passed, self.rows = np.zeros((2, size + 1), np.uint32)
        for position, divisor in enumerate(divisors[:, 0]):
            self.passed[position + 1] = circuit.times(self.passed[position], divisor, -1)

        def undivided(position: int, after: int, later: int) -> int:
            ways = [] if odds is None else [int(odds[position, STOP, after])]
            ways += [] if omits is None else [circuit.times(omits[position, after], later)]
            return circuit.plus(*ways) if len(ways) > 1 else sum(ways)

        later = 0
        for position in range(size - 1, earliest - 1, -1):
            self.rows[position] = circuit.times(self.passed[position + 1], undivided(position, 0, later))
            later = circuit.times(undivided(position, n_after - 1, later), divisors[position, -1], -1)
