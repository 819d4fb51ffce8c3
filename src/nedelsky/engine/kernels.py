"""The loops over people. Row 0 of every table is all ones and stands for nothing observed."""

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.lanes import WIDTH, kernel, load, splat, store, total

# A product of this many packed rows cannot underflow at the nodes that matter.
SEGMENT = 16
# A run of nodes with less of a person's posterior than this adds nothing to the counts.
NEGLIGIBLE = 1e-10
# The same for standard errors, which need fewer digits than a line search does.
FAINT = 1e-9


@kernel
def pack(
    offsets: Ints, n_rows: int, limit: int, parent: Ints, last: Ints, packed: Ints, lengths: Ints
) -> tuple[int, int]:
    """Merge neighbouring columns into packs, each a single column or with at most `limit` combinations.

    Combinations form a tree: number c is combination `parent[c]` followed by table row `last[c]`.
    `offsets` is columns by persons. Person n's combinations go to `packed[n, :lengths[n]]`.
    Returns the number of combinations and the longest list.
    """
    width, n_persons = offsets.shape
    current = np.zeros(n_persons, np.int32)
    rank = np.zeros(n_rows, np.int32)
    seen_in = np.zeros(n_rows, np.int32)
    # `first` is the open pack's first combination. A literal 1 would have `_grow` compiled twice.
    size, longest = len(parent[:1]), 0
    first = size
    for offset in range(width):
        rows, kinds = offsets[offset], 0
        for row in rows:
            if seen_in[row] != offset + 1:
                seen_in[row], rank[row] = offset + 1, kinds
                kinds += 1
        grown = _grow(rows, rank, kinds, current, first, size, first + limit, parent, last)
        if grown < 0:
            longest, first = max(longest, _close(current, packed, lengths)), size
            grown = _grow(rows, rank, kinds, current, first, size, len(parent), parent, last)
        size = grown
    longest = max(longest, _close(current, packed, lengths))
    return _share(n_rows, size, parent, last, packed), longest


@kernel
def _share(n_rows: int, size: int, parent: Ints, last: Ints, packed: Ints) -> int:
    """Give a row that opens several packs one number, and return the new size.

    In a bank an item can stand in any column, and its copies would not fit in the cache.
    """
    number, alone, kept = np.zeros(size, np.uint32), np.zeros(n_rows, np.uint32), 1
    for c in range(1, size):
        before, row = parent[c], last[c]
        if before or not alone[row]:
            number[c], parent[kept], last[kept] = kept, number[before], row
            kept += 1
        if not before:
            alone[row] = number[c] = alone[row] or number[c]
    for n in range(len(packed) if kept < size else 0):
        for k in range(packed.shape[1]):
            packed[n, k] = number[packed[n, k]]
    return kept


@kernel
def _grow(
    rows: Ints,
    rank: Ints,
    kinds: int,
    current: Ints,
    first: int,
    size: int,
    most: int,
    parent: Ints,
    last: Ints,
) -> int:
    """Add a column to the open pack and return the new size, or -1 if that would pass `most`."""
    if size > most:
        return -1
    children = np.zeros((size - first + 1) * kinds, np.int32)
    longer = current.copy()
    for n, row in enumerate(rows):
        if row:
            child = max(current[n] - first + 1, 0) * kinds + rank[row]
            if not children[child]:
                if size == most:
                    return -1
                children[child], parent[size], last[size] = size, current[n], row
                size += 1
            longer[n] = children[child]
    for n, combination in enumerate(longer):
        current[n] = combination
    return size


@kernel
def _close(current: Ints, packed: Ints, lengths: Ints) -> int:
    longest = 0
    for n, combination in enumerate(current):
        if combination:
            packed[n, lengths[n]], current[n] = combination, 0
            lengths[n] += 1
            longest = max(longest, lengths[n])
    return longest


@kernel
def multiply_out(table: Floats, parent: Ints, last: Ints, products: Floats) -> None:
    """The product of the rows in each of `pack`'s combinations."""
    for node in range(0, table.shape[1], WIDTH):
        store(products, 0, node, splat(1.0))
    for c in range(1, len(parent)):
        for node in range(0, table.shape[1], WIDTH):
            store(products, c, node, load(products, parent[c], node) * load(table, last[c], node))


