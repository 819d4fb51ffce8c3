"""The leaves of a table of two traits, stored as curves and multiplied out one tile at a time.

A *tile* is a run of `WIDTH` abilities at one value of the second trait. Tile t begins at node `t * WIDTH`.
"""

from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.circuit import SMALLEST
from nedelsky.engine.grid import Grid
from nedelsky.engine.patterns import aligned
from nedelsky.lanes import WIDTH, kernel, larger, load, splat, store, total


class Leaves(NamedTuple):
    """Each leaf is a curve in ability times a curve in the second trait. Its counts are kept as two margins.

    The population's rows are no such products, and have a value for each node. A tile's values for all the
    leaves lie together in memory.

    Attributes:
        planes: The population's rows, which are rows 1 onwards: groups by nodes.
        of_theta: Runs of abilities by (rows and lanes).
        of_xi: The second trait's nodes by rows.
    """

    planes: Floats
    of_theta: Floats
    of_xi: Floats

    @classmethod
    def zeros(cls, grid: Grid, n_groups: int, n_rows: int) -> Leaves:
        of_theta = aligned(grid.theta.size // WIDTH, n_rows * WIDTH)
        return cls(aligned(n_groups, grid.size), of_theta, np.zeros((grid.xi.size, n_rows)))

    def put(self, rows: slice, curves: Floats) -> None:
        """Store `curves`, whose last axis has the abilities and then perhaps the second trait."""
        n_theta, curves = len(self.of_theta) * WIDTH, curves.reshape(-1, curves.shape[-1])
        self._by_row[rows] = curves[:, :n_theta].reshape(len(curves), -1, WIDTH)
        self.of_xi[:, rows] = curves[:, n_theta:].T if curves.shape[1] > n_theta else 1.0

    def get(self, rows: slice, shape: tuple[int, ...]) -> Floats:
        """The reverse of `put`, for curves of this shape."""
        n_theta, curves = len(self.of_theta) * WIDTH, np.empty((rows.stop - rows.start, shape[-1]))
        curves[:, :n_theta].reshape(len(curves), -1, WIDTH)[:] = self._by_row[rows]
        curves[:, n_theta:] = self.of_xi[: shape[-1] - n_theta, rows].T
        return curves.reshape(shape)

    def values(self, rows: Ints, nodes: Ints) -> Floats:
        """Each row's value at its node."""
        xi, theta = np.divmod(nodes, len(self.of_theta) * WIDTH)
        return np.asarray(self._by_row[rows, theta // WIDTH, theta % WIDTH] * self.of_xi[xi, rows])

    def at(self, theta: Ints, xi: Ints) -> Leaves:
        """The leaves at these nodes of each trait. The abilities must fill whole tiles."""
        planes = self.planes.take((xi[:, None] * len(self.of_theta) * WIDTH + theta).ravel(), axis=1)
        runs, lanes = np.divmod(theta.reshape(-1, WIDTH), WIDTH)
        of_theta = self._by_row[:, runs, lanes].swapaxes(0, 1).reshape(len(runs), -1)
        return Leaves(planes, np.ascontiguousarray(of_theta), self.of_xi[xi])

    @property
    def _by_row(self) -> Floats:
        return self.of_theta.reshape(len(self.of_theta), -1, WIDTH).swapaxes(0, 1)


@kernel
def expand(leaves: Leaves, rows: Ints, tiles: Ints, table: Floats) -> None:
    """Write row 0 and then the leaves in `rows` to the `table`, with the `tiles` side by side."""
    planes, of_theta, of_xi = leaves
    for place, tile in enumerate(tiles):
        (xi, run), node = divmod(np.uint64(tile), np.uint64(len(of_theta))), place * WIDTH
        store(table, 0, node, splat(1.0))
        for k, row in enumerate(rows):
            if row <= len(planes):
                value = load(planes, row - 1, tile * WIDTH)
            else:
                value = load(of_theta, run, row * WIDTH) * splat(of_xi[xi, row])
            store(table, k + 1, node, larger(value, splat(SMALLEST)))


@kernel
def collapse(counts: Floats, rows: Ints, tile: int, margins: Leaves) -> None:
    """The reverse: add the `counts` of the leaves in `rows`, on one tile, to their `margins`."""
    planes, of_theta, of_xi = margins
    xi, run = divmod(tile, len(of_theta))
    for k, row in enumerate(rows):
        count = load(counts, k + 1, 0)
        if row <= len(planes):
            store(planes, row - 1, tile * WIDTH, load(planes, row - 1, tile * WIDTH) + count)
        else:
            store(of_theta, run, row * WIDTH, load(of_theta, run, row * WIDTH) + count)
            of_xi[xi, row] += total(count)
