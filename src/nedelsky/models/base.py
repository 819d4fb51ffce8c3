"""The contract between an item model and the rest."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Item
from nedelsky.engine.factors import Curves

Values: TypeAlias = Mapping[str, Floats]
"""Parameters of items with equally many categories: items by distractors, or items by 1."""


SCALE = "log_sigma"
"""A model with a test-wide parameter of this name reports ability with that SD, rather than SD 1."""


@dataclass(frozen=True)
class Parameter:
    """A kind of parameter, on the unbounded scale on which it is estimated.

    Attributes:
        per: Whether the test, each item or each distractor has one.
        typical: Its usual value.
        between: Its usual SD between items (for a distractor's parameter, that of the item's mean).
        within: Its usual SD among one item's distractors.
        pinned: Whether the prior's mean stays at `typical`, rather than being estimated.
    """

    name: str
    per: Literal["test", "item", "distractor"]
    typical: float
    between: float = 0.0
    within: float = 0.0
    pinned: bool = False


class ItemModel(ABC):
    """The chance of each category of response, given a standard normal ability. Category 0 is the key."""

    name: ClassVar[str]
    parameters: tuple[Parameter, ...]
    guesses: ClassVar[bool] = False
    """Whether someone who does not know can still choose the key."""

    def categories(self, item: Item) -> Ints:
        """The category of each option."""
        categories = np.zeros(len(item.options), int)
        categories[list(item.distractors)] = 1 + np.arange(len(item.distractors))
        return categories

    @abstractmethod
    def start(self, shares: Floats) -> Values:
        """Start values from each category's share (items by categories). Others start as `typical`."""

    @abstractmethod
    def curves(self, values: Values, theta: Floats) -> Curves:
        """Probabilities, and derivatives in the order of `parameters`."""

    def chances(self, values: Values, theta: Floats) -> Floats:
        """The probabilities alone: items by categories by nodes."""
        return self.curves(values, theta).prob

    def knowing(self, values: Values, theta: Floats) -> Curves:
        """The chance of knowing the answer, as one category. Without `guesses` it is that of the key."""
        curves = self.curves(values, theta)
        return Curves(curves.prob[:, :1], curves.dlog[:, :, :1])

    @abstractmethod
    def reframed(self, values: Values, shift: float, stretch: float) -> Values:
        """The parameters that change when `shift + stretch * theta` is put for ability."""

    @abstractmethod
    def describe(self, values: Values) -> tuple[Values, Values]:
        """The figures that users see: those of each item, and those of each distractor."""


def logistic(logit: Floats) -> tuple[Floats, Floats]:
    """A chance and its complement, each accurate where the other is near 1."""
    odds = np.exp(np.clip(logit, -200.0, 200.0))
    complement = 1 / (1 + odds)
    return odds * complement, complement


def logit(chance: Floats) -> Floats:
    return np.log(chance / (1 - chance))
