"""Standard errors of statistics that are functions of weighted counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedelsky.arrays import Floats, Ints, Numbers
from nedelsky.data import Responses
from nedelsky.fitting.groups import named_clusters, person_weights


@dataclass(frozen=True, eq=False)
class Sample:
    """People in groups, drawn one at a time or in clusters.

    Attributes:
        weights, groups: One for each person.
        units: The independent draw that brought each person in. None spans two groups.
        shifts: Persons by replicates, if there are replicate weights: see `replicate_shifts`.
    """

    weights: Floats
    groups: Ints
    units: Ints
    shifts: Floats | None = None

    @classmethod
    def of(cls, data: Responses, groups: Ints | None = None) -> Sample:
        groups = np.zeros(data.n_persons, int) if groups is None else groups
        units = np.arange(data.n_persons)
        if (clusters := named_clusters(data)) is not None:
            units = np.unique(clusters * (groups.max() + 1) + groups, return_inverse=True)[1]
        shifts = None if data.replicates is None else replicate_shifts(data)
        return cls(person_weights(data), groups, units, shifts)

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
        if self.shifts is not None:
            n_groups = len(self._correction)
            moves = [np.bincount(groups, draws * shift[persons], n_groups) for shift in self.shifts.T]
            # A group that is one cluster moves as a whole, which would pass for no error at all.
            return np.where(np.isnan(self._correction), np.nan, np.linalg.norm(moves, axis=0))
        if len(self._group_of_unit) < len(self.units):
            draws = np.bincount(self.units[persons], draws, len(self._group_of_unit)).astype(float)
            groups = self._group_of_unit
        variances: Floats = self._correction * np.bincount(groups, draws**2, len(self._correction))
        return np.sqrt(variances)


def counted_sheets(data: Responses) -> Responses:
    """The sheets without absentees and people of no weight, unless that would leave nobody."""
    counts = data.present & (person_weights(data) > 0)
    return data if counts.all() or not counts.any() else data.take(counts)


def replicate_shifts(data: Responses) -> Floats:
    """Persons by replicates: the relative change of each weight, times the root of the scheme's multiplier.

    The scheme need not be named. Each is built to give independent people their own variance, so its
    multiplier is the one under which a person's squared changes add up to 1.
    """
    assert data.replicates is not None
    weights = person_weights(data)
    scaled = data.replicates * ratio(weights.sum(), data.replicates.sum(0))
    shifts = np.asfortranarray(np.nan_to_num(ratio(scaled, weights[:, None]) - 1))
    squares = np.square(shifts).sum(1)
    # Weighting by the squares themselves passes over people whom no replicate moves.
    return np.asarray(shifts * np.sqrt(np.nan_to_num(ratio(weights @ squares, weights @ squares**2))))


def ratio(top: Numbers, bottom: Numbers) -> Floats:
    """NaN where there is nothing to divide by."""
    return np.asarray(top / np.where(bottom == 0, np.nan, bottom))


def log_ratio(top: Numbers, bottom: Numbers) -> Floats:
    """NaN where it is undefined or infinite."""
    return np.log(ratio(np.where(top > 0, top, np.nan), bottom))
