"""Standard errors of statistics that are functions of weighted counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Responses
from nedelsky.fitting.groups import person_weights


@dataclass(frozen=True, eq=False)
class Sample:
    """People in groups, drawn one at a time or in clusters.

    Attributes:
        weights, groups: One for each person.
        units: The independent draw that brought each person in. None spans two groups.
    """

    weights: Floats
    groups: Ints
    units: Ints

    @classmethod
    def of(cls, data: Responses, groups: Ints | None = None) -> "Sample":
        groups = np.zeros(data.n_persons, int) if groups is None else groups
        units = np.arange(data.n_persons)
        if "cluster" in data.persons.columns:
            clusters = data.persons["cluster"].rank("dense").to_numpy().astype(int)
            units = np.unique(clusters * (groups.max() + 1) + groups, return_inverse=True)[1]
        return cls(person_weights(data), groups, units)

    @cached_property
    def _group_of_unit(self) -> Ints:
        groups = np.zeros(self.units.max() + 1, int)
        groups[self.units] = self.groups
        return groups

    @cached_property
    def _correction(self) -> Floats:
        draws = np.bincount(self._group_of_unit, np.bincount(self.units, self.weights) > 0)
        return ratio(draws, (draws - 1).clip(0))

    def errors(self, influence: Floats, persons: Ints | slice = slice(None)) -> Floats:
        """Each group's SE of a statistic, given its derivative with respect to these people's weights."""
        draws, groups = self.weights[persons] * influence, self.groups[persons]
        if len(self._group_of_unit) < len(self.units):
            draws = np.bincount(self.units[persons], draws, len(self._group_of_unit)).astype(float)
            groups = self._group_of_unit
        variances: Floats = self._correction * np.bincount(groups, draws**2, len(self._correction))
        return np.sqrt(variances)


def ratio(top: Floats | Ints, bottom: Floats | Ints) -> Floats:
    """NaN where there is nothing to divide by."""
    return np.asarray(top / np.where(bottom == 0, np.nan, bottom))


def log_ratio(top: Floats, bottom: Floats) -> Floats:
    """NaN where it is undefined or infinite."""
    return np.log(ratio(np.where(top > 0, top, np.nan), bottom))
