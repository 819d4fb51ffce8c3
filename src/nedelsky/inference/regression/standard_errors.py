"""The standard errors of a regression's figures, from its own sample and from the fit that it holds fixed."""

from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Responses
from nedelsky.engine.covariance import Dense
from nedelsky.engine.likelihood import Evaluation
from nedelsky.engine.sandwich import sketched, sum_squares, totals_of
from nedelsky.fitting import uncertainty
from nedelsky.fitting.groups import group_numbers
from nedelsky.fitting.result import Fit, internals, model_of
from nedelsky.fitting.survey import CLUSTER, OUTER_PRODUCT, SANDWICH, Survey
from nedelsky.inference.regression.approximate_first_step import approximate_variances
from nedelsky.inference.regression.clusters import TYPICAL_SHARE
from nedelsky.inference.regression.design_variance import design_variance, leverages
from nedelsky.inference.regression.estimands import Estimands
from nedelsky.inference.regression.estimation import Point
from nedelsky.inference.regression.fingerprints import places_in
from nedelsky.inference.regression.first_step import FirstStep
from nedelsky.inference.regression.sensitivity import coarser, sensitivities
from nedelsky.inference.sampling import ratio
from nedelsky.models.base import SCALE

# A fit of this many times as many people adds so little that an approximation to it serves.
MUCH_LARGER = 20


class Influence(NamedTuple):
    """How each person's weight moves the figures while the items stay fixed.

    Attributes:
        point: The fitted regression.
        gain: Figures by parameters: their Jacobian times the inverse of the information.
        averaged: The positions of the figures that are averages over people.
        direct: Persons by the figures that are `averaged`: their change at fixed parameters.
    """

    point: Point
    gain: Floats
    averaged: Ints
    direct: Floats

    def of(self, persons: Ints) -> Floats:
        effects: Floats = self.point.model.gradients(self.point.gradients, persons) @ self.gain.T
        effects[:, self.averaged] += self.direct[persons]
        return effects


def standard_errors(fit: Fit, fitted: Responses | None, estimands: Estimands) -> Floats:
    """One for each figure. `fitted` are the sheets that gave the fit, if they are at hand."""
    point, survey, model = estimands.point, estimands.survey, estimands.point.model
    jacobian, direct = estimands.jacobians()
    influence = Influence(point, jacobian @ point.newton_system[1].matrix, estimands.averaged, direct)
    leveraged = survey.weights / np.sqrt(1 - leverages(model, survey.units, survey.weights)[survey.units])
    of_priors = (influence.gain @ model.prior(point.x)[2] * influence.gain).sum(1)
    sandwich = of_priors + design_variance(survey, survey.units, leveraged, totals_of(influence.of))

    estimates = estimands.values(point.x, survey.weights)
    if survey.replicates:
        others = (estimands.values(point.refitted(weights), weights) for weights in survey.replicates)
        variances = of_priors + np.square(survey.replicates.departures(estimates, others)).sum(0)
    elif survey.is_robust:
        variances = sandwich
    else:
        variances = (jacobian @ _inverse_information(point, survey) * jacobian).sum(1)
        variances[estimands.averaged] += survey.weights @ direct**2

    change = _of_first_step(fit, fitted, survey, leveraged, influence, estimates * estimands.in_ability_units)
    # The change is one between sandwiches. A fall is taken in proportion, so that no form goes below 0.
    variances = variances + change * np.where(change < 0, variances / sandwich.clip(1e-300), 1.0)
    variances[0] += (internals(fit).figures.get("link_error") or 0.0) ** 2
    return np.asarray(np.sqrt(variances.clip(0)))


def effective_draws(estimands: Estimands) -> Floats:
    """For each of ability's coefficients, the number of equal clusters or people that it rests on.

    A unit counts by how far the coefficient varies with its people's abilities, a typical share of which they
    have in common (Satterthwaite, 1946).
    """
    point, survey = estimands.point, estimands.survey
    gain = estimands.contrasts[0] @ point.newton_system[1].matrix

    def effects(persons: Ints) -> Floats:
        each = point.model.gradients(point.information[:, 0], persons) @ gain.T
        return np.hstack([each, survey.weights[persons, None] * each**2])

    def powers(totals: Floats) -> Floats:
        together, apart = np.hsplit(totals, 2)
        variances = TYPICAL_SHARE * together**2 + (1 - TYPICAL_SHARE) * apart
        return np.array([variances.sum(0), np.square(variances).sum(0)])

    sums, squares = sum_squares(survey.units, survey.weights, totals_of(effects), powers)
    return ratio(sums**2, squares)


def _inverse_information(point: Point, survey: Survey) -> Floats:
    if survey.se_method != OUTER_PRODUCT:
        return point.newton_system[1].matrix
    model, products = point.model, np.einsum("n,ni,nj->nij", survey.weights, point.gradients, point.gradients)
    return Dense.inverting(model.information(products) + model.prior(point.x)[2], model.free).matrix


def _of_first_step(
    fit: Fit,
    fitted: Responses | None,
    survey: Survey,
    leveraged: Floats,
    influence: Influence,
    scaled: Floats,
) -> Floats:
    """The change in the variances when the fit's own error is counted.

    It is negative where the fit's error cancels the regression's, as it does for the reference group's mean.
    `scaled` are the figures that are proportional to `FittedModel.scale`, with 0 for the others.
    """
    point, marginal = influence.point, influence.point.problem.marginal
    data, layout = marginal.data, marginal.layout
    patterns = marginal.patterns(group_numbers(data, model_of(fit).group_names), survey.weights)
    evaluation = Evaluation.of(marginal.table(coarser(point.grid)), patterns)
    jacobian = sensitivities(point, evaluation, influence.gain)
    if SCALE in layout.positions:
        jacobian[:, layout.positions[SCALE]] += scaled
    if fitted is None or fitted.n_persons > MUCH_LARGER * data.n_persons:
        return approximate_variances(fit, point, survey, evaluation, jacobian)

    sample, weights = survey, leveraged
    if not fitted.persons.equals(data.persons):
        settings = internals(fit).settings
        form = settings.se or (CLUSTER if "cluster" in fitted.persons.columns else SANDWICH)
        sample = Survey.of(fitted, form, settings.replication)
        weights = sample.leveraged
    step, places = FirstStep.of(fit, fitted, sample), places_in(data, fitted)
    through_fit, of_priors = step.effects(jacobian, layout)
    # People who are in both samples move the figures in both ways at once.
    ratios = (places >= 0) * survey.weights[places] / np.where(sample.weights > 0, sample.weights, np.inf)
    directly = totals_of(lambda persons: influence.of(places[persons]) * ratios[persons, None])

    def changes(persons: Ints, owners: Ints, weights: Floats) -> Floats:
        direct = directly(persons, owners, weights)
        return np.hstack([direct + through_fit(persons, owners, weights), direct])

    units = sample.units
    if layout.size > uncertainty.DENSE_LIMIT:
        units, weights = sketched(units, weights)
    both, alone = design_variance(sample, units, weights, changes).reshape(2, -1)
    return np.asarray(both + of_priors - alone)
