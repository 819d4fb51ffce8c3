"""What scoring needs of a fitted model."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from nedelsky import population
from nedelsky.arrays import Floats, Ints
from nedelsky.data import Codes, Item, Responses
from nedelsky.data.items import Section
from nedelsky.engine.grid import Grid
from nedelsky.engine.layout import Parameters
from nedelsky.fitting.item_error import ItemError
from nedelsky.fitting.structure import Structure
from nedelsky.missing import RULES
from nedelsky.missing.sections import HAZARD, carried_over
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
        sections: The blocks of the booklets to which the hazards of abandoning belong.
        item_error: What the items' uncertainty adds to the errors of scores. None where that is negligible.
    """

    model: str
    missing: str
    test: tuple[Item, ...]
    codes: Codes
    parameters: Parameters
    group_names: tuple[str, ...]
    group_shares: Floats
    grid: Grid
    sections: tuple[Section, ...]
    item_error: ItemError | None = field(default=None, kw_only=True)

    @cached_property
    def bank(self) -> Bank:
        return Bank(MODELS[self.model], self.test)

    @property
    def scale(self) -> float:
        """Reported ability, for each unit of the grid."""
        return float(np.exp(self.parameters.get(SCALE, 0.0)))

    def structure(self, data: Responses, *, marking: bool = False) -> Structure:
        """The fitted model, applied to these sheets. After the named groups comes one more, which pools them.

        With `marking`, it has the rule that gives individuals' scores, and ability is its only trait.
        """
        pooled, named = population.pooled(self.parameters, self.group_shares), len(self.group_names)
        parameters = self.parameters | {n: np.vstack([self.parameters[n][:named], pooled[n]]) for n in pooled}
        rule = RULES[self.missing]
        if marking and rule.marking:
            rule, parameters = RULES[rule.marking], parameters | population.ability_only(parameters)
        elif HAZARD in parameters:
            parameters[HAZARD] = carried_over(parameters[HAZARD], self.sections, data)
        return Structure(self.bank, rule, data, parameters)

    def pooled(self, data: Responses) -> Ints:
        """Puts everyone in the pooled group."""
        return np.full(data.n_persons, len(self.group_names))

    def knowing(self, theta: Floats) -> Floats:
        """The chance of knowing each item's answer, at abilities on the grid's scale."""
        chances = np.empty((len(self.test), len(theta)))
        for family in self.bank.families:
            chances[family.items] = family.states(family.gather(self.parameters), theta)[:, 0]
        return chances
