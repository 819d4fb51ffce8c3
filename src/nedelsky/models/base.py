"""The contract between an item model and the rest."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType
from typing import Literal, NamedTuple

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Item, Responses
from nedelsky.data.matrix import CellMatrix
from nedelsky.engine.factors import Curves

type Values = Mapping[str, Floats]
"""Parameters of items with the same `Shape`, each items by its width, and the items' `constants`."""

SCALE = "log_sigma"
"""A model with a test-wide parameter of this name reports ability with that SD, rather than SD 1."""


@dataclass(frozen=True)
class Parameter:
    """A kind of parameter, on the unbounded scale on which it is estimated.

    Attributes:
        per: What has one. Contrasts are the `helmert` coordinates of values that sum to 0 over distractors.
        typical: Its usual value.
        between: Its usual SD between items (where an item has several, that of their mean).
        within: Its usual SD within an item.
        locates: Whether it says where on the scale of ability the item lies.
        is_slope: Whether it multiplies ability, so that its size follows the unit of the scale.
        pinned: Set if its mean over the items would fit noise at the joint mode, where it therefore stays at
            `typical`. This is the centre of its prior where the items' parameters are integrated out.
        is_shared: Whether it is the very parameter that the test's model has under this name.
    """

    name: str
    per: Literal["test", "item", "distractor", "contrast", "element"]
    typical: float = 0.0
    between: float = 0.0
    within: float = 0.0
    locates: bool = False
    is_slope: bool = False
    pinned: float | None = None
    is_shared: bool = False

    def qualified(self, prefix: str) -> str:
        """Its name among a whole test's parameters, in which its model has this `prefix`."""
        return self.name if self.is_shared else prefix + self.name


class Shape(NamedTuple):
    """How many of each thing an item has."""

    categories: int
    distractors: int
    elements: int = 0

    def width(self, parameter: Parameter) -> int:
        widths = {"distractor": self.distractors, "contrast": self.distractors - 1, "element": self.elements}
        return widths.get(parameter.per, 1)


class Figures(NamedTuple):
    """What users see: of items, and items by distractors, by elements, or by all but the last category."""

    items: Values
    distractors: Values = MappingProxyType({})
    elements: Values = MappingProxyType({})
    categories: Values = MappingProxyType({})


class ItemModel(ABC):
    """The chance of each category of response, given a standard normal ability. Category 0 is the best.

    Attributes:
        guesses: Whether someone who does not know can still choose the key.
        outcome: What the categories record. Only models with the same outcome have comparable likelihoods.
        no_credit: The categories that earn nothing, which is what a blank scored wrong stands for.
    """

    name: str
    parameters: tuple[Parameter, ...]
    guesses = False
    outcome: Literal["right/wrong", "option", "subset", "score"] = "option"
    no_credit = slice(1, None)

    @abstractmethod
    def start(self, shares: Floats) -> Values:
        """Start values from the shares of the key and of each distractor. Others start as `typical`."""

    @abstractmethod
    def curves(self, values: Values, theta: Floats) -> Curves:
        """Probabilities, and derivatives in the order of `parameters`."""

    @abstractmethod
    def rescaled(self, values: Values, shift: float, stretch: float) -> Values:
        """The parameters that change when `shift + stretch * theta` is put for ability."""

    @abstractmethod
    def describe(self, values: Values) -> Figures:
        pass

    def knowing(self, values: Values, theta: Floats) -> Curves:
        """The chance of knowing the answer, as one category. Without `guesses` it is that of category 0."""
        curves = self.curves(values, theta)
        return Curves(curves.prob[:, :1], curves.dlog[:, :, :1])

    def chances(self, values: Values, theta: Floats) -> Floats:
        """The probabilities alone: items by categories by nodes."""
        return self.curves(values, theta).prob

    def option_chances(self, values: Values, theta: Floats) -> Floats:
        """The chances of the key and of each distractor, where those are not the categories."""
        return self.chances(values, theta)

    @property
    def choice_model(self) -> str:
        """The name of the model for the option chosen: this one, unless its categories record more."""
        return self.name

    def elimination_chances(self, values: Values, theta: Floats) -> Floats | None:
        """Items by distractors by nodes: the chance of ruling it out. None if the model has no such step."""
        return None

    def subset_information(self, values: Values, theta: Floats) -> Floats | None:
        """Items by nodes: the information in the set of distractors ruled out. None without such a step."""
        return None

    def option_codes(self, item: Item) -> Ints:
        """For each option: 0 for a key, and otherwise the number of the distractor that it counts as."""
        option_codes = np.zeros(len(item.options), int)
        option_codes[list(item.distractors)] = (
            1 if self.outcome == "right/wrong" else 1 + np.arange(len(item.distractors))
        )
        return option_codes

    def shape(self, item: Item) -> Shape:
        distractors = 1 if self.outcome == "right/wrong" else len(item.distractors)
        return Shape(distractors + 1, distractors)

    def constants(self, item: Item) -> Values:
        """Anything else about an item that its curves depend on."""
        return {}

    def recoded(
        self, data: Responses, items: Ints, matrix: CellMatrix, categories: Ints
    ) -> tuple[CellMatrix, Ints]:
        """Recode these `items`, if the outcome is not the option. See `MeasurementModel.observe`."""
        return matrix, categories


def logistic(logit: Floats) -> tuple[Floats, Floats]:
    """A chance and its complement, each accurate where the other is near 1."""
    odds = np.exp(np.clip(logit, -200.0, 200.0))
    complement = 1 / (1 + odds)
    return odds * complement, complement


def logit(chance: Floats) -> Floats:
    return np.log(chance / (1 - chance))


@cache
def helmert(size: int) -> Floats:
    """Orthonormal contrasts: `size - 1` independent departures of `size` values from their mean."""
    contrasts = (np.tri(size, k=-1) - np.diag(np.arange(size)))[1:]
    return np.asarray(contrasts / np.linalg.norm(contrasts, axis=1, keepdims=True))
