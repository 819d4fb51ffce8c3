"""Functions that belong to the leaves of a tiled table, added up person by person.

A person's rows may be gates. At each node, backpropagation says how often each leaf was used, and so gives
the sum of the leaves' functions there: for their log derivatives, the person's gradient given that node.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.circuit import Circuit, Gates, backpropagate, fill, prune
from nedelsky.engine.entries import Entries, Functions
from nedelsky.engine.grid import Grid
from nedelsky.engine.kernels import FAINT
from nedelsky.engine.leaves import Leaves, expand
from nedelsky.engine.patterns import aligned
from nedelsky.engine.polynomials import Monomials, weigh_polynomials
from nedelsky.lanes import WIDTH, kernel, load, splat, store, total

# Tiles of one person that are worked on at once.
TILES = 8


class LeafEntries(NamedTuple):
    """Leaf r's functions are `starts[r]:starts[r + 1]`, and add to those `columns`.

    Attributes:
        planes: The values of the population's functions, which come first, at each node.
        curves: For the others, a curve in ability and then one in the second trait, to be added.
    """

    starts: Ints
    columns: Ints
    planes: Floats
    curves: Floats


@dataclass(frozen=True)
class LeafFunctions(Functions):
    n_columns: int
    entries: LeafEntries
    leaves: Leaves
    circuit: Circuit
    grid: Grid

    @classmethod
    def of(
        cls, entries: Sequence[Entries], n_columns: int, leaves: Leaves, circuit: Circuit, grid: Grid
    ) -> "LeafFunctions":
        starts = np.cumsum([0, *(len(each.columns) for each in entries)])
        n_planes = starts[1 + len(leaves.planes)]
        planes = aligned(n_planes, grid.size)
        curves = aligned(starts[-1] - n_planes, grid.theta.size + -(-grid.xi.size // WIDTH) * WIDTH)
        for start, (columns, values) in zip(starts, entries, strict=False):
            if len(columns):
                place = planes[start:] if start < n_planes else curves[start - n_planes :]
                place[: len(columns), : values.shape[1]] = values
        columns = np.concatenate([each.columns for each in entries]).astype(np.uint32)
        return cls(n_columns, LeafEntries(starts, columns, planes, curves), leaves, circuit, grid)

    def totals(
        self, rows: Ints, posteriors: Floats, owners: Ints, weights: Floats, dtype: type = float
    ) -> Floats:
        sums: Floats = np.zeros((owners.max(initial=-1) + 1, 1, self.n_columns), dtype)
        self._add(rows, np.ones(rows.shape[1]), posteriors, owners, weights, Monomials.none(), sums)
        return sums[:, 0]

    def roots(self, rows: Ints, signs: Floats, masses: Floats, monomials: Monomials) -> Floats:
        """Vectors whose outer products add up to the second moment of each person's sum.

        They are its coefficients on the polynomials that are orthonormal under the person's `masses`, so the
        first carries the mean, and the others the variance. The result is persons by `monomials` by columns,
        in single precision. Each column of `rows` counts with one of the `signs`.
        """
        roots: Floats = np.zeros((len(rows), len(monomials.parents), self.n_columns), np.float32)
        self._add(rows, signs, masses, np.arange(len(rows)), np.ones(len(rows)), monomials, roots)
        return roots

    def _add(self, rows: Ints, *arguments: object) -> None:
        tables = self.leaves, self.circuit.gates, self.entries, self.grid.nodes
        _add_projections(*tables, np.ascontiguousarray(rows, np.uint32), *arguments)  # type: ignore[arg-type]


@kernel
def _add_projections(
    leaves: Leaves,
    gates: Gates,
    entries: LeafEntries,
    nodes: Floats,
    rows: Ints,
    signs: Floats,
    masses: Floats,
    owners: Ints,
    weights: Floats,
    monomials: Monomials,
    sums: Floats,
) -> None:
    starts, columns = entries.starts, entries.columns
    work = np.zeros((4, gates.first + len(gates.powers)), np.uint32)
    numbers, tiles = work[0], np.zeros(masses.shape[1] // WIDTH + 1, np.int64)
    places, used = np.zeros(sums.shape[2], np.uint32), np.zeros(sums.shape[2] + 1, np.uint32)
    for n in range(len(rows)):
        n_tiles = 0
        for tile in range(len(tiles) - 1):
            tiles[n_tiles] = tile
            n_tiles += total(load(masses, n, tile * WIDTH)) > FAINT
        if not n_tiles:
            continue
        basis = weigh_polynomials(masses, n, tiles[:n_tiles], nodes, monomials)

        own_leaves, own_gates = prune(gates, rows[n], numbers, work[1:])
        n_rows, n_used = own_gates.first + len(own_gates.powers), 0
        for leaf in own_leaves:
            for entry in range(starts[leaf], starts[leaf + 1]):
                if not places[columns[entry]]:
                    n_used += 1
                    places[columns[entry]], used[n_used] = n_used, columns[entry]
        table, uses, scores = _scratch(n_rows), _scratch(n_rows), _scratch(n_used + 1)
        projections = np.zeros((n_used + 1, len(basis)))

        for first in range(0, n_tiles, TILES):
            batch = tiles[first : min(first + TILES, n_tiles)]
            n_nodes = len(batch) * WIDTH
            for k, tile in enumerate(batch):
                expand(leaves, own_leaves, tile, table, k * WIDTH)
            fill(table, n_nodes, own_gates)
            uses[:], scores[:] = 0.0, 0.0
            for column, sign in enumerate(signs):
                root = numbers[rows[n, column]]
                for node in range(0, n_nodes if root else 0, WIDTH):
                    store(uses, root, node, load(uses, root, node) + splat(sign))
            backpropagate(table, n_nodes, own_gates, uses)
            _add_scores(entries, own_leaves, batch, len(leaves.of_theta), uses, places, scores)
            _project(scores, n_nodes, basis, first * WIDTH, projections)

        for place in range(1, n_used + 1):
            for k in range(len(basis)):
                sums[owners[n], k, used[place]] += weights[n] * projections[place, k]
            places[used[place]] = 0
        for row in work[1, : n_rows - 1]:
            numbers[row] = 0


@kernel
def _scratch(n_rows: int) -> Floats:
    """Rows for `TILES` tiles, starting on a cache line."""
    spare = np.empty(n_rows * TILES * WIDTH + WIDTH)
    offset = np.int64((64 - spare.ctypes.data % 64) // 8 % WIDTH)
    return spare[offset : offset + n_rows * TILES * WIDTH].reshape(n_rows, TILES * WIDTH)


@kernel
def _add_scores(
    entries: LeafEntries, rows: Ints, tiles: Ints, n_runs: int, uses: Floats, places: Ints, scores: Floats
) -> None:
    """Add each leaf's functions, times its `uses`, to the `places` of their columns in `scores`."""
    starts, columns, planes, curves = entries
    thetas, xis = np.empty(len(tiles), np.uint64), np.empty(len(tiles), np.uint64)
    for k, tile in enumerate(tiles):
        thetas[k], xis[k] = tile % n_runs * WIDTH, n_runs * WIDTH + tile // n_runs
    for leaf, row in enumerate(rows):
        for entry in range(starts[row], starts[row + 1]):
            place, curve = places[columns[entry]], entry - len(planes)
            for k in range(len(tiles)):
                if curve < 0:
                    value = load(planes, entry, tiles[k] * WIDTH)
                else:
                    value = load(curves, curve, thetas[k]) + splat(curves[np.uint64(curve), xis[k]])
                store(
                    scores,
                    place,
                    k * WIDTH,
                    load(scores, place, k * WIDTH) + value * load(uses, leaf + 1, k * WIDTH),
                )


@kernel
def _project(scores: Floats, n_nodes: int, basis: Floats, first: int, projections: Floats) -> None:
    for place in range(1, len(scores)):
        for k in range(len(basis)):
            product = splat(0.0)
            for node in range(0, n_nodes, WIDTH):
                product = product + load(scores, place, node) * load(basis, k, first + node)
            projections[place, k] += total(product)
