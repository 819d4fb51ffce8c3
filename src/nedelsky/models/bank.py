"""A test's items under one item model: their parameters, start values and priors."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar, cast

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Item
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.engine.factors import Curves
from nedelsky.engine.layout import Layout, Parameters
from nedelsky.engine.priors import Prior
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

    def rates(self, gathered: Floats, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """Each category's chance, and its first and second derivatives in ability."""
        below, at, above = (self.chances(gathered, theta + move) for move in (-STEP, 0.0, STEP))
        return at, (above - below) / (2 * STEP), (above - 2 * at + below) / STEP**2


class Bank:
    """The items of a test, under one model."""

    def __init__(self, model: ItemModel, items: Sequence[Item]) -> None:
        self.model, self.items = model, items
        self.categories = np.full((len(items), MAX_OPTIONS), -1)
        for row, item in zip(self.categories, items, strict=True):
            row[: len(item.options)] = model.categories(item)
        self.sizes = self.categories.max(1) + 1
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
        start["item_means"] = np.array([np.nanmean(start[parameter.name]) for parameter in self.owned])
        return start

    def priors(self, layout: Layout) -> Iterator[Prior]:
        """The items are a sample from a population of items, and each item's distractors from its own.

        Both populations are multivariate normal. The mean, `item_means`, is estimated with the other
        parameters, and the two covariances are learnt by empirical Bayes.
        """
        means = layout.positions["item_means"]
        between = np.array([parameter.between for parameter in self.owned])
        typical = np.array([parameter.typical for parameter in self.owned])
        yield Prior(means[None], np.eye(len(means))[None], np.array([p.drift for p in self.owned]), typical)
        for parameter in self.model.parameters:
            if parameter.per == "test":
                yield Prior.independent(layout.positions[parameter.name], parameter.typical, parameter.drift)

        varying = [parameter for parameter in self.owned if parameter.per == "distractor"]
        for family in self.families:
            index = family.gather(layout.positions)
            picks = {name: np.eye(index.shape[1])[columns] for name, columns in family.columns.items()}
            averages = np.array([picks[parameter.name].mean(0) for parameter in self.owned])
            with_means = np.hstack([index, np.tile(means, (len(index), 1))])
            yield Prior(with_means, np.hstack([averages, -np.eye(len(means))])[None], between, pool="items")
            if varying and family.n_categories > 2:
                contrasts = np.stack([_helmert(family.n_categories - 1) @ picks[p.name] for p in varying], 1)
                yield Prior(index, contrasts, np.array([p.within for p in varying]), pool="distractors")


def _helmert(size: int) -> Floats:
    """Orthonormal contrasts: `size - 1` independent departures of `size` values from their mean."""
    contrasts = (np.tri(size, k=-1) - np.diag(np.arange(size)))[1:]
    return np.asarray(contrasts / np.linalg.norm(contrasts, axis=1, keepdims=True))
