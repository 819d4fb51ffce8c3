"""What scoring needs of a fitted model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedelsky import population
from nedelsky.arrays import Floats
from nedelsky.data import Codes, Item
from nedelsky.engine.grid import Grid
from nedelsky.engine.layout import Parameters
from nedelsky.fitting.structure import Structure
from nedelsky.missing import RULES
from nedelsky.models import MODELS
from nedelsky.models.bank import Bank
from nedelsky.models.base import SCALE


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """A test and its estimates.

    Attributes:
        model, missing: The names of the item model and of the blank rule.
        test: The items, with their options and keys.
        codes: The codes that the fitted data declared.
        parameters: The estimates, on the unbounded scales on which they were found.
        group_names: The groups in order; empty if there were none.
        group_shares: The weighted share of people in each group.
        grid: The nodes.
    """

    model: str
    missing: str
    test: tuple[Item, ...]
    codes: Codes
    parameters: Parameters
    group_names: tuple[str, ...]
    group_shares: Floats
    grid: Grid

    @cached_property
    def bank(self) -> Bank:
        return Bank(MODELS[self.model], self.test)

    @property
    def scale(self) -> float:
        """Reported ability, for each unit of the grid."""
        return float(np.exp(self.parameters.get(SCALE, 0.0)))

    @cached_property
    def structure(self) -> Structure:
        """The fitted model. After the named groups comes one more, which pools them all."""
        pooled = population.pooled(self.parameters, self.group_shares)
        named = len(self.group_names)
        groups = {name: np.concatenate([self.parameters[name][:named], pooled[name]]) for name in pooled}
        return Structure(RULES[self.missing](self.bank), self.parameters | groups)
