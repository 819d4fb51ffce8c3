"""Answer sheets and keys: from what users bring to one byte a cell."""

from nedelsky.data.files import read
from nedelsky.data.items import Cell, Codes, Item
from nedelsky.data.reading.options import ReadingOptions
from nedelsky.data.responses import Responses

__all__ = ["Cell", "Codes", "Item", "ReadingOptions", "Responses", "read"]
