"""The hat matrix of a fit with priors: how far its predictions follow the answers that it was fitted to.

Abilities are taken as known, so the information is that of the complete data.
"""

from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Responses
from nedelsky.engine.arrow import Arrow
from nedelsky.engine.likelihood import Evaluation
from nedelsky.engine.priors import learn
from nedelsky.fitting.estimate import ROUGH
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.settings import Settings
from nedelsky.inference.answers import RAREST
from nedelsky.inference.weighted_sheets import WeightedSheets


class HatBlocks(NamedTuple):
    """The hat matrices of some items' tables of counts, each as `jacobian @ covariance @ jacobian.T`.

    Attributes:
        items: The items' positions in the test.
        jacobian: Items by standardised cells by parameters: the derivatives of the expected counts.
        covariance: Items by parameters by parameters: the posterior covariance.
    """

    items: Ints
    jacobian: Floats
    covariance: Floats


def effective_parameters(model: FittedModel, data: Responses) -> float:
    """The trace of the hat matrix: a parameter counts for less the more its prior holds it in place."""
    sheets = WeightedSheets(model, data)
    at = sheets.evaluation()
    precision = _posterior_precision(sheets, at, Settings(priors=True))
    traces = (np.sum(precision.covariance(index) * blocks) for index, blocks in at.information)
    return float(sum(traces))


def hat_blocks(
    sheets: WeightedSheets, at: Evaluation, people: Floats, cells: Floats, settings: Settings
) -> list[HatBlocks]:
    """The hat matrix of each item's table of bands of people by categories.

    Args:
        sheets, at: Those from which the model's estimates came, and their `evaluation`.
        people: Items by bands by `model.abilities`: the weight of the people there.
        cells: Items by bands by cells by categories: what turns a band's shares into standardised cells.
        settings: Those of the fit.
    """
    model, marginal, precision = sheets.model, sheets.marginal, _posterior_precision(sheets, at, settings)
    scaled_people = people / np.sqrt(people.sum(2, keepdims=True) + RAREST)
    blocks = []
    for family in model.measurement.families:
        items, curves = family.items, family.curves(family.gather(model.parameters), model.grid.theta.nodes)
        of_shares = (curves.dlog * curves.prob[:, None] @ scaled_people[items, None].mT).swapaxes(1, 3)
        jacobian = cells[items, ..., : family.n_categories] @ of_shares
        covariance = precision.covariance(family.gather(marginal.layout.positions))
        blocks.append(HatBlocks(items, jacobian.reshape(len(items), -1, of_shares.shape[3]), covariance))
    return blocks


def _posterior_precision(sheets: WeightedSheets, at: Evaluation, settings: Settings) -> Arrow:
    """The information plus the priors' precision. A fit does not keep their SDs, so they are learnt again."""
    marginal = sheets.marginal
    learnt = marginal.priors(settings)
    for _ in ROUGH if settings.priors else ():
        learnt = learn(learnt, at.table.x, at.gradient, at.information, marginal.sparsity)
    return Arrow(marginal.sparsity, [*at.information, *(prior.blocks for prior in learnt)])
