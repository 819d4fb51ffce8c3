"""How each item goes with the total points: Cronbach's alpha, and the upper-lower index."""

from dataclasses import dataclass

import numpy as np

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.classical.points import MarkScheme
from nedelsky.classical.tally import tally
from nedelsky.data import Cell, Responses

# Kelley's share of the people in each of the upper and lower groups.
TAIL = 0.27
# A variance below this is rounding error.
NO_VARIANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Parts:
    """The items' points as parts of the total, when everyone had the same items.

    Attributes:
        is_part: Whether each item can add to the total.
        variances, covariances: Those of each item's points, and of those with the total.
    """

    is_part: Bools
    variances: Floats
    covariances: Floats

    @classmethod
    def of(cls, data: Responses, counts: Ints, scheme: MarkScheme) -> Parts:
        """From the sheets and their `counts`."""
        worth, totals = scheme.worth_of_cells(data), scheme.totals(data)[0]
        centred = (totals - totals.mean()) / data.n_persons
        means = (counts * worth).sum(1, keepdims=True) / data.n_persons
        variances = (counts * (worth - means) ** 2).sum(1) / data.n_persons
        covariances = (_weighted_counts(data, centred) * worth).sum(1)
        for at, corrections in data.credit_corrections().items():
            exact = worth[at, data.matrix.column(at)] + worth[at].max() * corrections
            variances[at], covariances[at] = exact.var(), exact @ centred
        is_part = worth.any(1) & (counts[:, Cell.NOT_ADMINISTERED] < data.n_persons)
        return cls(is_part, variances, covariances)

    @property
    def n_parts(self) -> int:
        return int(self.is_part.sum())

    def alpha(self, n_parts: float) -> float | None:
        """Cronbach's alpha for this many items. None if the totals do not vary."""
        alpha = float(_alpha(n_parts, float(self.variances.sum()), float(self.covariances.sum())))
        return None if np.isnan(alpha) else alpha

    @property
    def alpha_without(self) -> Floats:
        """For each item, the alpha of the others. NaN for one that is no part of the total."""
        of_rest = self.covariances.sum() - 2 * self.covariances + self.variances
        alphas = _alpha(self.n_parts - 1, self.variances.sum() - self.variances, of_rest)
        return np.where(self.is_part, alphas, np.nan)


def upper_lower(data: Responses, scores: Floats) -> Floats:
    """Each item's mean credit in the top 27% by `scores`, less that in the bottom 27%.

    Those who tie at a cut share its remaining places equally, so the order of the rows does not matter. It is
    NaN if the scores do not vary, or if nobody in one of the groups was given the item.
    """
    _, level, counts = np.unique(scores, return_inverse=True, return_counts=True)
    if len(counts) < 2:
        return np.full(data.n_items, np.nan)
    size, up_to = np.floor(TAIL * len(scores) + 0.5), counts.cumsum()
    upper, lower = (
        _mean_credit(data, ((size - ahead) / counts).clip(0, 1)[level])
        for ahead in (len(scores) - up_to, up_to - counts)
    )
    return upper - lower


def _mean_credit(data: Responses, weights: Floats) -> Floats:
    counts = _weighted_counts(data, weights)
    earned, given = (counts * data.credit).sum(1), counts.sum(1)
    for at, corrections in data.credit_corrections().items():
        earned[at] += corrections @ weights
    return np.asarray(earned / np.where(given > 0, given, np.nan))


def _weighted_counts(data: Responses, weights: Floats) -> Floats:
    return tally(data, np.zeros(data.n_persons, int), 1, weights)[:, 0]


def _alpha(n_parts: float, of_parts: float | Floats, of_total: float | Floats) -> Floats:
    factor = n_parts / (n_parts - 1) if n_parts > 1 else np.nan
    return np.asarray(factor * (1 - of_parts / np.where(of_total > NO_VARIANCE, of_total, np.nan)))
