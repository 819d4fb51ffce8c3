"""How far the data, rather than the priors, determine a fit's parameters."""

import numpy as np

from nedelsky.engine.arrow import Arrow
from nedelsky.engine.likelihood import Evaluation
from nedelsky.engine.priors import learn
from nedelsky.fitting.estimate import ROUGH
from nedelsky.fitting.groups import group_numbers, person_weights
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.fitting.result import Fit


def posterior_precision(fit: Fit, marginal: MarginalModel, here: Evaluation) -> Arrow:
    """The information with known abilities, plus that of the priors. A fit does not keep their widths."""
    priors = marginal.priors(optional=fit.priors)
    for _ in ROUGH if fit.priors else ():
        priors = learn(priors, here.table.x, here.gradient, here.information, marginal.pattern)
    return Arrow(marginal.pattern, [*here.information, *(prior.blocks for prior in priors)])


def effective_parameters(fit: Fit) -> float:
    """The trace of the hat matrix: a parameter counts for less the more its prior holds it in place."""
    if not fit.priors:
        return float(fit.n_parameters)
    data = fit.sheets()
    marginal = fit.marginal(data)
    sheets = marginal.patterns(group_numbers(data, fit.group_names), person_weights(data))
    here = Evaluation.of(marginal.table(fit.grid), sheets)
    precision = posterior_precision(fit, marginal, here)
    trace = sum(np.sum(precision.covariance(index) * blocks) for index, blocks in here.information)
    return float(min(trace, fit.n_parameters))
