"""Sheets in this process, as `fit` sees them. `Distributed` is the same for sheets on other machines."""

from collections.abc import Callable
from dataclasses import dataclass

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Responses
from nedelsky.engine.patterns import Patterns
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.fitting.survey import Survey
from nedelsky.missing.base import BlankCounts, Rule
from nedelsky.models.measurement import MeasurementModel


@dataclass(frozen=True)
class Local:
    """`outline` has the items, and a sheet of every kind that needs table rows of its own. Here, all."""

    outline: Responses

    def survey(self, se: bool | str, replication: str | None) -> Survey:
        return Survey.of(self.outline, se, replication)

    def counts(self) -> Ints:
        return self.outline.counts()

    def total[Array: (Floats, Ints)](self, count: Callable[[Responses], Array]) -> Array:
        """The sum of `count` over sets of sheets that make up everyone."""
        return count(self.outline)

    def blank_counts(self, rule: Rule, measurement: MeasurementModel, counts: Ints) -> BlankCounts:
        return rule.blank_counts(measurement, self.outline, counts)

    def patterns(self, marginal: MarginalModel, survey: Survey) -> Patterns:
        return marginal.patterns(survey.groups, survey.weights)
