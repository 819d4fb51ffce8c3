"""Writes results without putting the user's other files, earlier results or spreadsheet at risk."""

from nedelsky.output.files import check_writable, is_among, write_file, write_folder
from nedelsky.output.formats import Content, csv_text, is_formula

__all__ = ["Content", "check_writable", "csv_text", "is_among", "is_formula", "write_file", "write_folder"]
