"""Tables as CSV, Parquet or an Excel workbook. In none of them can a user's text become a formula."""

import io
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import polars as pl
lazy from xlsxwriter import Workbook
lazy from xlsxwriter.exceptions import FileCreateError

type Content = str | bytes | pl.DataFrame | Mapping[str, pl.DataFrame] | Callable[[Path], None]
"""Text or bytes; a table, in the format of its suffix; a workbook's sheets; or a function that saves."""

SHEET_ROWS = 2**20 - 1
_FORMULA = r"^\s*[=+\-@]"
_SIGNED_NUMBER = r"^[+-]([0-9]+\.?[0-9]*|\.[0-9]+)$"


def dump(
    content: str | bytes | pl.DataFrame | Mapping[str, pl.DataFrame], suffix: str, file: IO[bytes]
) -> None:
    if isinstance(content, str | bytes):
        file.write(content.encode() if isinstance(content, str) else content)
    elif not isinstance(content, pl.DataFrame):
        _workbook(content, file)
    elif suffix == ".xlsx":
        _workbook({"results": content}, file)
    elif suffix == ".parquet":
        # Given the file, Polars would report a full disk as an error of its own.
        content.write_parquet(packed := io.BytesIO())
        file.write(packed.getbuffer())
    else:
        _without_formulas(content).write_csv(file, include_bom=not _is_ascii(content))


def csv_text(frame: pl.DataFrame) -> str:
    """A table for another program to import, and so with no byte-order mark."""
    return _without_formulas(frame).write_csv()


def is_formula(text: pl.Expr) -> pl.Expr:
    """Whether a spreadsheet would evaluate the text."""
    return text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)


def _is_ascii(frame: pl.DataFrame) -> bool:
    """If not, Excel needs a byte-order mark. Some programs trip on one, so other files go without."""
    texts = frame.select(pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)).get_columns()
    return "".join(frame.columns).isascii() and all(
        (text.str.len_bytes() == text.str.len_chars()).all() for text in texts
    )


def _without_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before any text, in a cell or a header, that a spreadsheet would evaluate."""

    def inert(column: pl.Expr) -> pl.Expr:
        text = column.cast(pl.String)
        return pl.when(is_formula(text)).then("'" + text).otherwise(text).name.keep()

    headers = pl.DataFrame({"header": frame.columns}).select(inert(pl.col("header"))).to_series()
    frame = frame.with_columns(inert(pl.col(pl.String, pl.Categorical, pl.Enum)))
    return frame.rename(dict(zip(frame.columns, headers, strict=True)))


def _workbook(tables: Mapping[str, pl.DataFrame], file: IO[bytes]) -> None:
    # The library keeps rows in scratch files, which hold people's results and must not outlast a failure.
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        packed = io.BytesIO()
        book = Workbook(packed, {"constant_memory": True, "use_zip64": True, "tmpdir": scratch})
        try:
            for name, table in tables.items():
                _write_sheets(book, name, table)
            book.close()
        except FileCreateError as error:
            raise OSError(*error.args[0].args) from error
        finally:
            _close_scratch_files(book)
    file.write(packed.getbuffer())


def _close_scratch_files(book: Any) -> None:
    """After a failure the library leaves them open, and Python would report it again as it collects them."""
    for sheet in book.worksheets():
        for scratch in filter(None, (sheet.row_data_fh, sheet.fh)):
            with suppress(OSError):
                scratch.close()


def _write_sheets(book: Any, name: str, table: pl.DataFrame) -> None:
    """A table that is too long for one sheet goes on in the next."""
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
