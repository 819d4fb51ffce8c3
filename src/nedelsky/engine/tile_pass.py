"""The pass over a tiled table: tile by tile, and within a tile only over the sheets that need it.

The forward half multiplies each sheet's rows. When those products have been added up over the tiles, the
backward half shares each posterior among the sheet's rows. Both rebuild a tile's table, which stays in cache.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.circuit import Circuit, Gates, backpropagate, fill, prune
from nedelsky.engine.kernels import NEGLIGIBLE, SEGMENT, multiply_out, share_out
from nedelsky.engine.leaves import Leaves, collapse, expand
from nedelsky.engine.patterns import Shard, aligned
from nedelsky.lanes import WIDTH, kernel, load, splat, store, total
from nedelsky.threads import in_parallel

# A product is multiplied by this whenever it falls below its reciprocal.
BOOST = 1e100
# A pass with more work than this, in rows times tiles, is split between two threads.
SPLIT_FROM = 100_000


class Sheets(NamedTuple):
    """A `Shard`'s arrays, with the part of the circuit that it uses. `last` has that part's row numbers."""

    rows: Ints
    gates: Gates
    parent: Ints
    last: Ints
    packed: Ints
    lengths: Ints

    @classmethod
    def of(cls, shard: Shard, circuit: Circuit) -> tuple[Sheets, Ints]:
        """Also each row's number in that part, or 0."""
        work = np.zeros((4, circuit.n_rows), np.uint32)
        rows, gates = prune(circuit.gates, np.unique(shard.last), work[0], work[1:])
        return cls(rows, gates, shard.parent, work[0][shard.last], shard.packed, shard.lengths), work[0]

    @property
    def n_rows(self) -> int:
        return self.gates.first + len(self.gates.powers)


class Visits(NamedTuple):
    """Who needs which tiles: tile t is visited by `sheets[starts[t]:starts[t + 1]]`, in ascending order."""

    starts: Ints
    sheets: Ints

    @classmethod
    def everywhere(cls, sheets: Ints, n_tiles: int) -> Visits:
        return cls(len(sheets) * np.arange(n_tiles + 1), np.tile(sheets.astype(np.uint16), n_tiles))


@dataclass(frozen=True)
class Pass:
    """The forward half's results. The product of a visit's rows is `products / BOOST**boosts`."""

    leaves: Leaves
    sheets: Sheets
    visits: Visits
    parts: list[tuple[int, int]]
    products: Floats
    boosts: Ints
    masses: Floats

    @classmethod
    def forward(cls, leaves: Leaves, sheets: Sheets, visits: Visits) -> Pass:
        size, parts = len(visits.sheets), _parts(leaves, sheets, visits)
        products, boosts, masses = (
            aligned(size, WIDTH, make=np.empty),
            np.empty(size, np.int16),
            np.empty(size),
        )

        def work(tiles: tuple[int, int]) -> None:
            table, packs = (aligned(n, WIDTH, make=np.empty) for n in (sheets.n_rows, len(sheets.parent)))
            _forward(leaves, sheets, visits, *tiles, table, packs, products, boosts, masses)

        list(in_parallel(work, parts))
        return cls(leaves, sheets, visits, parts, products, boosts, masses)

    @cached_property
    def normalised(self) -> tuple[Floats, Floats]:
        """Each sheet's log-likelihood, and what turns each visit's `products` into its posterior."""
        return _normalise(self.visits.sheets, self.boosts, self.masses, len(self.sheets.lengths))

    def backward(self, weights: Floats, margins: Leaves, watched: Ints, whole: Floats) -> None:
        """Add the leaves' expected counts to `margins`.

        `watched` lists sum gates, each with its two inputs. Their `TiledTable.doubts` are added to `whole`.
        """
        sheets, posteriors = self.sheets, (self.products, self.masses, self.normalised[1], weights)

        def work(tiles: tuple[int, int]) -> Floats:
            # The parts share no value of the second trait, so only the abilities' margins would clash.
            own = margins._replace(of_theta=aligned(*margins.of_theta.shape)) if tiles[0] else margins
            scratch = aligned(2, sheets.n_rows, WIDTH), aligned(len(sheets.parent), WIDTH)
            _backward(self.leaves, sheets, self.visits, *tiles, *scratch, *posteriors, own, watched, whole)
            return own.of_theta

        for of_theta in list(in_parallel(work, self.parts))[1:]:
            margins.of_theta[:] += of_theta

    def posteriors(self, sheets: Ints, n_nodes: int) -> Floats:
        """Of these distinct sheets, over all the nodes or over the abilities, as `n_nodes` shows."""
        places = np.full(len(self.sheets.lengths), -1, np.int32)
        places[sheets] = np.arange(len(sheets))
        posteriors = aligned(len(sheets), n_nodes)
        _scatter(
            self.visits,
            self.products,
            self.normalised[1],
            places,
            int(sheets.min()),
            int(sheets.max()),
            posteriors,
        )
        return posteriors


