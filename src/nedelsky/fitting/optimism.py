"""How much abler a small class looks on items that were fitted to its own answers than others would.

Each answer draws its item's parameters by `V g`, where `V` is their covariance and `g` the gradient of the
answer's log probability. That moves the person's score for ability by half the slope of `g'V g` in ability.
Under an option model this is positive, so the next class seems weaker, and does so again at every link.
"""

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.fitting.estimate import Estimate
from nedelsky.fitting.hyperparameters import item_covariances
from nedelsky.models.family import STEP, fisher_sums


def optimism(found: Estimate) -> Floats:
    """For each item, the shift in ability on the grid's scale that would mimic this."""
    marginal, theta, people = found.marginal, found.grid.theta.nodes, found.evaluation.people.sum(0)
    shifts = np.zeros(len(marginal.measurement.items))
    for family, covariance in zip(
        marginal.measurement.exact().families, item_covariances(found), strict=True
    ):
        values = found.x[family.gather(marginal.layout.positions)]
        here, above = (family.curves(values, theta + move) for move in (0.0, STEP))
        drawn = np.einsum("ipr,ircq->ipcq", covariance, here.dlog)
        pull = np.einsum("ipcq,icq,q->i", drawn * (above.dlog - here.dlog) / STEP, here.prob, people)
        shifts[family.items] = pull / (fisher_sums(*family.rates(values, theta))[0] @ people + 1e-9)
    return np.nan_to_num(shifts)
