"""Items that share a model and a shape, and so are computed together."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.factors import Curves
from nedelsky.models.base import ItemModel, Shape, Values

STEP = 2e-4


@dataclass(frozen=True, eq=False)
class Family:
    """`prefix` comes before the model's names for its parameters, where a test has a second model."""

    model: ItemModel
    prefix: str
    items: Ints
    shape: Shape
    constants: Values

    @property
    def n_categories(self) -> int:
        return self.shape.categories

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Where each kind of parameter lies among an item's."""
        ends = np.cumsum([0, *map(self.shape.width, self.model.parameters)]).tolist()
        return {kind.name: slice(*ends[k : k + 2]) for k, kind in enumerate(self.model.parameters)}

    @cached_property
    def _qualified(self) -> dict[str, str]:
        return {kind.name: kind.qualified(self.prefix) for kind in self.model.parameters}

    def gather[Array: (Floats, Ints)](self, named: Mapping[str, Array]) -> Array:
        """This family's part of named arrays, be they values or positions: items by parameters."""
        parts = []
        for name, columns in self.columns.items():
            array = named[self._qualified[name]]
            part = array[self.items] if array.ndim else np.full(len(self.items), array)
            parts.append(part[:, : columns.stop - columns.start] if part.ndim > 1 else part[:, None])
        return cast(Array, np.hstack(parts))

    def scatter(self, values: Values, named: Mapping[str, Floats]) -> None:
        """Write this family's `values` into the test's arrays."""
        for name, part in values.items():
            array = named[self._qualified[name]]
            if array.ndim > 1:
                array[self.items, : self.columns[name].stop - self.columns[name].start] = part
            else:
                array[self.items if array.ndim else ()] = part[:, 0] if array.ndim else part[0, 0]

    def values(self, gathered: Floats) -> Values:
        return {**{name: gathered[:, columns] for name, columns in self.columns.items()}, **self.constants}

    def curves(self, gathered: Floats, theta: Floats) -> Curves:
        return self.model.curves(self.values(gathered), theta)

    def knowing(self, gathered: Floats, theta: Floats) -> Curves:
        return self.model.knowing(self.values(gathered), theta)

    def chances(self, gathered: Floats, theta: Floats) -> Floats:
        return self.model.chances(self.values(gathered), theta)

    def states(self, gathered: Floats, theta: Floats) -> Floats:
        """The chance of knowing, then of guessing each category unsure: items by states by nodes."""
        return states_of(self.chances(gathered, theta), self.knowing(gathered, theta).prob)

    def rates(self, gathered: Floats, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """Each category's chance, and its first and second derivatives in ability."""
        below, at, above = (self.chances(gathered, theta + move) for move in (-STEP, 0.0, STEP))
        return at, (above - below) / (2 * STEP), (above - 2 * at + below) / STEP**2


def states_of(prob: Floats, knowing: Floats) -> Floats:
    return np.concatenate([knowing, np.maximum(prob[:, :1] - knowing, 0.0), prob[:, 1:]], axis=1)


def fisher_sums(prob: Floats, first: Floats, second: Floats) -> Floats:
    """From `Family.rates`: each item's information, and the J of Warm's (1989) correction `J / 2I`."""
    return np.asarray((np.stack([first, second]) * (first / np.maximum(prob, 1e-300))).sum(2))
