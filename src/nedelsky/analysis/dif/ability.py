"""Strata for people whose scores are not comparable, because they reached different items."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nedelsky import population, progress
from nedelsky.analysis.dif.reached import NOT_GIVEN
from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.classical.figures import banded
from nedelsky.data import Responses
from nedelsky.data.administrations import members
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.fitting.adaptive import is_adaptive
from nedelsky.fitting.fit import fit as fit_model
from nedelsky.fitting.groups import group_numbers

# Bands of ability reach this many SDs from the mean, and narrow within these limits as answers grow.
RANGE, WIDTHS = 3.5, (0.1, 0.5)
# Those of a group who stopped early have up to this many priors, each for at least `FEWEST` people.
STOPPING_BANDS, FEWEST = 4, 30
# The steps of EM that find those priors.
STEPS = 30


@dataclass(frozen=True, eq=False)
class SameAbility:
    """Bands of the ability that a person's other answers predict, under the 2PL.

    The prior is that of the people in their group who stopped about as early. A short sheet would otherwise
    be drawn towards the mean of abler or weaker people, and that would look like a difference on its items.

    Attributes:
        counted: Persons by slots: whether the cell went into the posterior.
        means, variances: Of each person's posterior, in SDs from the mean of everyone.
    """

    data: Responses
    counted: Bools
    means: Floats
    variances: Floats
    slopes: Floats
    width: float

    @classmethod
    def fitted(cls, data: Responses, groups: Ints, unreached: Ints, left_out: Bools) -> "SameAbility":
        """`left_out` is groups by items: those that say nothing of that group's ability."""
        counted = ~left_out[groups[:, None], data.matrix.items]
        sheets = replace(data, answers=np.where(counted, data.answers, np.int8(NOT_GIVEN)))
        with progress.listening(lambda _stage, _share: None):
            # An adaptive test makes all items look equally hard, and priors would draw them together.
            fit = fit_model(sheets, "2pl", "wrong", priors=not is_adaptive(data), se=False)
        marginal, theta = fit.marginal(sheets), fit.grid.theta.nodes
        numbers = group_numbers(sheets, fit.group_names)
        chunks = marginal.patterns(numbers).each_chunk(
            marginal.table(fit.grid).prob,
            lambda _, __, posteriors: posteriors @ np.column_stack([theta, theta**2]),
        )
        means, squares = np.vstack(list(chunks)).T
        prior_means = fit.parameters[population.MEAN][numbers, 0]
        prior_variances = np.exp(2 * fit.parameters[population.LOG_SD][numbers, 0])
        means, variances = _within(
            _by_stopping(groups, unreached),
            means,
            (squares - means**2).clip(1e-6),
            prior_means,
            prior_variances,
        )
        answers = max(float(np.median(data.counts()[:, :MAX_OPTIONS].sum(1))), 1.0)
        width = float(np.clip(2 / np.cbrt(answers), *WIDTHS))
        slopes = np.nan_to_num(fit.parameters["slope"])
        sd = np.sqrt(means.var() + variances.mean())
        return cls(data, counted, (means - means.mean()) / sd, variances / sd**2, slopes * sd, width)

    @property
    def size(self) -> int:
        return int(2 * RANGE / self.width)

    def of(self, persons: Ints) -> Ints:
        slots = self.data.matrix.take(persons)
        # For a normal posterior, this is the ability at which the item's odds are those given the others.
        own = (self.data.keyed(slots) - 0.5) * self.slopes[slots.items] * self.counted[persons]
        ability = self.means[persons, None] - own * self.variances[persons, None]
        return np.asarray(((ability + RANGE) / self.width).astype(int).clip(0, self.size - 1))


def _by_stopping(groups: Ints, unreached: Ints) -> Ints:
    """A number for each group's finishers, and for each band of its others."""
    labels = groups * (STOPPING_BANDS + 1)
    for persons in members(pl.Series(groups)).values():
        stopped = persons[unreached[persons] > 0]
        if n_bands := min(len(stopped) // FEWEST, STOPPING_BANDS):
            labels[stopped] += 1 + banded(unreached[stopped].astype(float), n_bands)
    return np.unique(labels, return_inverse=True)[1]


def _within(
    sets: Ints, means: Floats, variances: Floats, prior_means: Floats, prior_variances: Floats
) -> tuple[Floats, Floats]:
    """The posteriors' means and variances, once each of the `sets` of people has a prior of its own.

    Each likelihood is taken as the normal curve that the given posterior and prior imply. The given prior
    counts as one more person, which keeps a small set's variance from collapsing.
    """
    precisions = (1 / variances - 1 / prior_variances).clip(0)
    pulls, sizes = means / variances - prior_means / prior_variances, np.bincount(sets)[sets]
    for _ in range(STEPS):
        centres = np.bincount(sets, means)[sets] / sizes
        scatter = np.bincount(sets, (means - centres) ** 2 + variances)[sets]
        set_variances = (scatter + prior_variances) / (sizes + 1)
        variances = 1 / (precisions + 1 / set_variances)
        means = variances * (pulls + centres / set_variances)
    return means, variances
