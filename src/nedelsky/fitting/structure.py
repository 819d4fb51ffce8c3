"""An item model, a blank rule and a population, joined into what the engine needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedelsky import population
from nedelsky.arrays import Floats, Ints
from nedelsky.data import Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.engine.arrow import Pattern
from nedelsky.engine.factors import Factor
from nedelsky.engine.grid import Axis, Grid
from nedelsky.engine.lanes import WIDTH
from nedelsky.engine.layout import Layout, Parameters
from nedelsky.engine.likelihood import Table
from nedelsky.engine.priors import Prior
from nedelsky.engine.sheets import Sheets
from nedelsky.errors import choose
from nedelsky.missing import RULES
from nedelsky.missing.ignore import Ignore
from nedelsky.models import MODELS, shrinkage
from nedelsky.models.bank import Bank


@dataclass(frozen=True, eq=False)
class Structure:
    """`parameters` gives the shapes, and the values from which to start."""

    rule: Ignore
    parameters: Parameters

    @classmethod
    def starting(cls, data: Responses, counts: Ints, model: str, missing: str, n_groups: int) -> "Structure":
        """At start values that suit the data, whose `counts()` are given."""
        bank = Bank(MODELS[choose("model", model, MODELS)], data.items)
        rule = RULES[choose("blank rule", missing, RULES)](bank)
        return cls(rule, bank.start(counts[:, :MAX_OPTIONS]) | population.start(n_groups))

    @cached_property
    def layout(self) -> Layout:
        owned = [parameter.name for parameter in self.rule.bank.owned]
        fixed = population.reference(len(self.parameters["group_mean"])) | shrinkage.fixed(self.rule.bank)
        return Layout(self.parameters, owned, fixed)

    @cached_property
    def pattern(self) -> Pattern:
        return Pattern(self.layout)

    @cached_property
    def factors(self) -> list[Factor]:
        return [*self.rule.factors(self.layout), population.Normal.of(self.layout)]

    @property
    def n_parameters(self) -> int:
        """The free parameters of the likelihood, and so not those of the priors alone."""
        used = np.zeros(self.layout.size, bool)
        for factor in self.factors:
            used[factor.index] = True
        return int((used & self.layout.free).sum())

    def is_whole(self) -> bool:
        """Whether there is a parameter for every place in the factors, and a table row for every cell."""
        rows = [part.prob[..., 0].size for part in self.table(Grid(Axis(-1.0, 1.0, WIDTH))).parts[:-1]]
        return sum(rows) == self.rule.n_rows and all(factor.index.min() >= 0 for factor in self.factors)

    def priors(self) -> list[Prior]:
        return [*shrinkage.priors(self.rule.bank, self.layout), *population.priors(self.layout)]

    def reframed(self, x: Floats, shift: float, stretch: float) -> Floats:
        named = self.layout.named(x)
        changed = self.rule.bank.reframed(named, shift, stretch) | population.reframed(named, shift, stretch)
        return np.where(self.layout.free, self.layout.vector(named | changed), x)

    def table(self, grid: Grid, x: Floats | None = None) -> Table:
        return Table(self.factors, self.layout.vector(self.parameters) if x is None else x, grid)

    def sheets(self, data: Responses, groups: Ints | None, weights: Floats | None = None) -> Sheets:
        """Without `groups` there is no population row: every node has the same weight."""

        def rows(persons: slice) -> Ints:
            rows = self.rule.rows(data.cells[persons])
            if groups is None:
                return rows
            return np.vstack([rows.T, (1 + self.rule.n_rows + groups[persons]).astype(rows.dtype)]).T

        return Sheets(rows, np.ones(data.n_persons) if weights is None else weights)
