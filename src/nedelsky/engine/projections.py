"""Functions that belong to the leaves of a tiled table, added up person by person.

A person's rows may be gates. At each node, backpropagation says how often each leaf was used, and so gives
the sum of the leaves' functions there: for their log derivatives, the person's gradient given that node.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.engine.circuit import Circuit, Gates, backpropagate, fill, prune
from nedelsky.engine.entries import Entries, Functions
from nedelsky.engine.grid import Grid
from nedelsky.engine.kernels import FAINT
from nedelsky.engine.leaves import Leaves, expand
from nedelsky.engine.patterns import aligned
from nedelsky.engine.polynomials import Monomials, weigh_polynomials
from nedelsky.lanes import WIDTH, kernel, load, splat, store, total

# The most tiles of one person that are worked on at once.
TILES = 20


class LeafEntries(NamedTuple):
    """Leaf r's functions are `starts[r]:starts[r + 1]`, and add to those `columns`.

    Attributes:
        planes: The values of the population's functions, which come first, at each node.
        curves: For the others, a curve in ability and then one in the second trait, to be added.
        varies: For each of those, whether each of its two curves is anything but 0. Mostly just one is.
    """

    starts: Ints
    columns: Ints
    planes: Floats
    curves: Floats
    varies: Bools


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
    ) -> LeafFunctions:
        starts = np.cumsum([0, *(len(each.columns) for each in entries)])
        n_planes = starts[1 + len(leaves.planes)]
        planes = aligned(n_planes, grid.size)
        curves = aligned(starts[-1] - n_planes, grid.theta.size + -(-grid.xi.size // WIDTH) * WIDTH)
        for start, (columns, values) in zip(starts, entries, strict=False):
            if len(columns):
                place = planes[start:] if start < n_planes else curves[start - n_planes :]
                place[: len(columns), : values.shape[1]] = values
        columns = np.concatenate([each.columns for each in entries]).astype(np.uint32)
        varies = np.column_stack([curve.any(1) for curve in np.hsplit(curves, [grid.theta.size])])
        return cls(n_columns, LeafEntries(starts, columns, planes, curves, varies), leaves, circuit, grid)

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
    work = np.zeros((4, gates.first + len(gates.powers)), np.uint32)
    numbers, tiles = work[0], np.zeros(masses.shape[1] // WIDTH + 1, np.int64)
    spare, margins = np.empty(0), np.zeros((1, entries.curves.shape[1]))
    for n in range(len(rows)):
        n_tiles = 0
        for tile in range(len(tiles) - 1):
            tiles[n_tiles] = tile
            n_tiles += total(load(masses, n, tile * WIDTH)) > FAINT
        if not n_tiles:
            continue
        basis = weigh_polynomials(masses, n, tiles[:n_tiles], nodes, monomials)
        own_leaves, own_gates = prune(gates, rows[n], numbers, work[1:])
        n_rows, step = own_gates.first + len(own_gates.powers), -(-n_tiles // -(-n_tiles // TILES))
        size = 2 * n_rows * step * WIDTH
        spare = spare if len(spare) >= size + WIDTH else np.empty(2 * size)
        on_cache_line = np.int64(-spare.ctypes.data % (8 * WIDTH) // 8)
        scratch = spare[on_cache_line : on_cache_line + size].reshape(2, n_rows, step * WIDTH)
        table, uses = scratch[0], scratch[1]

        for first in range(0, n_tiles, step):
            batch = tiles[first : min(first + step, n_tiles)]
            n_nodes = len(batch) * WIDTH
            expand(leaves, own_leaves, batch, table)
            fill(table, n_nodes, own_gates)
            for row in range(n_rows):
                for node in range(0, n_nodes, WIDTH):
                    store(uses, row, node, splat(0.0))
            for column, sign in enumerate(signs):
                root = numbers[rows[n, column]]
                for node in range(0, n_nodes if root else 0, WIDTH):
                    store(uses, root, node, load(uses, root, node) + splat(sign))
            backpropagate(table, n_nodes, own_gates, uses)
            weighted = basis[:, first * WIDTH : first * WIDTH + n_nodes] * weights[n]
            _project(
                entries, own_leaves, batch, len(leaves.of_theta), uses, weighted, margins, sums[owners[n]]
            )
        for row in work[1, : n_rows - 1]:
            numbers[row] = 0


@kernel
def _project(
    entries: LeafEntries,
    rows: Ints,
    tiles: Ints,
    n_runs: int,
    uses: Floats,
    basis: Floats,
    margins: Floats,
    sums: Floats,
) -> None:
    """Add each leaf's functions to `sums`, weighted by its `uses` times each row of the `basis`.

    A function is a sum of two curves, so only those weights' `margins` matter. They start and end at zero.
    """
    starts, columns, planes, curves, varies = entries
    thetas, xis = np.empty(len(tiles), np.uint64), np.empty(len(tiles), np.uint64)
    for k, tile in enumerate(tiles):
        thetas[k], xis[k] = tile % n_runs * WIDTH, n_runs * WIDTH + tile // n_runs
    # The parts of the margins that these tiles touch.
    theta_span = range(thetas.min(), thetas.max() + np.uint64(1), np.uint64(WIDTH))
    xi_span = range(xis[0] - xis[0] % np.uint64(WIDTH), xis[-1] + np.uint64(1), np.uint64(WIDTH))

    for leaf, row in enumerate(rows):
        first, end = np.uint64(starts[row]), np.uint64(starts[row + 1])
        for j in range(len(basis)):
            if first < len(planes):
                for entry in range(first, end):
                    mean = splat(0.0)
                    for k, tile in enumerate(tiles):
                        weight = load(uses, leaf + 1, k * WIDTH) * load(basis, j, k * WIDTH)
                        mean = mean + weight * load(planes, entry, tile * WIDTH)
                    sums[j, columns[entry]] += total(mean)
                continue
            for k in range(len(tiles)):
                weight = load(uses, leaf + 1, k * WIDTH) * load(basis, j, k * WIDTH)
                store(margins, 0, thetas[k], load(margins, 0, thetas[k]) + weight)
                margins[0, xis[k]] += total(weight)
            for entry in range(first, end):
                mean, curve = splat(0.0), entry - np.uint64(len(planes))
                for trait, span in enumerate((theta_span, xi_span)):
                    if varies[curve, trait]:
                        for node in span:
                            mean = mean + load(margins, 0, node) * load(curves, curve, node)
                sums[j, columns[entry]] += total(mean)
            for span in (theta_span, xi_span):
                for node in span:
                    store(margins, 0, node, splat(0.0))
