"""Table rows that are sums and products of earlier rows.

The factors' own rows are the *leaves*, and each further row is a *gate*. A sum is an observation that could
have come about in two ways. Its count is shared between them in proportion to their chances, so that in the
end all counts rest on the leaves.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.lanes import WIDTH, kernel, larger, load, splat, store

SUM = 0.0
# No row is quite impossible, so that its logarithm exists.
SMALLEST = 1e-250


class Gates(NamedTuple):
    """Row `first + k` is `left * right ** powers[k]` of its two `inputs`, or their sum if that is `SUM`."""

    first: int
    inputs: Ints
    powers: Floats


class Circuit:
    """Numbers the table's rows: first the leaves, which `claim` hands out in order, then the gates.

    Row 0 is all ones. A gate that is asked for twice is made once.
    """

    def __init__(self) -> None:
        self.first = 1
        self._rows: dict[tuple[int, int, float], int] = {}

    @property
    def n_rows(self) -> int:
        return self.first + len(self._rows)

    def claim(self, *shape: int) -> Ints:
        rows = self.first + np.arange(np.prod(shape), dtype=np.uint32).reshape(shape)
        self.first += rows.size
        return rows

    def times(self, left: int, right: int, power: float = 1.0) -> int:
        if not right or (not left and power == 1):
            return int(left or right)
        return self._rows.setdefault((int(left), int(right), power), self.n_rows)

    def plus(self, left: int, right: int) -> int:
        return self._rows.setdefault((int(left), int(right), SUM), self.n_rows)

    @cached_property
    def fingerprint(self) -> int:
        """The same for circuits that are alike, in any process."""
        return hash((self.first, *self._rows))

    @cached_property
    def gates(self) -> Gates:
        gates = np.array(list(self._rows), float).reshape(-1, 3)
        return Gates(self.first, gates[:, :2].astype(np.uint32), gates[:, 2].copy())


@kernel
def prune(gates: Gates, roots: Ints, numbers: Ints, scratch: Ints) -> tuple[Ints, Gates]:
    """The leaves and the gates that the `roots` depend on, as a circuit of their own.

    `numbers` has a place for each row, and `scratch` has three. `numbers` is zero on entry, and is left with
    the new numbers. The rows that have one are listed in `scratch[0]`.
    """
    first, inputs, powers = gates
    n_leaves = n_gates = 0
    for root in roots:
        depth, scratch[2, 0] = 0, root
        while depth >= 0:
            row = scratch[2, depth]
            if row >= first and not numbers[row]:
                left, right = inputs[row - first, 0], inputs[row - first, 1]
                pending = left if left and not numbers[left] else right
                if pending and not numbers[pending]:
                    depth += 1
                    scratch[2, depth] = pending
                    continue
                scratch[1, n_gates], numbers[row] = row, 1
                n_gates += 1
            elif row and not numbers[row]:
                scratch[0, n_leaves] = row
                n_leaves += 1
                numbers[row] = n_leaves
            depth -= 1

    own_inputs, own_powers = np.empty((n_gates, 2), np.uint32), np.empty(n_gates)
    for gate in range(n_gates):
        row = scratch[0, n_leaves + gate] = scratch[1, gate]
        numbers[row], own_powers[gate] = 1 + n_leaves + gate, powers[row - first]
        own_inputs[gate, 0] = numbers[inputs[row - first, 0]]
        own_inputs[gate, 1] = numbers[inputs[row - first, 1]]
    return scratch[0, :n_leaves].copy(), Gates(1 + n_leaves, own_inputs, own_powers)


@kernel
def fill(table: Floats, n_nodes: int, gates: Gates) -> None:
    """Compute the gates' rows, in the first `n_nodes` columns."""
    first, inputs, powers = gates
    for gate in range(len(powers)):
        row, left, right, power = first + gate, inputs[gate, 0], inputs[gate, 1], powers[gate]
        for node in range(0, n_nodes, WIDTH):
            if power == SUM:
                value = load(table, left, node) + load(table, right, node)
            elif power == 1:
                value = load(table, left, node) * load(table, right, node)
            elif power == -1:
                value = load(table, left, node) / load(table, right, node)
            else:
                for lane in range(node, node + WIDTH):
                    table[row, lane] = table[right, lane] ** power
                value = load(table, left, node) * load(table, row, node)
            store(table, row, node, larger(value, splat(SMALLEST)))


@kernel
def backpropagate(table: Floats, n_nodes: int, gates: Gates, counts: Floats) -> None:
    """Add each gate's counts to its inputs'. A divisor's are negative."""
    first, inputs, powers = gates
    for gate in range(len(powers) - 1, -1, -1):
        row, left, right, power = first + gate, inputs[gate, 0], inputs[gate, 1], powers[gate]
        for node in range(0, n_nodes, WIDTH):
            to_left = count = load(counts, row, node)
            if power == SUM:
                rate = count / load(table, row, node)
                to_left, to_right = rate * load(table, left, node), rate * load(table, right, node)
            else:
                to_right = count * splat(power)
            store(counts, left, node, load(counts, left, node) + to_left)
            store(counts, right, node, load(counts, right, node) + to_right)
