"""Turn files and frames into tables of text. Nothing here knows what the text means."""

from nedelsky.readers.delimited import read_delimited
from nedelsky.readers.frames import is_frame, number_text, read_frame
from nedelsky.readers.table import Table, fold, listed

__all__ = ["Table", "fold", "is_frame", "listed", "number_text", "read_delimited", "read_frame"]
