"""Chooses a reader by the file's suffix."""

from collections.abc import Collection
from pathlib import Path

from nedelsky.errors import InputError
from nedelsky.readers.delimited import read_delimited
from nedelsky.readers.limits import checked
from nedelsky.readers.parquet import is_parquet, read_parquet
from nedelsky.readers.spss import read_spss
from nedelsky.readers.table import Table
from nedelsky.readers.workbook import read_workbook

WORKBOOKS, SPSS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), (".sav", ".zsav")


def read_file(
    path: Path, expected: Collection[str] = (), sheet: str | None = None, *, may_ask: bool = False
) -> Table:
    """The file's cells as text.

    `expected` are likely column names. They tell the header from a title, and the right sheet of a workbook
    from the others, unless `sheet` names it. `may_ask` is for the responses, the only file whose sheet
    an option can name.
    """
    suffix = path.suffix.lower()
    if sheet is not None and suffix not in WORKBOOKS:
        raise InputError(f"`sheet` names a sheet of a workbook, but {path.name} is not one.")
    try:
        path.stat()
        if suffix in WORKBOOKS:
            return checked(read_workbook(path, expected, sheet, may_ask=may_ask))
        if suffix in SPSS:
            return checked(read_spss(path))
        return read_parquet(path) if is_parquet(path) else checked(read_delimited(path, expected))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from error
