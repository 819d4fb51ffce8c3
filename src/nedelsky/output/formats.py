"""Tables as CSV, Parquet or an Excel workbook. In none of them can a user's text become a formula."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any, TypeAlias

import polars as pl

Content: TypeAlias = str | pl.DataFrame | Mapping[str, pl.DataFrame] | Callable[[Path], None]
"""Text; a table, in the format of the file's suffix; a workbook's sheets; or a function that saves."""

SHEET_ROWS = 2**20 - 1
_FORMULA = r"^\s*[=+\-@]"
_SIGNED_NUMBER = r"^[+-]([0-9]+\.?[0-9]*|\.[0-9]+)$"


def dump(content: str | pl.DataFrame | Mapping[str, pl.DataFrame], suffix: str, file: IO[bytes]) -> None:
    if isinstance(content, str):
        file.write(content.encode())
    elif not isinstance(content, pl.DataFrame):
        _workbook(content, file)
    elif suffix == ".xlsx":
        _workbook({"results": content}, file)
    elif suffix == ".parquet":
        content.write_parquet(file)
    else:
        _without_formulas(content).write_csv(file)


def _without_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before any text, in a cell or a header, that a spreadsheet would evaluate."""

    def inert(column: pl.Expr) -> pl.Expr:
        text = column.cast(pl.String)
        is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)
        return pl.when(is_formula).then("'" + text).otherwise(text).name.keep()

    headers = pl.DataFrame({"header": frame.columns}).select(inert(pl.col("header"))).to_series()
    frame = frame.with_columns(inert(pl.col(pl.String, pl.Categorical, pl.Enum)))
    return frame.rename(dict(zip(frame.columns, headers, strict=True)))


def _workbook(tables: Mapping[str, pl.DataFrame], file: IO[bytes]) -> None:
    """A table that is too long for one sheet goes on in the next."""
    from xlsxwriter import Workbook

    with Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
        for name, table in tables.items():
            for number, first in enumerate(range(0, max(table.height, 1), SHEET_ROWS), start=1):
                sheet = book.add_worksheet(name if number == 1 else f"{name} {number}")
                sheet.freeze_panes(1, 0)
                sheet.set_column(0, table.width - 1, 14)
                _write_row(sheet, 0, table.columns)
                for row, values in enumerate(table.slice(first, SHEET_ROWS).iter_rows(), start=1):
                    _write_row(sheet, row, values)


def _write_row(sheet: Any, row: int, values: Any) -> None:
    for column, value in enumerate(values):
        if isinstance(value, str) and value.startswith("<r>") and value.endswith("</r>"):
            # XlsxWriter would take this for its own markup. In pieces, it is escaped.
            sheet.write_rich_string(row, column, value[0], value[1], value[2:])
        elif isinstance(value, str) or (isinstance(value, float) and not math.isfinite(value)):
            sheet.write_string(row, column, str(value))
        elif value is not None:
            sheet.write(row, column, value)
