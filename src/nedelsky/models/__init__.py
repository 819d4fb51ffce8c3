"""Item models, by the names that users give."""

from nedelsky.data import Item
from nedelsky.errors import InputError, choose
from nedelsky.models.base import ItemModel
from nedelsky.models.decide import Decide
from nedelsky.models.logistic import Rasch, ThreeParameter, TwoParameter
from nedelsky.models.nedelsky import Full, Plain, Sloped
from nedelsky.models.nested import Nested
from nedelsky.models.nominal import Nominal
from nedelsky.models.ordinal import GeneralisedPartialCredit, Graded, PartialCredit
from nedelsky.models.signal import Signal
from nedelsky.models.subset import Subset

MODELS: dict[str, ItemModel] = {
    model.name: model
    for model in (
        *(Plain(), Sloped(), Full(), Signal(), Subset(), Decide()),
        *(Nominal(), Nested(TwoParameter()), Nested(ThreeParameter())),
        *(Rasch(), TwoParameter(), ThreeParameter()),
    )
}
DEFAULT_MODEL = "nedelsky-full"
# For an item that comes already scored, when the test's model needs the options that were chosen.
RIGHT_WRONG_MODEL = "2pl"
SCORED_MODELS: dict[str, ItemModel] = {
    model.name: model for model in (GeneralisedPartialCredit(), PartialCredit(sets_scale=False), Graded())
}
"""The models for items with several marks."""
_FOR_AN_ITEM = MODELS | SCORED_MODELS
_BESIDE_RASCH = PartialCredit(sets_scale=True)


def default_scored_model(model: str) -> str:
    """The name of the model that items with several marks take, beside the test's `model`."""
    return "pcm" if model == "rasch" else "gpcm"


def model_for(item: Item, of_test: ItemModel, scored_model: str | None = None) -> ItemModel:
    """The model that an item names, or else whichever suits it of the test's and the `scored_model`."""
    if item.model:
        name = _suited(item, choose("model", item.model, _FOR_AN_ITEM), of_test)
    elif item.scores:
        name = scored_model or default_scored_model(of_test.name)
    else:
        return MODELS[RIGHT_WRONG_MODEL] if item.scored and of_test.outcome != "right/wrong" else of_test
    return _BESIDE_RASCH if (name, of_test.name) == ("pcm", "rasch") else _FOR_AN_ITEM[name]


def _suited(item: Item, name: str, of_test: ItemModel) -> str:
    """The name, if that model can describe the item's responses."""
    if item.scores:
        kind, outcomes = "has several marks", {"score"}
    elif item.scored:
        kind, outcomes = "is already scored", {"score", "right/wrong"}
    else:
        kind, outcomes = "is a choice", {"right/wrong", "option", of_test.outcome}
    suited = [model.name for model in _FOR_AN_ITEM.values() if model.outcome in outcomes]
    if name not in suited:
        raise InputError(
            f"Item {item.name} {kind}, so its model cannot be {name}. Choose from {', '.join(suited)}."
        )
    return name
