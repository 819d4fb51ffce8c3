"""The Nedelsky model when people cross out the options that they rule out (section 5 of the paper).

Each distractor is crossed out with chance `logistic(theta - zeta)`. The paper's people never rule out the
key, but real ones do, so that is one more independent event, with chance `logistic(-theta - key_zeta)`. The
option that is then chosen says nothing more about ability.

A category is a set of slips: bit h for leaving distractor h standing, the top bit for crossing out the key.
"""

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Item, Responses
from nedelsky.data.matrix import CellMatrix
from nedelsky.engine.factors import Curves
from nedelsky.errors import InputError
from nedelsky.models.base import Figures, ItemModel, Parameter, Shape, Values
from nedelsky.models.elimination import ZETA, Insights, chained, subset_chances, subsets
from nedelsky.models.nedelsky import SIGMA, Plain


class Subset(Plain):
    """Its `option_chances` are the plain model's: those of someone who guesses among what they leave."""

    name = "subset"
    parameters = (SIGMA, ZETA, Parameter("key_zeta", "item", typical=4.0, between=1.0))
    guesses = False
    outcome = "subset"

    @property
    def choice_model(self) -> str:
        return Plain.name

    def shape(self, item: Item) -> Shape:
        return Shape(2 ** (len(item.distractors) + 1), len(item.distractors))

    def recoded(
        self, data: Responses, items: Ints, matrix: CellMatrix, categories: Ints
    ) -> tuple[CellMatrix, Ints]:
        if data.crossed is None:
            raise InputError("The subset model needs the options that people crossed out: give `crossed`.")
        codes = matrix.answers.astype(np.int16)
        for position in items.tolist():
            item, code, crossed = data.items[position], codes[:, position], data.crossed[:, position]
            keys = sum(1 << key for key in item.keys)
            slips = sum((~crossed >> option & 1) << bit for bit, option in enumerate(item.distractors))
            slips = slips + ((crossed & keys == keys).astype(np.int16) << len(item.distractors))
            code[:] = np.where((code >= 0) | (crossed > 0), slips, code)
        n_sets = 2 ** (categories.max() + 1)
        categories = np.pad(categories, ((0, 0), (0, max(n_sets - categories.shape[1], 0))))
        categories[items] = np.arange(categories.shape[1])
        return matrix._replace(answers=codes), categories

    def curves(self, values: Values, theta: Floats) -> Curves:
        slope, p, q = self._successes(values, theta)
        by_slope, by_zeta = chained(q[:, :, None] - subsets(p.shape[1])[:, :, None], slope, theta)
        by_zeta[:, -1] *= -1
        return Curves(subset_chances(q, p), np.concatenate([by_slope, by_zeta], axis=1))

    def chances(self, values: Values, theta: Floats) -> Floats:
        _, p, q = self._successes(values, theta)
        return subset_chances(q, p)

    def knowing(self, values: Values, theta: Floats) -> Curves:
        return ItemModel.knowing(self, values, theta)

    def eliminated(self, values: Values, theta: Floats) -> tuple[Floats, Floats]:
        p = self.insights(values, theta).p
        gone = 1 - subsets(p.shape[1] + 1)[:-1]
        given = np.hstack([gone[:, :1], gone])[None, :, :, None]
        return np.broadcast_to(given, (len(p), *given.shape[1:3], len(theta))), p

    def rescaled(self, values: Values, shift: float, stretch: float) -> Values:
        key_zeta = values["key_zeta"] + np.exp(values[SIGMA.name]) * shift
        return {**super().rescaled(values, shift, stretch), "key_zeta": key_zeta}

    def describe(self, values: Values) -> Figures:
        plain = super().describe(values)
        return plain._replace(items={**plain.items, "key_zeta": values["key_zeta"][:, 0]})

    def _successes(self, values: Values, theta: Floats) -> Insights:
        """Crossing out each distractor, and then sparing the key."""
        return self.insights({**values, "zeta": np.hstack([values["zeta"], -values["key_zeta"]])}, theta)
