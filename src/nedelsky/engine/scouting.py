"""Finds the tiles that each sheet's posterior covers, from a look at a few nodes.

A posterior narrows as the test lengthens, but its logarithm stays as smooth as one item's curves. So that is
computed on a coarse grid, whose size does not grow with the test, and interpolated.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.engine.grid import Axis, Grid
from nedelsky.engine.leaves import Leaves
from nedelsky.engine.tile_pass import BOOST, Pass, Sheets, Visits
from nedelsky.lanes import WIDTH, kernel, largest, load, splat

# The coarse grid's spacing, in SDs of the reference group.
STEP = 0.6
# Sheets that are scouted at once.
BATCH = 4096
# A tile this close to the depth of the windows is on their fringe.
FRINGE = 2.0
# Posteriors are counted by the log of their precision, in bins of this width.
BIN, N_BINS = 0.05, 200
# Logarithms further below the peak than this are lost to underflow.
FLOOR = 600.0


class Coverage(NamedTuple):
    """Where a shard's posteriors lie.

    Attributes:
        is_fringe: For each of the `visits`, whether it was only just needed.
        precisions: Traits by bins: how many posteriors have that curvature at their peak.
    """

    visits: Visits
    is_fringe: Bools
    precisions: Floats


class Stencil(NamedTuple):
    """Cubic interpolation along one axis.

    Attributes:
        known: The nodes that are scouted.
        places: Their values of the trait.
        weights: Those nodes by all nodes.
        firsts, ends: For each run of nodes, the known ones on which it depends.
    """

    known: Ints
    places: Floats
    weights: Floats
    firsts: Ints
    ends: Ints

    @classmethod
    def of(cls, axis: Axis, run: int) -> Stencil:
        size = min(Axis.spanning(axis.low, axis.high, STEP, run).size, axis.size)
        known, nodes = np.linspace(0, axis.size - 1, size).round().astype(int), np.arange(axis.size)
        order = min(4, size)
        near = (np.searchsorted(known, nodes) - 2).clip(0, size - order)[:, None] + np.arange(order)
        points, is_own = known[near], np.eye(order, dtype=bool)
        lagrange = (nodes[:, None] - points)[:, None] / (points[:, :, None] - points[:, None] + is_own)
        weights = np.zeros((size, axis.size))
        weights[near, nodes[:, None]] = np.where(is_own, 1.0, lagrange).prod(2)
        return cls(known, axis.nodes[known], weights, near[::run, 0].copy(), near[run - 1 :: run, -1] + 1)


@dataclass(frozen=True)
class Scout:
    """A table on the coarse grid."""

    leaves: Leaves
    theta: Stencil
    xi: Stencil

    @classmethod
    def of(cls, leaves: Leaves, grid: Grid) -> Scout:
        theta, xi = Stencil.of(grid.theta, WIDTH), Stencil.of(grid.xi, 1)
        return cls(leaves.at(theta.known, xi.known), theta, xi)

    @property
    def n_tiles(self) -> int:
        return len(self.theta.known) * len(self.xi.known) // WIDTH

    def coverage(self, sheets: Sheets, depth: float) -> Coverage:
        """The tiles on which each sheet's log posterior comes within `depth` of its peak."""
        n_sheets, n_tiles = len(sheets.lengths), len(self.theta.firsts) * len(self.xi.firsts)
        grades, precisions = np.zeros((n_tiles, n_sheets), np.uint8), np.zeros((2, N_BINS))
        for batch in np.array_split(np.arange(n_sheets), -(-n_sheets // BATCH)):
            found = Pass.forward(self.leaves, sheets, Visits.everywhere(batch, self.n_tiles))
            logs = np.log(
                np.maximum(found.products, np.finfo(float).tiny, out=found.products), out=found.products
            )
            _grade(logs, found.boosts, self.theta, self.xi, depth, batch[0], grades, precisions)
        starts, visitors, is_fringe = _listed(grades, int(np.count_nonzero(grades)))
        return Coverage(Visits(starts, visitors), is_fringe, precisions)


@kernel
def _grade(
    logs: Floats,
    boosts: Ints,
    theta: Stencil,
    xi: Stencil,
    depth: float,
    first: int,
    grades: Ints,
    precisions: Floats,
) -> None:
    """Grade each tile for the sheets from `first`: 1 if it is needed, 2 if only just, and otherwise 0."""
    (_, thetas, theta_weights, theta_firsts, theta_ends), (_, xis, xi_weights, xi_firsts, xi_ends) = theta, xi
    n_runs, n_sheets = len(theta_firsts), len(boosts) * WIDTH // (len(thetas) * len(xis))
    coarse, line, tops = np.empty((len(xis), len(thetas))), np.empty(len(thetas)), np.empty(len(grades))
    for n in range(n_sheets):
        peak, peak_x, peak_t = -np.inf, 0, 0
        for x in range(len(xis)):
            for t in range(len(thetas)):
                visit = (x * len(thetas) + t) // WIDTH * n_sheets + n
                coarse[x, t] = logs[visit, t % WIDTH] - boosts[visit] * np.log(BOOST)
                if coarse[x, t] > peak:
                    peak, peak_x, peak_t = coarse[x, t], x, t
        of_theta, of_xi = (
            _precision(coarse[peak_x], thetas, peak_t),
            _precision(coarse[:, peak_t], xis, peak_x),
        )
        precisions[0, int(min(np.log(of_theta) / BIN, N_BINS - 1))] += 1
        precisions[1, int(min(np.log(of_xi) / BIN, N_BINS - 1))] += 1

        # Between two known abilities, a line can rise this far above both.
        hopeless, highest = peak - depth - 1 - of_theta * STEP**2 / 4, peak
        for x in range(len(xi_firsts)):
            line[:], top = 0.0, -np.inf
            for known in range(xi_firsts[x], xi_ends[x]):
                weight = xi_weights[known, x]
                for t in range(len(line)):
                    line[t] += weight * max(coarse[known, t], peak - FLOOR)
            for value in line:
                top = max(top, value)
            for run in range(n_runs):
                values = splat(0.0 if top > hopeless else -np.inf)
                for known in range(theta_firsts[run], theta_ends[run] if top > hopeless else 0):
                    values = values + splat(line[known]) * load(theta_weights, known, run * WIDTH)
                tops[x * n_runs + run] = largest(values)
                highest = max(highest, tops[x * n_runs + run])
        for tile, top in enumerate(tops):
            if not top < highest - depth:
                grades[tile, first + n] = 1 + (top < highest - depth + FRINGE)


@kernel
def _precision(logs: Floats, places: Floats, peak: int) -> float:
    """Minus the second derivative near the `peak`, and at least 1."""
    if len(logs) < 3:
        return 1.0
    at = min(max(peak, 1), len(logs) - 2)
    before = (logs[at] - logs[at - 1]) / (places[at] - places[at - 1])
    after = (logs[at + 1] - logs[at]) / (places[at + 1] - places[at])
    precision: float = 2 * (before - after) / (places[at + 1] - places[at - 1])
    return precision if precision > 1 else 1.0


@kernel
def _listed(grades: Ints, size: int) -> tuple[Ints, Ints, Bools]:
    starts, visitors, is_fringe = (
        np.zeros(len(grades) + 1, np.int64),
        np.empty(size + 1, np.uint16),
        np.empty(size + 1, np.bool_),
    )
    visit = 0
    for tile in range(len(grades)):
        for n in range(grades.shape[1]):
            visitors[visit], is_fringe[visit] = n, grades[tile, n] > 1
            visit += grades[tile, n] > 0
        starts[tile + 1] = visit
    return starts, visitors[:size], is_fringe[:size]
