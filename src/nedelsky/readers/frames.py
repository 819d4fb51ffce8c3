"""Read a pandas, Polars or Arrow frame."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nedelsky.errors import InputError
from nedelsky.readers.encoded import EncodedColumn, categorical, repeats
from nedelsky.readers.limits import check_width, checked
from nedelsky.readers.table import HEADER_WITHIN, Column, Table
from nedelsky.threads import in_parallel

if TYPE_CHECKING:
    import narwhals as nw


def is_frame(thing: object) -> bool:
    return isinstance(thing, pl.LazyFrame) or hasattr(thing, "columns")


def read_frame(native: Any, source: str) -> Table:
    """The frame's cells as text. Rows are numbered from 1."""
    if isinstance(native, pl.LazyFrame):
        # As plain text, a cell would take 16 bytes.
        texts = native.head(HEADER_WITHIN).select(pl.col(pl.String)).collect()
        few = [column.name for column in texts if repeats(column.to_list())]
        native = native.cast(dict.fromkeys(few, categorical())).collect(engine="streaming")
    names, series = (
        (native.columns, native.get_columns())
        if isinstance(native, pl.DataFrame)
        else _foreign(native, source)
    )
    check_width(source, len(names))
    header, n_rows = tuple(str(name).strip() for name in names), len(series[0]) if series else 0
    return checked(Table(source, header, tuple(in_parallel(_column, series)), np.arange(1, n_rows + 1)))


def _foreign(native: Any, source: str) -> tuple[list[str], list[pl.Series]]:
    import narwhals as nw  # Deferred: the command line never needs it.

    if nw.dependencies.is_pandas_dataframe(native):
        # An index with a name holds data, usually the id.
        native = native.reset_index([name for name in native.index.names if name and name not in native])
    try:
        frame = nw.from_native(native)
    except (TypeError, nw.exceptions.DuplicateError) as error:
        raise InputError(
            f"{source} must be a pandas, Polars or Arrow frame with distinct column names. {error}"
        ) from error
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    return frame.columns, list(map(_series, frame.iter_columns()))


def _series(column: "nw.Series[Any]") -> pl.Series:
    native = column.to_native()
    if hasattr(native, "chunks") or getattr(native.dtype, "storage", None) == "pyarrow":
        return pl.Series(native)
    # Otherwise only NumPy arrays and lists cross between libraries, so that pandas needs no pyarrow.
    if column.dtype.is_numeric() and not column.dtype.is_decimal():
        # Left in, nulls would turn integers into floats and round a long id.
        cells = pl.Series(column.fill_null(0).to_numpy())
    else:
        cells = pl.Series(list(map(str, column.to_list())), dtype=pl.String)
    return cells.scatter(np.flatnonzero(column.is_null().to_numpy()), None)


def _column(cells: pl.Series) -> Column:
    if isinstance(cells.dtype, pl.Categorical | pl.Enum):
        return EncodedColumn.of(cells)
    if cells.dtype.is_numeric() and repeats(cells.head(HEADER_WITHIN).to_list()):
        values = cells.unique()
        codes = cells.replace_strict(values, np.arange(len(values), dtype=np.min_scalar_type(len(values))))
        return EncodedColumn(number_text(values).fill_null("").to_list(), codes.to_numpy())
    if cells.dtype.is_numeric():
        return number_text(cells)
    if cells.dtype == pl.String:
        return cells
    return pl.Series([None if cell is None else str(cell) for cell in cells.to_list()], dtype=pl.String)


def number_text(values: pl.Series | NDArray[Any]) -> pl.Series:
    """Numbers as text, with null for NaN. One NaN makes floats of integers, but 7 must not become "7.0"."""
    numbers = pl.Series(values)
    if not numbers.dtype.is_float():
        return numbers.cast(pl.String)
    numbers = numbers.fill_nan(None)
    whole = numbers.cast(pl.Int64, strict=False)
    return (whole if whole.eq_missing(numbers).all() else numbers).cast(pl.String)
