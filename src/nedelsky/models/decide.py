"""Revuelta's DECIDE model (section 4.1): `P_key / P_h = 1 + exp(slope * theta - zeta_h)`."""

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.engine.factors import Curves
from nedelsky.models.base import Figures, Values, logit
from nedelsky.models.elimination import ZETA, Logits, chained
from nedelsky.models.nedelsky import LOG_SLOPE, Sloped


class Decide(Logits):
    name = "decide"
    parameters = (LOG_SLOPE, ZETA)

    def start(self, shares: Floats) -> Values:
        return {"zeta": 1.3 * logit(np.minimum(shares[:, 1:] / shares[:, :1], 0.8))}

    def curves(self, values: Values, theta: Floats) -> Curves:
        slope, p, q = self.insights(values, theta)
        prob = np.concatenate([np.ones_like(q[:, :1]), q], axis=1) / (1 + q.sum(1, keepdims=True))
        by_logit = p[:, :, None] * (prob[:, 1:, None] - np.eye(prob.shape[1])[1:, :, None])
        return Curves(prob, np.concatenate(chained(by_logit, slope, theta), axis=1))

    def describe(self, values: Values) -> Figures:
        return Sloped().describe(values)
