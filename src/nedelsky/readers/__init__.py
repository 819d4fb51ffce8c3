"""Turn files and frames into tables of text. Nothing here knows what the text means."""

from nedelsky.readers.decoding import text_encoding
from nedelsky.readers.encoded import ABSENT, EncodedColumn
from nedelsky.readers.files import read_file
from nedelsky.readers.frames import is_frame, number_text, read_frame
from nedelsky.readers.table import Table

__all__ = [
    "ABSENT",
    "EncodedColumn",
    "Table",
    "is_frame",
    "number_text",
    "read_file",
    "read_frame",
    "text_encoding",
]
