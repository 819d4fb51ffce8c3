"""The sampling variance of a sum of people's influences, under the design."""

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.information import BATCH
from nedelsky.engine.sandwich import Totals, sum_squares
from nedelsky.fitting.survey import Survey
from nedelsky.inference.regression.conditioning import Conditioning
from nedelsky.inference.regression.predictors import means_by

HIGHEST_LEVERAGE = 0.9


def leverages(model: Conditioning, units: Ints, weights: Floats) -> Floats:
    """Dividing a unit's gradient by `sqrt(1 - leverage)` restores the share that was absorbed.

    See Bell and McCaffrey (2002). A unit that is absorbed whole has nothing to restore, and gets 0.
    """
    shares = absorbed_shares(model, units, weights)
    return np.where(shares > 1 - 1e-6, 0.0, shares.clip(0, HIGHEST_LEVERAGE))


def absorbed_shares(model: Conditioning, units: Ints, weights: Floats) -> Floats:
    """For each unit, the share of its mean that the regression absorbs, through its groups and covariates."""
    groups, values, sizes = model.groups, model.predictors.values, np.bincount(units, weights)
    cells = np.unique(units * len(model.means) + groups, return_inverse=True)[1]
    shares = np.bincount(cells, weights)[cells] / np.bincount(groups, weights)[groups]
    within = values - means_by(groups, values, weights)[groups]
    means = means_by(units, within, weights)
    inverse = np.linalg.pinv(within.T * weights @ within, 1e-9, hermitian=True)
    found = means_by(units, shares[:, None], weights)[:, 0] + sizes * (means @ inverse * means).sum(1)
    return np.asarray(found)


def design_variance(survey: Survey, units: Ints, weights: Floats, totals: Totals) -> Floats:
    """The variance of each column's sum: over the survey's replicates if it has any, or else over `units`."""
    if not survey.replicates:
        return sum_squares(units, weights, totals, lambda rows: np.square(rows).sum(0))
    batches = np.array_split(np.arange(len(units)), -(-len(units) // BATCH))
    rows = np.vstack([totals(batch, np.arange(len(batch)), np.ones(len(batch))) for batch in batches])
    others = (each @ rows for each in survey.replicates)
    return np.asarray(np.square(survey.replicates.departures(survey.weights @ rows, others)).sum(0))
