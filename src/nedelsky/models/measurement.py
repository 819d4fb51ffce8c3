"""A test's items, each under its item model: their families and their parameters."""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Item, Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.data.matrix import CellMatrix
from nedelsky.engine.layout import Parameters
from nedelsky.models import model_for
from nedelsky.models.base import ItemModel, Parameter, Shape
from nedelsky.models.family import Family

# Families are cut to this many items times subsets of options, so that their arrays stay in cache.
FAMILY_SIZE = 2**11
MEANS = "item_means"


class Submodel(NamedTuple):
    """The families of one model. The `prefix` of their parameters' names is empty for the test's model."""

    model: ItemModel
    prefix: str
    families: list[Family]

    @property
    def varying(self) -> list[Parameter]:
        """The kinds of parameter whose mean differs between items."""
        return [kind for kind in self.model.parameters if kind.per not in ("test", "contrast")]

    @property
    def items(self) -> Ints:
        """Their positions in the test, in order."""
        return np.sort(np.concatenate([family.items for family in self.families]))

    def averages(self, parameters: Parameters) -> Floats:
        """The average of each of those over the items."""
        return np.array([np.nanmean(parameters[self.prefix + kind.name]) for kind in self.varying])


class MeasurementModel:
    """How the responses to all the items depend on ability, whatever the values of the parameters.

    Attributes:
        model: The test's model, which sets the scale of ability.
        models: Each item's model. See `model_for`.
        option_codes: Items by options: `ItemModel.option_codes`, and -1 past the item's last option.
        sizes: Each item's number of categories.
    """

    def __init__(self, model: ItemModel, items: Sequence[Item], scored_model: str | None = None) -> None:
        self.model, self.items = model, items
        self.models = tuple(model_for(item, model, scored_model) for item in items)
        self.option_codes = np.full((len(items), MAX_OPTIONS), -1)
        self.sizes = np.zeros(len(items), int)
        self.blind_chance = np.array([item.blind_chance for item in items])
        members: dict[ItemModel, dict[Shape, list[int]]] = defaultdict(lambda: defaultdict(list))
        for position, (item, of_item) in enumerate(zip(items, self.models, strict=True)):
            shape = of_item.shape(item)
            members[of_item][shape].append(position)
            self.option_codes[position, : len(item.options)] = of_item.option_codes(item)
            self.sizes[position] = shape.categories
        self.parts = [self._part(of_part, shapes) for of_part, shapes in members.items()]
        self.families = [family for part in self.parts for family in part.families]

    def _part(self, model: ItemModel, shapes: dict[Shape, list[int]]) -> Submodel:
        part = Submodel(model, "" if model is self.model else f"{model.name}.", [])
        for shape, positions in sorted(shapes.items()):
            pieces = -(-len(positions) * 2 ** (1 + max(shape.distractors, shape.elements)) // FAMILY_SIZE)
            for piece in np.array_split(np.array(positions), min(pieces, len(positions))):
                each = [model.constants(self.items[position]) for position in piece]
                constants = {name: np.stack([of_item[name] for of_item in each]) for name in each[0]}
                part.families.append(Family(model, part.prefix, piece, shape, constants))
        return part

    @property
    def owned(self) -> list[str]:
        """The names of the parameters whose first axis is the item."""
        return [p.prefix + kind.name for p in self.parts for kind in p.model.parameters if kind.per != "test"]

    @cached_property
    def credit(self) -> Floats:
        """Items by categories: the share of the item's points that each earns, and 0 past the last."""
        credit = np.zeros((len(self.items), self.sizes.max()))
        for row, item, codes in zip(credit, self.items, self.option_codes, strict=True):
            row[codes[: len(item.options)]] = np.take(
                item.credit, item.modelled_as or range(len(item.options))
            )
        return credit

    def with_families(self, families: Sequence[Family]) -> MeasurementModel:
        """The same items, whose curves these families compute."""
        other = copy(self)
        other.families = list(families)
        return other

    def exact(self) -> MeasurementModel:
        """The same items, with the model's own curves. This undoes `with_families`."""
        families = [family for part in self.parts for family in part.families]
        return self if families[0] is self.families[0] else self.with_families(families)

    def observe(self, data: Responses) -> tuple[CellMatrix, Ints]:
        """Each cell's code, or its `Cell`; and items by codes, the category of each."""
        matrix, categories = data.matrix, self.option_codes
        for part in self.parts:
            matrix, categories = part.model.recoded(data, part.items, matrix, categories)
        return matrix, categories

    def chances(self, parameters: Parameters, theta: Floats) -> Floats:
        """Items by categories by abilities, with 0 past an item's last category."""
        chances = np.zeros((len(self.items), self.sizes.max(), len(theta)))
        for family in self.families:
            chances[family.items, : family.n_categories] = family.chances(family.gather(parameters), theta)
        return chances

    def start(self, counts: Ints) -> Parameters:
        """Start values, from the count of each option (items by options)."""
        start: Parameters = {}
        for part in self.parts:
            for kind in part.model.parameters:
                widest = max(family.shape.width(kind) for family in part.families)
                shape = {"test": (), "item": (len(self.items),)}.get(kind.per, (len(self.items), widest))
                start[kind.qualified(part.prefix)] = np.full(shape, np.nan)
            for family in part.families:
                members = self.option_codes[family.items, :, None] == np.arange(1 + family.shape.distractors)
                shares = np.einsum("io,ios->is", counts[family.items], members) + 0.5
                typical = {kind.name: np.full((1, 1), kind.typical) for kind in part.model.parameters}
                family.scatter({**typical, **part.model.start(shares / shares.sum(1, keepdims=True))}, start)
            start[part.prefix + MEANS] = part.averages(start)
        return start

    def rescaled(self, parameters: Parameters, shift: float, stretch: float) -> Parameters:
        """The same items, on a scale whose 0 and unit are `shift` and `stretch` on this one."""
        changed = {name: values.copy() for name, values in parameters.items()}
        for family in self.families:
            family.scatter(
                family.model.rescaled(family.values(family.gather(parameters)), shift, stretch), changed
            )
        for part in self.parts:
            changed[part.prefix + MEANS] += part.averages(changed) - part.averages(parameters)
        return changed
