"""Table rows that are sums and products of earlier rows.

A sum is an observation that could have come about in two ways. Its count is shared between them in proportion
to their chances, so that in the end all counts rest on the factors' own rows.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.lanes import kernel

SUM = 0.0


class Gate(NamedTuple):
    """`left * right ** power`, or `left + right` if the power is `SUM`."""

    left: int
    right: int
    power: float


class Circuit:
    """Numbers the table's rows: first the factors', which `claim` hands out in order, then the gates'."""

    def __init__(self) -> None:
        self.first = 1
        self.gates: list[Gate] = []

    def claim(self, *shape: int) -> Ints:
        rows = self.first + np.arange(np.prod(shape), dtype=np.uint32).reshape(shape)
        self.first += rows.size
        return rows

    def times(self, left: int, right: int, power: float = 1.0) -> int:
        if not right or (not left and power == 1):
            return int(left or right)
        self.gates.append(Gate(int(left), int(right), power))
        return self.first + len(self.gates) - 1

    def plus(self, left: int, right: int) -> int:
        self.gates.append(Gate(int(left), int(right), SUM))
        return self.first + len(self.gates) - 1

    @cached_property
    def _arrays(self) -> tuple[Ints, Floats]:
        inputs = np.array([gate[:2] for gate in self.gates], np.int64)
        return inputs, np.array([gate.power for gate in self.gates])

    def fill(self, table: Floats, smallest: float) -> None:
        if self.gates:
            _fill(table, self.first, *self._arrays, smallest)

    def backpropagate(self, table: Floats, counts: Floats) -> Floats:
        """The counts, with each gate's also added to its inputs."""
        if not self.gates:
            return counts
        counts = counts.copy()
        _backpropagate(table, self.first, *self._arrays, counts)
        return counts


@kernel
def _fill(table: Floats, first: int, inputs: Ints, powers: Floats, smallest: float) -> None:
    for gate, power in enumerate(powers):
        out, left, right = table[first + gate], table[inputs[gate, 0]], table[inputs[gate, 1]]
        if power == SUM:
            for node in range(len(out)):
                out[node] = left[node] + right[node]
        elif power == 1:
            for node in range(len(out)):
                out[node] = max(left[node] * right[node], smallest)
        elif power == -1:
            for node in range(len(out)):
                out[node] = left[node] / right[node]
        else:
            for node in range(len(out)):
                out[node] = max(left[node] * right[node] ** power, smallest)


@kernel
def _backpropagate(table: Floats, first: int, inputs: Ints, powers: Floats, counts: Floats) -> None:
    for gate in range(len(powers) - 1, -1, -1):
        count, whole = counts[first + gate], table[first + gate]
        for side in range(2):
            part, target = table[inputs[gate, side]], counts[inputs[gate, side]]
            if powers[gate] == SUM:
                for node in range(len(count)):
                    target[node] += count[node] * (part[node] / whole[node])
            else:
                times = powers[gate] if side else 1.0
                for node in range(len(count)):
                    target[node] += times * count[node]
