"""Sheets under a fitted model, as several statistics pass over them."""

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Responses
from nedelsky.engine.likelihood import Evaluation, WholeTable
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.groups import group_numbers, person_weights
from nedelsky.fitting.passes import Passes


class WeightedSheets:
    """Each person has their sampling weight, and the prior of their own group."""

    def __init__(self, model: FittedModel, data: Responses) -> None:
        self.model, self.marginal = model, model.marginal(data)
        self.passes = Passes(self.marginal, group_numbers(data, model.group_names), person_weights(data))
        self.table = self.marginal.table(model.grid)

    def evaluation(self) -> Evaluation:
        return Evaluation.of(self.table, self.passes.packed)

    @property
    def prob(self) -> Floats:
        """The table's rows by its nodes. The model must be of the answers alone."""
        assert isinstance(self.table, WholeTable)
        return self.table.prob

    def posteriors(self, who: slice | Ints) -> tuple[Floats, Floats]:
        """These people's log-likelihoods and posteriors, under such a model."""
        return self.passes.unpacked.posteriors(self.prob, who)
