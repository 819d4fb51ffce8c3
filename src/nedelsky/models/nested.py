"""Suh and Bolt's (2010) nested logit: a right/wrong model, then a nominal choice among the distractors."""

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.engine.factors import Curves
from nedelsky.models.base import Figures, ItemModel, Parameter, Values, helmert
from nedelsky.models.nominal import multinomial

CHOICE = (
    Parameter("choice_slope", "contrast", within=0.4, is_slope=True),
    Parameter("choice_intercept", "contrast", within=0.9),
)


class Nested(ItemModel):
    """The distractors' slopes sum to 0, as do their intercepts."""

    def __init__(self, key: ItemModel) -> None:
        self.key, self.guesses = key, key.guesses
        self.name, self.parameters = f"nested-{key.name}", key.parameters + CHOICE

    def start(self, shares: Floats) -> Values:
        return {
            **self.key.start(shares),
            "choice_intercept": np.log(shares[:, 1:]) @ helmert(shares.shape[1] - 1).T,
        }

    def curves(self, values: Values, theta: Floats) -> Curves:
        key, n_key = self.key.curves(values, theta), len(self.key.parameters)
        contrasts = helmert(1 + values["choice_slope"].shape[1])
        choice = multinomial(values["choice_slope"], values["choice_intercept"], contrasts, theta)
        dlog = np.zeros((len(key.prob), n_key + choice.dlog.shape[1], 1 + contrasts.shape[1], len(theta)))
        dlog[:, :n_key, :1], dlog[:, :n_key, 1:] = key.dlog[:, :, :1], key.dlog[:, :, 1:]
        dlog[:, n_key:, 1:] = choice.dlog
        return Curves(np.concatenate([key.prob[:, :1], key.prob[:, 1:] * choice.prob], axis=1), dlog)

    def knowing(self, values: Values, theta: Floats) -> Curves:
        known, n_choice = self.key.knowing(values, theta), 2 * values["choice_slope"].shape[1]
        return Curves(known.prob, np.pad(known.dlog, ((0, 0), (0, n_choice), (0, 0), (0, 0))))

    def rescaled(self, values: Values, shift: float, stretch: float) -> Values:
        slope, intercept = values["choice_slope"], values["choice_intercept"]
        choice = {"choice_slope": slope * stretch, "choice_intercept": intercept + slope * shift}
        return {**self.key.rescaled(values, shift, stretch), **choice}

    def describe(self, values: Values) -> Figures:
        contrasts = helmert(1 + values["choice_slope"].shape[1])
        choice = {name: values[f"choice_{name}"] @ contrasts for name in ("slope", "intercept")}
        return Figures(self.key.describe(values).items, choice)
