"""Item models, by the names that users give."""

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