def _parts(leaves: Leaves, sheets: Sheets, visits: Visits) -> list[tuple[int, int]]:
    """One run of tiles, or two of about equal work, which share no value of the second trait."""
    visitors, n_runs = np.diff(visits.starts), len(leaves.of_theta)
    work = np.cumsum((visitors > 0) * 3 * sheets.n_rows + visitors * sheets.packed.shape[1])[
        n_runs - 1 :: n_runs
    ]
    middle = n_runs * (1 + int(np.abs(work - work[-1] / 2).argmin()))
    return list(pairwise(sorted({0, middle * int(work[-1] > SPLIT_FROM), len(visitors)})))


@kernel
def _forward(
    leaves: Leaves,
    sheets: Sheets,
    visits: Visits,
    first_tile: int,
    end_tile: int,
    table: Floats,
    packs: Floats,
    products: Floats,
    boosts: Ints,
    masses: Floats,
) -> None:
    (rows, gates, parent, last, packed, lengths), (starts, visitors) = sheets, visits
    for tile in range(first_tile, end_tile):
        if starts[tile] == starts[tile + 1]:
            continue
        expand(leaves, rows, np.full(1, tile), table)
        fill(table, WIDTH, gates)
        multiply_out(table, parent, last, packs)
        for visit in range(np.uint64(starts[tile]), np.uint64(starts[tile + 1])):
            n = visitors[visit]
            length, product, mass, boost = lengths[n], splat(1.0), float(WIDTH), 0
            # Segments interleave, as in `sweep`.
            segments = (length + SEGMENT - 1) // SEGMENT
            for segment in range(segments):
                k, partial = segment, splat(1.0)
                while k < length:
                    partial = partial * load(packs, packed[n, np.uint64(k)], 0)
                    k += segments
                product = product * partial
                mass = total(product)
                while 0 < mass < 1 / BOOST:
                    product, mass, boost = product * splat(BOOST), mass * BOOST, boost + 1
            store(products, visit, 0, product)
            masses[visit], boosts[visit] = mass, boost


@kernel
def _normalise(visitors: Ints, boosts: Ints, masses: Floats, n_sheets: int) -> tuple[Floats, Floats]:
    fewest, sums, scales = np.full(n_sheets, 2**15), np.zeros(n_sheets), np.empty(len(visitors))
    for visit, n in enumerate(visitors):
        fewest[n] = min(fewest[n], boosts[visit] if masses[visit] > 0 else 2**15)
    for visit, n in enumerate(visitors):
        excess = boosts[visit] - fewest[n]
        scales[visit] = 1.0 if excess == 0 else 1 / BOOST if excess == 1 else 0.0
        sums[n] += scales[visit] * masses[visit]
    for visit, n in enumerate(visitors):
        scales[visit] /= sums[n]
    for n in range(n_sheets):
        sums[n] = np.log(sums[n]) - fewest[n] * np.log(BOOST)
    return sums, scales


@kernel
def _backward(
    leaves: Leaves,
    sheets: Sheets,
    visits: Visits,
    first_tile: int,
    end_tile: int,
    scratch: Floats,
    tallies: Floats,
    products: Floats,
    masses: Floats,
    scales: Floats,
    weights: Floats,
    margins: Leaves,
    watched: Ints,
    whole: Floats,
) -> None:
    (rows, gates, parent, last, packed, lengths), (starts, visitors) = sheets, visits
    table, counts = scratch[0], scratch[1]
    for tile in range(first_tile, end_tile):
        is_empty = True
        for visit in range(np.uint64(starts[tile]), np.uint64(starts[tile + 1])):
            if masses[visit] * scales[visit] > NEGLIGIBLE:
                n, is_empty = visitors[visit], False
                share = load(products, visit, 0) * splat(scales[visit] * weights[n])
                for k in range(lengths[n]):
                    pack = packed[n, k]
                    store(tallies, pack, 0, load(tallies, pack, 0) + share)
        if is_empty:
            continue
        for row in range(len(counts)):
            store(counts, row, 0, splat(0.0))
        share_out(tallies, parent, last, counts)
        expand(leaves, rows, np.full(1, tile), table)
        fill(table, WIDTH, gates)
        backpropagate(table, WIDTH, gates, counts)
        collapse(counts, rows, tile, margins)
        for k in range(len(watched)):
            row, left, right = watched[k, 0], watched[k, 1], watched[k, 2]
            if row:
                shares = (
                    load(table, left, 0) / load(table, row, 0) * (load(table, right, 0) / load(table, row, 0))
                )
                store(whole, k, tile * WIDTH, load(whole, k, tile * WIDTH) + load(counts, row, 0) * shares)


@kernel
def _scatter(
    visits: Visits, products: Floats, scales: Floats, places: Ints, lowest: int, highest: int, out: Floats
) -> None:
    starts, visitors = visits
    for tile in range(len(starts) - 1):
        node = tile * WIDTH % out.shape[1]
        for visit in range(np.uint64(starts[tile]), np.uint64(starts[tile + 1])):
            n = visitors[visit]
            if n > highest:
                break
            if n >= lowest and places[n] >= 0:
                share = load(products, visit, 0) * splat(scales[visit])
                store(out, places[n], node, load(out, places[n], node) + share)
