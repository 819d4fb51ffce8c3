"""A test's items under one item model: their categories, families and start values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar, cast

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Item
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.engine.factors import Curves
from nedelsky.engine.layout import Parameters
from nedelsky.models.base import ItemModel, Values

Array = TypeVar("Array", Floats, Ints)

# Families are cut to this many items times subsets of options, so that their arrays stay in cache.
FAMILY_SIZE = 2**11
STEP = 2e-4


@dataclass(frozen=True, eq=False)
class Family:
    """Items with the same number of categories, which are computed together."""

    model: ItemModel
    items: Ints
    n_categories: int

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Where each kind of parameter lies among an item's."""
        columns, first = {}, 0
        for parameter in self.model.parameters:
            width = self.n_categories - 1 if parameter.per == "distractor" else 1
            columns[parameter.name] = slice(first, first + width)
            first += width
        return columns

    def gather(self, named: Mapping[str, Array]) -> Array:
        """This family's part of named arrays, be they values or positions: items by parameters."""
        parts = []
        for name, columns in self.columns.items():
            array = named[name]
            own = array[self.items] if array.ndim else np.full(len(self.items), array)
            parts.append(own.reshape(len(own), -1)[:, : columns.stop - columns.start])
        return cast(Array, np.hstack(parts))

    def values(self, gathered: Floats) -> Values:
        return {name: gathered[:, columns] for name, columns in self.columns.items()}

    def curves(self, gathered: Floats, theta: Floats) -> Curves:
        return self.model.curves(self.values(gathered), theta)

    def chances(self, gathered: Floats, theta: Floats) -> Floats:
        return self.model.chances(self.values(gathered), theta)

    def states(self, gathered: Floats, theta: Floats) -> Floats:
        """The chance of knowing, then of guessing each category unsure: items by states by nodes."""
        return states_of(self.chances(gathered, theta), self.model.knowing(self.values(gathered), theta).prob)

    def rates(self, gathered: Floats, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """Each category's chance, and its first and second derivatives in ability."""
        below, at, above = (self.chances(gathered, theta + move) for move in (-STEP, 0.0, STEP))
        return at, (above - below) / (2 * STEP), (above - 2 * at + below) / STEP**2


def states_of(prob: Floats, knowing: Floats) -> Floats:
    return np.concatenate([knowing, np.maximum(prob[:, :1] - knowing, 0.0), prob[:, 1:]], axis=1)


class Bank:
    """The items of a test, under one model."""

    def __init__(self, model: ItemModel, items: Sequence[Item]) -> None:
        self.model, self.items = model, items
        self.categories = np.full((len(items), MAX_OPTIONS), -1)
        for row, item in zip(self.categories, items, strict=True):
            row[: len(item.options)] = model.categories(item)
        self.sizes = self.categories.max(1) + 1
        self.blind_chance = np.array([item.blind_chance for item in items])
        self.families = [
            Family(model, part, int(size))
            for size in sorted(set(self.sizes))
            for members in [np.flatnonzero(self.sizes == size)]
            for part in np.array_split(members, min(-(-len(members) * 2**size // FAMILY_SIZE), len(members)))
        ]
        self.owned = [parameter for parameter in model.parameters if parameter.per != "test"]

    def start(self, counts: Ints) -> Parameters:
        """Start values, from the count of each option (items by options)."""
        shapes = {
            "test": (),
            "item": (len(self.items),),
            "distractor": (len(self.items), self.sizes.max() - 1),
        }
        start = {p.name: np.full(shapes[p.per], p.typical) for p in self.model.parameters}
        for family in self.families:
            members = self.categories[family.items, :, None] == np.arange(family.n_categories)
            shares = np.einsum("io,ioc->ic", counts[family.items], members) + 0.5
            for name, values in self.model.start(shares / shares.sum(1, keepdims=True)).items():
                start[name].reshape(len(self.items), -1)[family.items, : values.shape[1]] = values
        for parameter in self.owned:
            if parameter.per == "distractor":
                values = start[parameter.name]
                values[np.arange(values.shape[1]) >= self.sizes[:, None] - 1] = np.nan
        means = [p.typical if p.pinned else np.nanmean(start[p.name]) for p in self.owned]
        return start | {"item_means": np.array(means)}

    def reframed(self, parameters: Parameters, shift: float, stretch: float) -> Parameters:
        """The same items, on a scale whose 0 and unit are `shift` and `stretch` on this one."""
        kinds = [kind.name for kind in self.model.parameters]
        values = {
            name: parameters[name].reshape(*np.atleast_1d(parameters[name]).shape[:1], -1) for name in kinds
        }
        changed = self.model.reframed(values, shift, stretch)
        return {name: array.reshape(parameters[name].shape) for name, array in changed.items()}
