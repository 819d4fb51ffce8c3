"""The means and SDs of one plausible value at each level of a column, with their sampling variances."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.fitting.survey import Survey
from nedelsky.inference.sampling import ratio


@dataclass(frozen=True, eq=False)
class Moments:
    """Results have a row for the means and one for the SDs, and a column for each level.

    Attributes:
        levels, counted: Each person's level, and whether they count at all.
        reference: If given, the level whose figures are subtracted from every level's.
    """

    survey: Survey
    levels: Ints
    counted: Bools
    reference: int | None

    def of(self, values: Floats) -> tuple[Floats, Floats]:
        """The figures, and their variances."""
        values, replicates = np.where(self.counted, values, 0.0), self.survey.replicates
        moments = self._moments(values, self.survey.weights)
        figures = self._contrasted(moments)
        if replicates:
            others = (self._contrasted(self._moments(values, weights)) for weights in replicates)
            return figures, np.square(replicates.departures(figures, others)).sum(0)
        mean, sd = moments[:, self.levels]
        influences = values - mean, ratio((values - mean) ** 2 - sd**2, 2 * sd)
        return figures, np.array([self._variances(influence) for influence in influences])

    @cached_property
    def freedom(self) -> Floats:
        """The degrees of freedom of each level's variances. Unequal clusters give fewer than equal ones."""
        _, _, level, shares = self._cells
        squares = np.bincount(level, shares**2)
        draws = ratio(np.ones(len(squares)), squares)
        if self.survey.replicates:
            draws = np.minimum(draws, self.survey.replicates.count)
        freedom = np.nan_to_num(draws - 1).clip(1)
        if self.reference is None:
            return freedom
        # Satterthwaite's, for two independent variances. Levels that share clusters have only those.
        parts = 1 / (freedom + 1)
        apart = (parts + parts[self.reference]) ** 2 / (
            parts**2 / freedom + (parts**2 / freedom)[self.reference]
        )
        return np.asarray(np.minimum(apart, max(len(np.unique(self.survey.units)) - 1, 1)))

    def _contrasted(self, moments: Floats) -> Floats:
        return moments if self.reference is None else moments - moments[:, self.reference, None]

    def _moments(self, values: Floats, weights: Floats) -> Floats:
        levels, weights = self.levels, weights * self.counted
        sizes = np.bincount(levels, weights)
        mean = ratio(np.bincount(levels, weights * values), sizes)
        variance = ratio(np.bincount(levels, weights * (values - mean[levels]) ** 2), sizes)
        return np.array([mean, np.sqrt(variance)])

    @cached_property
    def _cells(self) -> tuple[Ints, Ints, Ints, Floats]:
        """A cell is one unit's people at one level: each person's, and each one's unit, level and share."""
        n_levels, weights = self.levels.max() + 1, self.survey.weights * self.counted
        pairs, cells = np.unique(self.survey.units * n_levels + self.levels, return_inverse=True)
        unit, level = np.divmod(pairs, n_levels)
        return (
            cells,
            unit,
            level,
            ratio(np.bincount(cells, weights), np.bincount(self.levels, weights)[level]),
        )

    def _variances(self, influence: Floats) -> Floats:
        """The sandwich of the cells' totals, each divided by `sqrt(1 - share)`, as in `Survey.leveraged`."""
        (cells, unit, level, shares), weights = self._cells, self.survey.weights * self.counted
        totals = ratio(np.bincount(cells, weights * influence), np.bincount(self.levels, weights)[level])
        totals = ratio(totals, np.sqrt(np.where(shares > 1 - 1e-9, 0.0, 1 - shares)))
        variances = np.bincount(level, totals**2).astype(float)
        if self.reference is None:
            return variances
        of_reference = np.bincount(unit, np.where(level == self.reference, totals, 0.0))
        covariances = np.bincount(level, totals * of_reference[unit])
        return np.asarray((variances + variances[self.reference] - 2 * covariances).clip(0))
