"""How well a fit predicts sheets that it has not seen."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.data import Item, Responses
from nedelsky.engine.factors import Curves
from nedelsky.engine.likelihood import SMALLEST
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.groups import group_numbers
from nedelsky.models.base import ItemModel
from nedelsky.models.family import Family
from nedelsky.models.measurement import MeasurementModel


def logliks(fit: FittedModel, data: Responses, *, right_wrong: bool = False) -> Floats:
    """Each sheet's marginal log-likelihood. With `right_wrong`, that of just which answers were right."""
    marginal = fit.marginal(data)
    if right_wrong:
        marginal = replace(marginal, measurement=_RightWrongModel(fit.measurement.model, fit.test))
    sheets, table = marginal.patterns(group_numbers(data, fit.group_names)), marginal.table(fit.grid)
    return np.concatenate(list(sheets.each_chunk(table.prob, lambda _persons, own, _posteriors: own)))


class _RightWrongFamily(Family):
    def curves(self, gathered: Floats, theta: Floats) -> Curves:
        curves = super().curves(gathered, theta)
        prob, rates = (
            np.add.reduceat(a, [0, 1], -2) for a in (curves.prob, curves.dlog * curves.prob[:, None])
        )
        return Curves(prob, rates / (prob[:, None] + SMALLEST))

    def chances(self, gathered: Floats, theta: Floats) -> Floats:
        return self.curves(gathered, theta).prob


class _RightWrongModel(MeasurementModel):
    """An option model's items with their distractors as one category, which any blank rule can then use."""

    def __init__(self, model: ItemModel, items: Sequence[Item]) -> None:
        super().__init__(model, items)
        self.option_codes, self.sizes = np.minimum(self.option_codes, 1), np.minimum(self.sizes, 2)
        self.families = [
            _RightWrongFamily(f.model, f.prefix, f.items, f.shape._replace(categories=2), f.constants)
            for f in self.families
        ]
