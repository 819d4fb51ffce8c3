"""People as lists of table rows, packed and split into shards."""

import threading
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import pairwise
from math import prod
from typing import Any, NamedTuple, Protocol

import numpy as np

from nedelsky.arrays import Bools, Floats, Ints, chosen, distinct_rows
from nedelsky.engine import kernels
from nedelsky.threads import in_parallel

# This bounds a shard's memory, and lets 16 bits number its sheets.
LARGEST_SHARD = 25_000
# Longer sheets than this all differ. Sorting shorter ones also makes neighbours share rows in the cache.
MERGEABLE = 8
# The most posterior probabilities that a thread holds at once.
CHUNK_CELLS = 2**22

_thread = threading.local()


class Packing(NamedTuple):
    """A pack earns its place if several people share each combination and the combinations stay in cache.

    Attributes:
        smallest_shard: Below this many people, a shard of their own costs more than its thread saves.
    """

    persons_a_combination: int
    most_combinations: int
    smallest_shard: int


# With two traits only some of the people visit each node, and threads can share one shard.
ONE_TRAIT, TWO_TRAITS = Packing(8, 400, 1_500), Packing(30, 250, 6_000)


def aligned(*shape: int, make: Callable[[int], Floats] = np.zeros) -> Floats:
    """Zeros, or what `make` gives, that start on a cache line, so that no run of lanes straddles two."""
    size = prod(shape)
    spare = make(size + 8)
    offset = -spare.ctypes.data % 64 // 8
    return spare[offset : offset + size].reshape(shape)


