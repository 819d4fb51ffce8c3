"""A table with gates, or two traits. It is never held whole, and people visit only the tiles they need."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.entries import Entries
from nedelsky.engine.leaves import Leaves
from nedelsky.engine.likelihood import Counts, Table
from nedelsky.engine.patterns import CHUNK_CELLS, PackedPatterns, Shard, aligned
from nedelsky.engine.projections import LeafFunctions
from nedelsky.engine.scouting import BIN, FRINGE, Coverage, Scout
from nedelsky.engine.tile_pass import Pass, Sheets, Visits
from nedelsky.lanes import WIDTH
from nedelsky.threads import in_parallel

# The grid is made to suit all but this share of the narrowest posteriors.
NARROWEST = 0.1
# The fringe may come to hold this many times the density at its inner edge. It starts with about a third.
STRAYING = 3.0
NO_SUMS = np.zeros((0, 3), np.uint32)


@dataclass
class _Memo:
    """What a shard keeps from one pass to the next. `numbers` are those of `Sheets.of`."""

    sheets: Sheets
    numbers: Ints
    key: object = None
    coverage: Coverage | None = None


class TiledTable(Table):
    """The factors' rows run over the abilities, and then over the second trait if they depend on it.

    Such a row stands for the product of those two curves. Only the population's have a value for each node.
    The `Counts` are the margins as `Leaves`, the people on the windows' fringe, and `Coverage.precisions`.
    """

    @cached_property
    def leaves(self) -> Leaves:
        leaves = self._zeros()
        leaves.planes[:] = self.parts[0].prob[:, 0]
        for span, part in zip(self.spans[1:], self.parts[1:], strict=True):
            leaves.put(span, part.prob)
        return leaves

    def count(self, patterns: PackedPatterns) -> tuple[Floats, ...]:
        def of_shard(shard: Shard) -> list[Floats]:
            coverage, margins = self._coverage(shard), self._zeros()
            found = Pass.forward(self.leaves, self._memo(shard).sheets, coverage.visits)
            found.backward(shard.weights, margins, NO_SUMS, margins.planes)
            (logliks, scales), fringe = found.normalised, np.flatnonzero(coverage.is_fringe)
            on_fringe = shard.weights[coverage.visits.sheets[fringe]] @ (
                found.masses[fringe] * scales[fringe]
            )
            sums = np.sum(logliks * shard.weights), *margins, on_fringe, coverage.precisions.copy()
            return list(map(np.asarray, sums))

        self.leaves  # noqa: B018 - built once here, rather than by each thread
        results = in_parallel(of_shard, patterns.shards)
        totals = next(results, None) or [np.zeros(()), *self._zeros(), np.zeros(()), np.zeros(())]
        for result in results:
            for total, more in zip(totals, result, strict=True):
                total += more
        return tuple(totals)

    def split(self, counts: Counts) -> list[Floats]:
        margins = Leaves(*counts[:3])
        curves = zip(self.spans[1:], self.parts[1:], strict=True)
        return [margins.planes[:, None], *(margins.get(span, part.prob.shape) for span, part in curves)]

    def posterior_sds(self, counts: Counts) -> Floats:
        below = counts[4][: len(self.grid.axes)].cumsum(1)
        bins = (below < (1 - NARROWEST) * below[:, -1:]).sum(1) + 0.5
        return np.asarray(np.exp(-0.5 * BIN * bins))

    def has_strayed(self, counts: Counts) -> bool:
        return bool(counts[3] > STRAYING * np.exp(FRINGE - self.windows.depth) * counts[0].sum())

    def posteriors[Result](
        self,
        patterns: PackedPatterns,
        use: Callable[[slice, Floats, Floats], Result],
        *,
        jointly: bool = False,
    ) -> Iterator[Result]:
        n_nodes, n_tiles = self.grid.size if jointly else self.grid.theta.size, self.grid.size // WIDTH
        step, is_small = max(CHUNK_CELLS // n_nodes, 1), n_tiles < 1.5 * self._scout.n_tiles

        def of_shard(shard: Shard) -> list[Result]:
            if (is_small or self.grid.xi.size == 1) and self._memo(shard).key != self._placement:
                visits = Visits.everywhere(np.arange(len(shard.lengths)), n_tiles)
            else:
                visits = self._coverage(shard, keep=False).visits
            found = Pass.forward(self.leaves, self._memo(shard).sheets, visits)
            logliks = found.normalised[0]

            def of_chunk(first: int) -> Result:
                sheets, start = shard.sheet[first : first + step], shard.persons.start + first
                if len(shard.lengths) == len(shard.sheet):
                    posteriors = found.posteriors(sheets, n_nodes)
                else:
                    distinct, places = np.unique(sheets, return_inverse=True)
                    posteriors = found.posteriors(distinct, n_nodes)[places]
                return use(slice(start, start + len(sheets)), logliks[sheets], posteriors)

            return list(in_parallel(of_chunk, range(0, len(shard.sheet), step)))

        return (result for results in in_parallel(of_shard, patterns.shards) for result in results)

    def functions(self, entries: Sequence[Entries], n_columns: int) -> LeafFunctions:
        return LeafFunctions.of(entries, n_columns, self.leaves, self.circuit, self.grid)

    def values(self, rows: Ints, nodes: Ints) -> Floats:
        gates, is_sum = self.circuit.gates, rows >= self.circuit.first
        values = self.leaves.values(np.where(is_sum, 0, rows), nodes)
        if is_sum.any():
            left, right = gates.inputs[rows[is_sum] - gates.first].T
            values[is_sum] = self.values(left, nodes[is_sum]) + self.values(right, nodes[is_sum])
        return values

    def doubts(self, patterns: PackedPatterns, sums: Ints) -> Floats:
        """For these sum gates, by node: the count, times the variance of which of the two inputs happened."""
        gates, doubts = self.circuit.gates, aligned(len(sums), self.grid.size)
        watched = np.column_stack([sums, gates.inputs[sums - gates.first]])
        for shard in patterns.shards:
            memo = self._memo(shard)
            found = Pass.forward(self.leaves, memo.sheets, self._coverage(shard).visits)
            found.backward(shard.weights, self._zeros(), memo.numbers[watched], doubts)
        return doubts

    def _zeros(self) -> Leaves:
        return Leaves.zeros(self.grid, len(self.parts[0].prob), self.circuit.first)

    @cached_property
    def _scout(self) -> Scout:
        """At the windows' parameters."""
        is_here = np.array_equal(self.x, self.windows.x)
        table = self if is_here else TiledTable(self.factors, self.circuit, self.windows.x, self.grid)
        return Scout.of(table.leaves, self.grid)

    @cached_property
    def _placement(self) -> object:
        """All that a shard's coverage depends on."""
        return self.windows.x.tobytes(), self.windows.depth, self.grid

    def _memo(self, shard: Shard) -> _Memo:
        """The same shard can serve several models, which may differ in their circuits."""
        key = self.circuit.fingerprint
        if key not in shard.memos:
            shard.memos[key] = _Memo(*Sheets.of(shard, self.circuit))
        memo: _Memo = shard.memos[key]
        return memo

    def _coverage(self, shard: Shard, *, keep: bool = True) -> Coverage:
        memo, key = self._memo(shard), self._placement
        if memo.coverage and memo.key == key:
            return memo.coverage
        coverage = self._scout.coverage(memo.sheets, self.windows.depth)
        if keep:
            memo.key, memo.coverage = key, coverage
        return coverage
