"""The uncertainty of a fit whose sheets are not at hand, judged from its size and from the new sheets."""

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.engine.arrow import Arrow
from nedelsky.engine.likelihood import Evaluation
from nedelsky.fitting.result import Fit, internals, model_of, unscaled
from nedelsky.fitting.settings import Settings
from nedelsky.fitting.survey import CLUSTER, REPLICATES, SANDWICH, Survey
from nedelsky.inference.regression.estimation import Point
from nedelsky.inference.regression.predictors import means_by
from nedelsky.inference.regression.sensitivity import scale_directions

# A handful of new sheets can have almost no scatter, which says nothing of the test.
LARGEST_ERROR = 5.0


def approximate_variances(
    fit: Fit, point: Point, survey: Survey, evaluation: Evaluation, jacobian: Floats
) -> Floats:
    """What the fit adds to some figures' variances.

    Its error has two parts: that of the origin and unit of the scale, and that of the items on a given scale.

    Args:
        fit, point, survey: The first step, the fitted regression, and the design of the new sheets.
        evaluation: Of the new sheets, whose information about the items stands for the fitted ones'.
        jacobian: The figures' derivatives in the parameters of the new sheets' marginal model.
    """
    marginal, growth = point.problem.marginal, fit.n_persons / survey.weights.sum()
    # The first factor is the population, on which the figures do not depend.
    of_items = [(index, growth * block) for index, block in evaluation.information[1:]]
    blocks = Arrow(
        marginal.sparsity, [*of_items, *(p.blocks for p in marginal.priors(Settings(priors=True)))]
    )
    variances = np.array([row @ blocks.solve(row) for row in jacobian])
    if fit.anchors is not None:
        return variances
    directions = scale_directions(marginal)
    along = jacobian @ directions.T
    # The items' error along the scale is counted with the scale's.
    known = sum(
        np.einsum("abp,bpq,cbq->ac", directions[:, index], block, directions[:, index], optimize=True)
        for index, block in of_items
    )
    twice = (along @ np.linalg.pinv(known) * along).sum(1)
    return np.asarray((variances - twice).clip(0) + along**2 @ _of_scale(fit, point, survey))


def _of_scale(fit: Fit, point: Point, survey: Survey) -> Floats:
    """The variances of the origin and of the log unit, with the design effect of the fitted sample."""
    groups = unscaled(fit).groups
    size = fit.n_persons if groups is None else int(groups.filter(group=fit.reference_group)["n"][0])
    simple = _of_one_person(point, survey.weights) / size
    if internals(fit).settings.se not in (SANDWICH, CLUSTER, REPLICATES):
        return simple
    if groups is None or not len(others := groups.filter(groups["mean_se"] > 0).drop_nulls("sd_se")):
        # Nothing saved tells of the design, so it is taken to be like that of the new sheets.
        return np.asarray(simple + _added_by_design(point, survey) / size)
    # Each group's saved error is its own and the reference's, which share it by their sizes.
    squares = np.array([others["mean_se"] / model_of(fit).scale, others["sd_se"] / others["sd"]]) ** 2
    shares = (others["n"] / (others["n"] + size)).to_numpy()
    return np.asarray(np.median(squares * shares, axis=1)).clip(simple)


def _of_one_person(point: Point, weights: Floats) -> Floats:
    """The inverse of one person's information about the mean and log SD of a standard normal population.

    With errors of measurement of variance e, those are 1 + e and (1 + e)^2 / 2. The regression's own
    information about its mean and its precision gives an e for each.
    """
    model = point.model
    residual = np.average(1 / model.precisions(point.x)[model.groups, 0, 0], weights=weights)
    of_mean, of_precision = np.average(point.gradients[:, [0, model.n_traits]] ** 2, 0, weights)
    errors = np.array([1 / of_mean, residual**2 / np.sqrt(2 * of_precision)]) - residual
    totals = 1 + errors.clip(0, LARGEST_ERROR)
    return np.array([totals[0], totals[1] ** 2 / 2])


def _added_by_design(point: Point, survey: Survey) -> Floats:
    """What the new sheets' weights and clusters add to `_of_one_person`."""
    groups, weights = survey.groups, survey.weights
    typical = np.average(point.information[:, 0, 0], weights=weights)
    abilities = point.model.predictions(point.x)[:, :1] + point.gradients[:, :1] / typical
    deviations = abilities - means_by(groups, abilities, weights)[groups]
    influences = np.hstack(
        [deviations, (deviations**2 - means_by(groups, deviations**2, weights)[groups]) / 2]
    )
    totals = np.array([np.bincount(survey.units, weights * column) for column in influences.T])
    return np.asarray((np.square(totals).sum(1) - weights @ influences**2).clip(0) / weights.sum())
