"""The statistics of plausible values at each level of a column, with their errors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedelsky.analysis.populations.pooling import Pooled, pool
from nedelsky.analysis.populations.statistics import Statistics
from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.fitting.survey import Survey
from nedelsky.inference.sampling import ratio


@dataclass(frozen=True, eq=False)
class Moments:
    """Results have a row for each of the `statistics`, and a column for each level.

    Attributes:
        levels, counted: Each person's level, and whether they count at all.
        reference: If given, the level whose figures are subtracted from every level's.
    """

    survey: Survey
    levels: Ints
    counted: Bools
    reference: int | None
    statistics: Statistics

    def pooled(self, values: Floats) -> Pooled:
        """From persons by draws."""
        pooled = pool(*(np.array(each) for each in zip(*map(self.of, values.T), strict=True)))
        # Satterthwaite's sum of the two parts (Johnson and Rust, 1992). Barnard and Rubin's form would take
        # the errors of measurement to be as few as the clusters.
        freedom = 1 / (1 / pooled.df + (1 - pooled.missing_share) ** 2 / self.freedom)
        return pooled._replace(df=np.minimum(freedom, self.freedom))

    def of(self, values: Floats) -> tuple[Floats, Floats]:
        """The figures of one plausible value, and their sampling variances."""
        found = [self.statistics.linearised(values[who], self.survey.weights[who]) for who in self._members]
        own = np.column_stack([figures for figures, _ in found])
        figures = self._contrasted(own)
        if replicates := self.survey.replicates:
            moves = [shares @ each for shares, (_, each) in zip(self._replicated, found, strict=True)]
            others = own + (moved := np.stack(moves, axis=-1))
            # With this, only the percentiles are taken to first order.
            others[:, 1] = np.sqrt((own[1] ** 2 + 2 * own[1] * moved[:, 1] - moved[:, 0] ** 2).clip(0))
            return figures, np.square(replicates.departures(figures, self._contrasted(others))).sum(0)
        influences = np.zeros((len(values), len(own)))
        influences[np.concatenate(self._members)] = np.vstack([each for _, each in found])
        return figures, np.array([self._variances(influence) for influence in influences.T])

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

    def _contrasted(self, figures: Floats) -> Floats:
        return figures if self.reference is None else figures - figures[..., self.reference, None]

    @cached_property
    def _members(self) -> list[Ints]:
        everyone = np.split(np.argsort(self.levels, kind="stable"), np.bincount(self.levels).cumsum()[:-1])
        return [who[self.counted[who]] for who in everyone]

    @cached_property
    def _replicated(self) -> list[Floats]:
        """For each level, replicates by its `_members`: their shares of its weight. NaN if none can tell."""
        weights, is_lone = np.array(list(self.survey.replicates or ())), self.survey.lone[self.survey.groups]
        return [
            ratio(weights[:, who], weights[:, who].sum(1, keepdims=True) * ~is_lone[who].all())
            for who in self._members
        ]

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