@dataclass(frozen=True)
class Shard:
    """Consecutive people, with equal sheets merged. The arrays are those of `kernels.pack`.

    Attributes:
        sheet: Each person's row of `packed`.
        weights: The total weight on each row.
        memos: What tables keep here from one pass to the next.
    """

    persons: slice
    parent: Ints
    last: Ints
    packed: Ints
    lengths: Ints
    sheet: Ints
    weights: Floats
    memos: dict[object, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, persons: slice, rows: Ints, weights: Floats, packing: Packing) -> Shard:
        columns = np.ascontiguousarray(rows.T, dtype=np.uint32)
        parent, last = np.zeros((2, rows.size + 1), np.uint32)
        packed, lengths = np.zeros(rows.shape, np.uint32), np.zeros(len(rows), np.uint32)
        limit = min(len(rows) // packing.persons_a_combination, packing.most_combinations)
        size, longest = kernels.pack(columns, int(columns.max()) + 1, limit, parent, last, packed, lengths)
        packed = packed[:, : max(longest, 1)].copy()
        sheet: Ints = np.arange(len(rows), dtype=np.uint32)
        if lengths.mean() <= MERGEABLE:
            first, sheet = distinct_rows(packed)
            packed, lengths = packed[first], lengths[first]
        return cls(
            persons, parent[:size].copy(), last[:size].copy(), packed, lengths, sheet, _totals(sheet, weights)
        )

    def count(self, table: Floats) -> tuple[float, Floats]:
        """The weighted log-likelihood, and the expected count of each row at each node."""
        counts = aligned(*table.shape)
        logliks = self._sweep(table, slice(None), aligned(1, table.shape[1]), counts)
        return float(np.sum(logliks * self.weights)), counts

    def posteriors(self, table: Floats, part: slice = slice(None)) -> tuple[Floats, Floats]:
        """Each person's log-likelihood, and their posterior over the nodes."""
        posteriors = aligned(len(self.sheet[part]), table.shape[1])
        return self._sweep(table, self.sheet[part], posteriors, np.zeros((0, 0))), posteriors

    def _sweep(self, table: Floats, part: slice | Ints, posteriors: Floats, counts: Floats) -> Floats:
        # Fresh pages cost more than a small pass, so each thread keeps its scratch. The kernel needs the
        # second half to be zero, and leaves it so.
        shape = (len(self.parent), table.shape[1])
        size = shape[0] * shape[1]
        if getattr(_thread, "size", 0) < size:
            _thread.size, _thread.scratch = size, aligned(2 * size)
        scratch = _thread.scratch[_thread.size - size : _thread.size + size].reshape(2, *shape)
        logliks = np.empty(len(self.lengths[part]))
        people = self.packed[part], self.lengths[part], self.weights[part]
        kernels.sweep(table, self.parent, self.last, *people, scratch, logliks, posteriors, counts)
        return logliks


def _totals(sheet: Ints, weights: Floats) -> Floats:
    return np.asarray(np.bincount(sheet, weights), float)


class Patterns(Protocol):
    """What a fit needs of the sheets, whether they are here or on other machines."""

    weights: Floats

    def total[Sums: tuple[Any, ...]](self, work: Callable[[PackedPatterns], Sums]) -> Sums:
        """The sum of `work` over sets of sheets that make up everyone."""

    def sample(self, share: float) -> Patterns:
        """About this share of the people."""


class PackedPatterns:
    """People in this process. `rows(persons)` gives their table rows, persons by columns, with 0 for none.

    Attributes:
        first: How many people come before these, in other processes.
    """

    def __init__(self, rows: Callable[[slice], Ints], weights: Floats, packing: Packing = ONE_TRAIT) -> None:
        self.rows, self.weights, self.first, self.packing = rows, weights, 0, packing
        is_small = len(weights) < 2 * packing.smallest_shard
        n_shards = 1 if is_small else 2 * -(-len(weights) // (2 * LARGEST_SHARD))
        edges = sorted({len(weights) * k // n_shards for k in range(n_shards + 1)})
        parts = [slice(*edge) for edge in pairwise(edges)]
        self.shards = list(
            in_parallel(lambda part: Shard.of(part, rows(part), weights[part], packing), parts)
        )

    def total[Sums: tuple[Any, ...]](self, work: Callable[[PackedPatterns], Sums]) -> Sums:
        return work(self)

    def sample(self, share: float) -> PackedPatterns:
        return self._of(chosen(share, len(self.weights), self.first), self.weights)

    def thinned(self, chances: Floats) -> PackedPatterns:
        """A sample that is weighted to stand for everyone. A person has the best of their rows' `chances`."""
        of_persons = np.concatenate(
            list(in_parallel(lambda s: chances.take(self.rows(s.persons)).max(1), self.shards))
        )
        return self._of(chosen(of_persons, len(of_persons), self.first), self.weights / of_persons)

    def _of(self, is_kept: Bools, weights: Floats) -> PackedPatterns:
        kept = in_parallel(lambda s: self.rows(s.persons).T.compress(is_kept[s.persons], 1).T, self.shards)
        return PackedPatterns(np.vstack(list(kept)).__getitem__, weights[is_kept], self.packing)

    def reweighted(self, weights: Floats) -> PackedPatterns:
        other = copy(self)
        other.weights, other.shards = (
            weights,
            [replace(s, weights=_totals(s.sheet, weights[s.persons])) for s in self.shards],
        )
        return other

    def count(self, table: Floats) -> tuple[float, Floats]:
        """`Shard.count`, over everyone."""
        results = in_parallel(lambda shard: shard.count(table), self.shards)
        loglik, counts = next(results, None) or (0.0, np.zeros_like(table))
        for more_loglik, more_counts in results:
            loglik += more_loglik
            counts += more_counts
        return loglik, counts

    def each_chunk[Result](
        self, table: Floats, use: Callable[[slice, Floats, Floats], Result]
    ) -> Iterator[Result]:
        """`use(persons, logliks, posteriors)` for a few people at a time, in order."""
        step = max(CHUNK_CELLS // table.shape[1], 1)

        def work(job: tuple[Shard, int]) -> Result:
            shard, first = job
            logliks, posteriors = shard.posteriors(table, slice(first, first + step))
            start = shard.persons.start + first
            return use(slice(start, start + len(logliks)), logliks, posteriors)

        return in_parallel(work, [(s, first) for s in self.shards for first in range(0, len(s.sheet), step)])
