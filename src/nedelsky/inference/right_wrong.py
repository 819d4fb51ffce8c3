"""What a model of the options predicts about right and wrong alone."""

from collections.abc import Sequence
from dataclasses import fields
from functools import cached_property

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.data import Item
from nedelsky.engine.factors import Curves
from nedelsky.engine.likelihood import SMALLEST
from nedelsky.fitting.fitted import FittedModel
from nedelsky.models import MODELS
from nedelsky.models.base import ItemModel
from nedelsky.models.family import Family
from nedelsky.models.measurement import MeasurementModel


def right_wrong(model: FittedModel) -> FittedModel:
    """The same estimates and blank rule, with each item's distractors merged into one. Several marks stay."""
    return _RightWrongFit(**{field.name: getattr(model, field.name) for field in fields(model)})


class _RightWrongFit(FittedModel):
    @cached_property
    def measurement(self) -> MeasurementModel:
        return _RightWrongModel(MODELS[self.model], self.test, self.scored_model)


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

    def __init__(self, model: ItemModel, items: Sequence[Item], scored_model: str | None) -> None:
        super().__init__(model, items, scored_model)
        self.sizes = np.where([each.outcome == "score" for each in self.models], self.sizes, 2)
        self.option_codes = np.minimum(self.option_codes, self.sizes[:, None] - 1)
        self.families = [
            f
            if f.model.outcome == "score"
            else _RightWrongFamily(f.model, f.prefix, f.items, f.shape._replace(categories=2), f.constants)
            for f in self.families
        ]
