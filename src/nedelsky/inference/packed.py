"""Sheets that are packed for the engine once, so that several statistics can pass over them."""

from functools import cached_property

from nedelsky.data import Responses
from nedelsky.engine.likelihood import Evaluation
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.groups import group_numbers, person_weights


class PackedSheets:
    """Weighted sheets under a fitted model, with each person's prior that of their own group."""

    def __init__(self, model: FittedModel, data: Responses) -> None:
        self.model, self.marginal = model, model.marginal(data)
        self.patterns = self.marginal.patterns(group_numbers(data, model.group_names), person_weights(data))
        self.table = self.marginal.table(model.grid)

    @cached_property
    def evaluation(self) -> Evaluation:
        return Evaluation.of(self.table, self.patterns)
