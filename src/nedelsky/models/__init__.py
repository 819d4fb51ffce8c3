"""Item models, by the names that users give."""

from nedelsky.models import nedelsky
from nedelsky.models.base import ItemModel

MODELS: dict[str, ItemModel] = {
    model.name: model for model in (nedelsky.Plain(), nedelsky.Sloped(), nedelsky.Full())
}
DEFAULT_MODEL = "nedelsky-full"
