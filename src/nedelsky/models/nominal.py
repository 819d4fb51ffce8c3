"""Bock's (1972) nominal model: `P_h / P_key = exp(slope_h * theta + intercept_h)`."""

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.engine.factors import Curves
from nedelsky.models.base import Figures, ItemModel, Parameter, Values


def multinomial(slope: Floats, intercept: Floats, coding: Floats, theta: Floats) -> Curves:
    """A choice whose logits are `(slope * theta + intercept) @ coding`. Slopes come first."""
    logits = coding.T @ (slope[..., None] * theta + intercept[..., None])
    prob = np.exp(logits - logits.max(1, keepdims=True))
    prob /= prob.sum(1, keepdims=True)
    by_logit = coding[:, :, None] - (coding @ prob)[:, :, None]
    return Curves(prob, np.concatenate([by_logit * theta, by_logit], axis=1))


class Nominal(ItemModel):
    name = "nominal"
    parameters = (
        Parameter("slope", "distractor", typical=-1.0, between=0.5, within=0.4, is_slope=True),
        Parameter("intercept", "distractor", typical=-1.7, between=1.2, within=0.9, locates=True),
    )

    def start(self, shares: Floats) -> Values:
        return {"intercept": 1.1 * np.log(shares[:, 1:] / shares[:, :1])}

    def curves(self, values: Values, theta: Floats) -> Curves:
        return multinomial(
            values["slope"], values["intercept"], np.eye(1 + values["slope"].shape[1])[1:], theta
        )

    def rescaled(self, values: Values, shift: float, stretch: float) -> Values:
        return {
            "slope": values["slope"] * stretch,
            "intercept": values["intercept"] + values["slope"] * shift,
        }

    def describe(self, values: Values) -> Figures:
        """The item's figures are those of the key against an average distractor."""
        slope, intercept = -values["slope"].mean(1), -values["intercept"].mean(1)
        return Figures({"slope": slope, "intercept": intercept}, values)
