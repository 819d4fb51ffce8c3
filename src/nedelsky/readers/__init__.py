"""Turn files and frames into tables of text. Nothing here knows what the text means."""

from nedelsky.readers.files import read_file
from nedelsky.readers.frames import is_frame, number_text, read_frame
from nedelsky.readers.table import Table
from nedelsky.readers.written import ABSENT, Written

__all__ = ["ABSENT", "Table", "Written", "is_frame", "number_text", "read_file", "read_frame"]
