"""A fitted model, as the analyses see it: posteriors, category probabilities and item information."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nedelsky import population
from nedelsky.arrays import Floats, Ints
from nedelsky.data import Codes, Item, Responses
from nedelsky.data.items import Section
from nedelsky.engine.grid import Grid
from nedelsky.engine.layout import Parameters
from nedelsky.engine.products import sums_by_row
from nedelsky.fitting.groups import group_numbers
from nedelsky.fitting.item_error import ItemError
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.fitting.passes import Passes
from nedelsky.missing import RULES
from nedelsky.missing.sections import HAZARD, carried_over
from nedelsky.models import MODELS
from nedelsky.models.base import SCALE
from nedelsky.models.family import fisher_sums
from nedelsky.models.measurement import MeasurementModel


class Posteriors(NamedTuple):
    """Those of a run of people.

    Attributes:
        persons: Their rows in the sheets.
        logliks: The marginal log-likelihood of each sheet.
        probabilities: Persons by `FittedModel.abilities`.
    """

    persons: slice
    logliks: Floats
    probabilities: Floats

    def means(self, values: Floats) -> Floats:
        """Each person's mean of a function of ability, which has these `values` at the nodes."""
        return np.asarray(sums_by_row(self.probabilities, values[None])[0])


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel:
    """A test and its estimates. Abilities are on the reported scale, unless a method says otherwise.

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
        scored_model: The name of the model for items with several marks, or None for the default.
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
    scored_model: str | None = field(default=None, kw_only=True)

    @cached_property
    def measurement(self) -> MeasurementModel:
        return MeasurementModel(MODELS[self.model], self.test, self.scored_model)

    @property
    def scale(self) -> float:
        """Reported ability, for each unit of the grid."""
        return float(np.exp(self.parameters.get(SCALE, 0.0)))

    def marginal(self, data: Responses, *, marking: bool = False) -> MarginalModel:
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
        return MarginalModel(self.measurement, rule, data, parameters)

    def pooled(self, data: Responses) -> Ints:
        """Puts everyone in the pooled group."""
        return np.full(data.n_persons, len(self.group_names))

    def knowing(self, theta: Floats) -> Floats:
        """The chance of knowing each item's answer, at abilities on the grid's scale."""
        chances = np.empty((len(self.test), len(theta)))
        for family in self.measurement.families:
            chances[family.items] = family.states(family.gather(self.parameters), theta)[:, 0]
        return chances

    @property
    def abilities(self) -> Floats:
        """The nodes over which `posteriors` are given, on the reported scale."""
        return self.scale * self.grid.theta.nodes

    @property
    def prior(self) -> tuple[float, float]:
        """The mean and SD of ability in all the groups together, against which everyone is scored."""
        pooled = population.pooled(self.parameters, self.group_shares)
        mean, log_sd = pooled[population.MEAN][0, 0], pooled[population.LOG_SD][0, 0]
        return float(self.scale * mean), float(self.scale * np.exp(log_sd))

    @property
    def group_priors(self) -> tuple[Floats, Floats]:
        """The means and the SDs of ability in each of the `group_names`, or in everyone if there are none."""
        means, log_sds = (self.parameters[name][:, 0] for name in (population.MEAN, population.LOG_SD))
        return self.scale * means, self.scale * np.exp(log_sds)

    @property
    def categories(self) -> Ints:
        """Items by options: the category that each option counts as, and -1 past the item's last option."""
        return self.measurement.option_codes

    @property
    def credit(self) -> Floats:
        """Items by categories: the share of the item's points that each earns. The last earns the least."""
        return self.measurement.credit

    def posteriors[Result](
        self, data: Responses, use: Callable[[Posteriors], Result], *, by_group: bool = False
    ) -> Iterator[Result]:
        """Pass people's posteriors to `use`, a few at a time and on several threads, and yield its results.

        Args:
            data: Sheets with this model's items.
            use: What to compute from each run of people. The results come in the people's order.
            by_group: Whether each person's prior is their own group's, rather than the pooled `prior`.
        """
        groups = group_numbers(data, self.group_names) if by_group else self.pooled(data)
        return Passes(self.marginal(data), groups).posteriors(self.grid, lambda *run: use(Posteriors(*run)))

    def probabilities(self, theta: Floats) -> Floats:
        """Items by categories by these abilities. Category 0 is the key, and those past the last have 0."""
        return self.measurement.chances(self.parameters, theta / self.scale)

    def derivatives(self, theta: Floats) -> Floats:
        """Items by categories by these abilities: the derivative of `probabilities` in ability."""
        derivatives = np.zeros((len(self.test), self.measurement.sizes.max(), len(theta)))
        for family in self.measurement.families:
            _, first, _ = family.rates(family.gather(self.parameters), theta / self.scale)
            derivatives[family.items, : family.n_categories] = first / self.scale
        return derivatives

    def information(self, theta: Floats) -> Floats:
        """Items by these abilities: Fisher's information about ability."""
        information = np.zeros((len(self.test), len(theta)))
        for family in self.measurement.families:
            rates = family.rates(family.gather(self.parameters), theta / self.scale)
            information[family.items] = fisher_sums(*rates)[0] / self.scale**2
        return information

    def answers_only(self) -> FittedModel:
        """The same estimates, as a model of the options chosen that passes over blanks and crosses."""
        model = MODELS[self.model].choice_model
        names = self.measurement.start(np.zeros_like(self.categories))
        parameters = {name: self.parameters[name] for name in names}
        parameters |= population.ability_only(self.parameters)
        other = replace(
            self, model=model, missing="ignore", parameters=parameters, grid=Grid(self.grid.theta)
        )
        return other.measuring(self.measurement) if model == self.model else other

    def measuring(self, measurement: MeasurementModel) -> FittedModel:
        """Spare this model from building its `measurement`, where that is at hand. Returns the model."""
        vars(self)["measurement"] = measurement
        return self
