"""What the tests of fit examine: the people who sat the exam, and a model of their answers alone."""

from typing import NamedTuple

from nedelsky.data import Cell, Responses
from nedelsky.errors import InputError
from nedelsky.fitting.fit import fit as fit_model
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.result import Fit, internals, model_of, sheets_of
from nedelsky.fitting.settings import Settings
from nedelsky.inference.sampling import counted_sheets


class Refit(NamedTuple):
    """A model that ignores blanks, the sheets to which it was fitted, and the settings of that fit."""

    model: FittedModel
    data: Responses
    settings: Settings


def sheets_to_test(source: Responses | Fit) -> Responses:
    """The sheets themselves, or those that a fit holds."""
    if isinstance(source, Responses):
        return source
    if internals(source).data is None and internals(source).distributed is None:
        raise InputError("A saved model holds no answer sheets to test. Fit the model to the sheets again.")
    return sheets_of(source)


def refitted(fit: Fit) -> Refit:
    """The fit's item model, estimated from the answers alone. It is fitted again only if that would differ.

    The other blank rules shift the curves to suit the blanks, so an item that is often skipped would seem to
    misfit the answers that it did get.
    """
    everyone, settings = sheets_to_test(fit), internals(fit).settings
    data, model = counted_sheets(everyone), model_of(fit).answers_only()
    is_same = data is everyone and model.model == fit.model
    if not is_same or (fit.missing != "ignore" and has_blanks(data)):
        scored_model, priors = model.scored_model, settings.priors
        model = model_of(
            fit_model(
                data, model.model, "ignore", scored_model=scored_model, priors=priors, se=False, topics=False
            )
        )
    return Refit(model, data, settings)


def has_blanks(data: Responses) -> bool:
    """Whether any cell is one that the blank rules treat differently."""
    kinds = Cell.OMITTED, Cell.NOT_REACHED, Cell.MULTIPLE
    return bool(data.answers.min() < 0) and any((data.answers == kind.value).any() for kind in kinds)
