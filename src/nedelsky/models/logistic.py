"""Right/wrong models: `P(right) = guessing + (1 - guessing) logistic(slope * theta + intercept)`."""

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.engine.factors import Curves
from nedelsky.models.base import SCALE, Figures, ItemModel, Parameter, Values, logistic, logit

SLOPE = Parameter("slope", "item", typical=1.0, between=0.5, is_slope=True)
INTERCEPT = Parameter("intercept", "item", typical=0.5, between=1.5, locates=True)
GUESSING = Parameter("logit_guessing", "item", typical=-1.5, between=0.5)


class TwoParameter(ItemModel):
    """Birnbaum's model without guessing. The slope may be negative, as a miskeyed item's is."""

    name = "2pl"
    parameters: tuple[Parameter, ...] = (SLOPE, INTERCEPT)
    outcome = "right/wrong"

    def start(self, shares: Floats) -> Values:
        return {"intercept": 1.2 * logit(shares[:, :1])}

    def curves(self, values: Values, theta: Floats) -> Curves:
        right, wrong = logistic(values["slope"] * theta + values["intercept"])
        by_logit = np.stack([wrong, -right], axis=1)
        return Curves(np.stack([right, wrong], axis=1), np.stack([by_logit * theta, by_logit], axis=1))

    def rescaled(self, values: Values, shift: float, stretch: float) -> Values:
        return {
            "slope": values["slope"] * stretch,
            "intercept": values["intercept"] + values["slope"] * shift,
        }

    def describe(self, values: Values) -> Figures:
        slope, intercept = values["slope"][:, 0], values["intercept"][:, 0]
        return Figures({"slope": slope, "intercept": intercept, "difficulty": -intercept / slope})


class ThreeParameter(TwoParameter):
    """Whoever does not know, by the model above, guesses right with a chance that belongs to the item."""

    name = "3pl"
    parameters = (SLOPE, INTERCEPT, GUESSING)
    guesses = True

    def start(self, shares: Floats) -> Values:
        known = ((shares[:, :1] - 0.18) / 0.82).clip(0.05)
        return {"slope": np.full_like(known, 1.3), "intercept": 1.3 * logit(known)}

    def curves(self, values: Values, theta: Floats) -> Curves:
        knowing = super().curves(values, theta)
        lucky, unlucky = logistic(values["logit_guessing"])
        knows, unsure = knowing.prob.swapaxes(0, 1)
        right, wrong = knows + unsure * lucky, unsure * unlucky
        dlog = np.empty((len(right), 3, 2, len(theta)))
        dlog[:, :2, 0] = knowing.dlog[:, :, 0] * (knows * unlucky / right)[:, None]
        dlog[:, :2, 1] = knowing.dlog[:, :, 1]
        dlog[:, 2, 0], dlog[:, 2, 1] = lucky * wrong / right, -lucky
        return Curves(np.stack([right, wrong], axis=1), dlog)

    def knowing(self, values: Values, theta: Floats) -> Curves:
        knowing = super().curves(values, theta)
        return Curves(knowing.prob[:, :1], np.pad(knowing.dlog[:, :, :1], ((0, 0), (0, 1), (0, 0), (0, 0))))

    def describe(self, values: Values) -> Figures:
        guessing, _ = logistic(values["logit_guessing"][:, 0])
        return Figures({**super().describe(values).items, "guessing": guessing})


class Rasch(TwoParameter):
    """Every slope is 1 and the SD is free, which is one common slope at SD 1."""

    name = "rasch"
    parameters = (Parameter(SCALE, "test", typical=0.0, between=0.5), INTERCEPT)

    def curves(self, values: Values, theta: Floats) -> Curves:
        slope = np.exp(values[SCALE])
        curves = super().curves({**values, "slope": slope}, theta)
        curves.dlog[:, 0] *= slope[..., None]
        return curves

    def rescaled(self, values: Values, shift: float, stretch: float) -> Values:
        intercept = values["intercept"] + np.exp(values[SCALE]) * shift
        return {SCALE: values[SCALE] + np.log(stretch), "intercept": intercept}

    def describe(self, values: Values) -> Figures:
        return Figures({"intercept": values["intercept"][:, 0], "difficulty": -values["intercept"][:, 0]})
