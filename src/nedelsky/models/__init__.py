"""Item models, by the names that users give."""

from nedelsky.data import Item
from nedelsky.errors import choose
from nedelsky.models.base import ItemModel
from nedelsky.models.decide import Decide
from nedelsky.models.logistic import Rasch, ThreeParameter, TwoParameter
from nedelsky.models.nedelsky import Full, Plain, Sloped
from nedelsky.models.nested import Nested
from nedelsky.models.nominal import Nominal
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


def model_for(item: Item, of_test: ItemModel) -> ItemModel:
    """The model that an item names; or else the test's, if the item's responses suit that."""
    if item.model:
        return MODELS[choose("model", item.model, MODELS)]
    return MODELS[RIGHT_WRONG_MODEL] if item.scored and of_test.outcome != "right/wrong" else of_test
