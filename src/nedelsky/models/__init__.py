"""Item models, by the names that users give."""

from nedelsky.models import logistic, nedelsky, nominal
from nedelsky.models.base import ItemModel

MODELS: dict[str, ItemModel] = {
    model.name: model
    for model in (
        nedelsky.Plain(),
        nedelsky.Sloped(),
        nedelsky.Full(),
        nominal.Nominal(),
        logistic.TwoParameter(),
        logistic.ThreeParameter(),
    )
}
DEFAULT_MODEL = "nedelsky-full"
