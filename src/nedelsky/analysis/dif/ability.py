"""Strata for people whose scores are not comparable, because they reached different items."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nedelsky import progress
from nedelsky.analysis.dif.reached import NOT_GIVEN
from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.classical.figures import banded
from nedelsky.classical.weights import is_pretest
from nedelsky.data import Responses
from nedelsky.data.administrations import members
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.fitting.adaptive import is_adaptive
from nedelsky.fitting.fit import fit as fit_model
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.groups import group_numbers
from nedelsky.fitting.result import model_of

# Bands of ability reach this many SDs from the mean, and narrow within these limits as answers grow.
RANGE, WIDTHS = 3.5, (0.1, 0.5)
# Those of a group who stopped early have up to this many priors, each for at least `FEWEST` people.
STOPPING_BANDS, FEWEST = 4, 30
# The steps of EM that find those priors.
STEPS = 30


@dataclass(frozen=True, eq=False)
class SameAbility:
    """Bands of the ability that a person's other answers predict, under the 2PL and the GPCM.

    The prior is that of the people in their group who stopped about as early. A short sheet would otherwise
    be drawn towards the mean of abler or weaker people, and that would look like a difference on its items.

    Attributes:
        counted: For each cell of `data.matrix`, whether it went into the posterior.
        means, variances: Of each person's posterior, in SDs from the mean of everyone.
        slopes: The items' slopes on that scale.
        width: The width of a band.
    """

    data: Responses
    counted: Bools
    means: Floats
    variances: Floats
    slopes: Floats
    width: float

    @classmethod
    def fitted(cls, data: Responses, groups: Ints, unreached: Ints, left_out: Bools) -> SameAbility:
        """`left_out` is groups by items: those that say nothing of that group's ability."""
        counted = ~(left_out | is_pretest(data.items))[groups[:, None], data.matrix.items]
        sheets = data.with_answers(np.where(counted, data.answers, np.int8(NOT_GIVEN)))
        sheets = replace(sheets, items=tuple(replace(item, model=None) for item in data.items))
        with progress.listening(lambda _stage, _share: None):
            # An adaptive test makes all items look equally hard, and priors would draw them together.
            fit = fit_model(sheets, "2pl", "wrong", priors=not is_adaptive(data), se=False, topics=False)
        model = model_of(fit)
        powers = np.column_stack([model.abilities, model.abilities**2])
        moments = model.posteriors(sheets, lambda run: run.probabilities @ powers, by_group=True)
        means, squares = np.vstack(list(moments)).T
        prior_means, prior_sds = np.array(model.group_priors)[:, group_numbers(sheets, model.group_names)]
        means, variances = _with_estimated_priors(
            _by_stopping(groups, unreached),
            means,
            (squares - means**2).clip(1e-6),
            prior_means,
            prior_sds**2,
        )
        answers = max(float(np.median(data.counts()[:, :MAX_OPTIONS].sum(1))), 1.0)
        width = float(np.clip(2 / np.cbrt(answers), *WIDTHS))
        slopes = _slopes(model)
        sd = np.sqrt(means.var() + variances.mean())
        return cls(data, counted, (means - means.mean()) / sd, variances / sd**2, slopes * sd, width)

    @property
    def size(self) -> int:
        return int(2 * RANGE / self.width)

    def of(self, persons: Ints) -> Ints:
        matrix = self.data.matrix.take(persons)
        # For a normal posterior, this is the ability at which the item's odds are those given the others.
        credit = self.data.credit.take(matrix.places())
        evidence = (credit - 0.5) * self.slopes[matrix.items] * self.counted[persons]
        ability = self.means[persons, None] - evidence * self.variances[persons, None]
        return np.asarray(((ability + RANGE) / self.width).astype(int).clip(0, self.size - 1))


def _slopes(model: FittedModel) -> Floats:
    """How much the log-odds of full credit against none rise with each unit of ability."""
    chances, lowest = (
        model.probabilities(np.array([0.0, 1.0])),
        (np.arange(len(model.test)), model.categories.max(1)),
    )
    rise = np.diff(np.log(chances[:, 0] / chances[lowest]))[:, 0]
    return np.asarray(rise / (model.credit[:, 0] - model.credit[lowest]))


def _by_stopping(groups: Ints, unreached: Ints) -> Ints:
    """A number for each group's finishers, and for each band of its others."""
    labels = groups * (STOPPING_BANDS + 1)
    for persons in members(pl.Series(groups)).values():
        stopped = persons[unreached[persons] > 0]
        if n_bands := min(len(stopped) // FEWEST, STOPPING_BANDS):
            labels[stopped] += 1 + banded(unreached[stopped].astype(float), n_bands)
    return np.unique(labels, return_inverse=True)[1]


def _with_estimated_priors(
    sets: Ints, means: Floats, variances: Floats, prior_means: Floats, prior_variances: Floats
) -> tuple[Floats, Floats]:
    """The posteriors' means and variances, once each of the `sets` of people has its own estimated prior.

    Each likelihood is taken as the normal curve that the given posterior and prior imply. The given prior
    counts as one more person, which keeps a small set's variance from collapsing.
    """
    precisions = (1 / variances - 1 / prior_variances).clip(0)
    weighted_means, sizes = means / variances - prior_means / prior_variances, np.bincount(sets)[sets]
    for _ in range(STEPS):
        centres = np.bincount(sets, means)[sets] / sizes
        scatter = np.bincount(sets, (means - centres) ** 2 + variances)[sets]
        set_variances = (scatter + prior_variances) / (sizes + 1)
        variances = 1 / (precisions + 1 / set_variances)
        means = variances * (weighted_means + centres / set_variances)
    return means, variances