@kernel
def share_out(tallies: Floats, parent: Ints, last: Ints, counts: Floats) -> None:
    """The reverse: move each combination's `tallies` to the `counts` of its rows."""
    for c in range(len(parent) - 1, -1, -1):
        for node in range(0, counts.shape[1], WIDTH):
            tally = load(tallies, c, node)
            store(tallies, parent[c], node, load(tallies, parent[c], node) + tally)
            store(counts, last[c], node, load(counts, last[c], node) + tally)
            store(tallies, c, node, splat(0.0))


@kernel
def sweep(
    table: Floats,
    parent: Ints,
    last: Ints,
    packed: Ints,
    lengths: Ints,
    weights: Floats,
    scratch: Floats,
    logliks: Floats,
    posteriors: Floats,
    counts: Floats,
) -> None:
    """One pass: fills `logliks`, and either `counts` (rows by nodes) or, if that is empty, `posteriors`."""
    n_nodes, counting = table.shape[1], len(counts) > 0
    products, tallies = scratch[0], scratch[1]
    multiply_out(table, parent, last, products)

    for n in range(len(lengths)):
        out = 0 if counting else n
        length, scale, loglik = lengths[n], 1.0, 0.0
        # Segments interleave, so that each samples the whole test and a poor first half cannot
        # wipe out the nodes that a good second half needs.
        segments = max((length + SEGMENT - 1) // SEGMENT, 1)
        for segment in range(segments):
            mass = splat(0.0)
            for node in range(0, n_nodes, WIDTH):
                product = load(posteriors, out, node) * splat(scale) if segment else splat(1.0)
                k = segment
                while k < length:
                    product = product * load(products, packed[n, np.uint64(k)], node)
                    k += segments
                store(posteriors, out, node, product)
                mass = mass + product
            scale = 1.0 / total(mass)
            loglik -= np.log(scale)
        logliks[n] = loglik

        for node in range(0, n_nodes, WIDTH):
            share = load(posteriors, out, node) * splat(scale)
            if not counting:
                store(posteriors, out, node, share)
            elif total(share) > NEGLIGIBLE:
                share = share * splat(weights[n])
                for k in range(length):
                    c = packed[n, k]
                    store(tallies, c, node, load(tallies, c, node) + share)

    if counting:
        share_out(tallies, parent, last, counts)
        counts[0] = 0.0


@kernel
def add_means(
    rows: Ints,
    posteriors: Floats,
    owners: Ints,
    weights: Floats,
    starts: Ints,
    columns: Ints,
    values: Floats,
    sums: Floats,
) -> None:
    """The loop of `RowFunctions.totals`."""
    live = np.zeros(posteriors.shape[1] // WIDTH, np.uint32)
    for n in range(len(rows)):
        n_live, owner, weight = 0, owners[n], weights[n]
        for node in range(0, posteriors.shape[1], WIDTH):
            live[n_live] = node
            n_live += total(load(posteriors, n, node)) > FAINT
        for offset in range(rows.shape[1]):
            row = rows[n, offset]
            for entry in range(starts[row], starts[row + 1]):
                mean = splat(0.0)
                for k in range(n_live):
                    mean = mean + load(posteriors, n, live[k]) * load(values, entry, live[k])
                sums[owner, columns[np.uint64(entry)]] += weight * total(mean)


@kernel
def add_companions(
    rows: Ints,
    posteriors: Floats,
    persons: Ints,
    offsets: Ints,
    starts: Ints,
    columns: Ints,
    values: Floats,
    counts: Floats,
    sums: Floats,
) -> None:
    """Add, node by node, the functions of the rows that accompany one row, to `sums`.

    That row stands at `rows[persons, offsets]`. Later columns count once and the row itself half, so that
    a matrix built from these, plus its transpose, has every pair once. `counts` is scratch, zero before and
    after.
    """
    width, n_nodes = rows.shape[1], posteriors.shape[1]
    for place in range(len(persons)):
        n, offset = persons[place], offsets[place]
        for node in range(0, n_nodes, WIDTH):
            share = load(posteriors, n, node)
            if total(share) > FAINT:
                row = rows[n, offset]
                store(counts, row, node, load(counts, row, node) + share * splat(0.5))
                for later in range(np.uint64(offset + 1), np.uint64(width)):
                    row = rows[n, later]
                    store(counts, row, node, load(counts, row, node) + share)
    for row in range(len(counts)):
        for node in range(0, n_nodes, WIDTH):
            count = load(counts, row, node)
            if total(count) > 0:
                store(counts, row, node, splat(0.0))
                for entry in range(starts[row], starts[row + 1]):
                    column = columns[entry]
                    store(sums, column, node, load(sums, column, node) + count * load(values, entry, node))
