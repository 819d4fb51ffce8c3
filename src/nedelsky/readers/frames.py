"""Read a pandas, Polars or Arrow frame."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
lazy import narwhals as nw

from nedelsky.errors import InputError
from nedelsky.readers.encoded import EncodedColumn, categorical, repeats
from nedelsky.readers.limits import check_width, checked
from nedelsky.readers.table import HEADER_WITHIN, Column, Table
from nedelsky.threads import in_parallel


class RowLabels(NamedTuple):
    """A pandas index, as text."""

    name: str | None
    texts: pl.Series


def is_frame(thing: object) -> bool:
    return isinstance(thing, pl.LazyFrame) or hasattr(thing, "columns")


def read_frame(native: Any, source: str, is_numeric: Callable[[str], bool] = lambda _: False) -> Table:
    """The frame's cells as text, with booleans as 0 and 1 in a column that `is_numeric`."""
    if isinstance(native, pl.LazyFrame):
        # As plain text, a cell would take 16 bytes.
        texts = native.head(HEADER_WITHIN).select(pl.col(pl.String)).collect()
        few = [column.name for column in texts if repeats(column.to_list())]
        native = native.cast(dict.fromkeys(few, categorical())).collect(engine="streaming")
    if hasattr(native, "reset_index"):
        # A pandas index with a name holds data, usually the id.
        native = native.reset_index([name for name in native.index.names if name and name not in native])
    names, series = _named_columns(native, source)
    check_width(source, len(names))
    header, n_rows = tuple(str(name).strip() for name in names), len(series[0]) if series else 0
    series = [
        cells.cast(pl.UInt8) if cells.dtype == pl.Boolean and is_numeric(name) else cells
        for name, cells in zip(header, series, strict=True)
    ]
    return checked(Table(source, header, tuple(in_parallel(_column, series)), np.arange(1, n_rows + 1)))


def columns_of(native: Any, source: str) -> dict[str, pl.Series]:
    """The frame's columns by name, in their own types."""
    names, series = _named_columns(native, source)
    if len(columns := dict(zip((str(name).strip() for name in names), series, strict=True))) < len(names):
        raise InputError(f"{source} must have distinct column names.")
    return columns


def row_labels(native: Any) -> RowLabels | None:
    """The index of a pandas frame or Series, unless it has several levels or only counts the rows from 0."""
    if not hasattr(native, "iloc") or (index := native.index).nlevels > 1:
        return None
    if index.name is None and index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index))):
        return None
    return RowLabels(index.name, read_frame(index.to_frame(index=False, name="id"), "the index").raw(0))


def _named_columns(native: Any, source: str) -> tuple[list[str], list[pl.Series]]:
    if isinstance(native, pl.DataFrame):
        return native.columns, native.get_columns()
    try:
        frame = nw.from_native(native)
    except (TypeError, nw.exceptions.DuplicateError) as error:
        raise InputError(
            f"{source} must be a pandas, Polars or Arrow frame with distinct column names. {error}"
        ) from error
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    return frame.columns, list(map(_series, frame.iter_columns()))


def _series(column: nw.Series[Any]) -> pl.Series:
    native = column.to_native()
    if hasattr(native, "chunks") or getattr(native.dtype, "storage", None) == "pyarrow":
        return pl.Series(native)
    # Otherwise only NumPy arrays and lists cross between libraries, so that pandas needs no pyarrow.
    if column.dtype.is_numeric() and not column.dtype.is_decimal():
        # Left in, nulls would turn integers into floats and round a long id.
        cells = pl.Series(column.fill_null(0).to_numpy())
    else:
        cells = _of_objects(column.to_list(), column.is_null().to_list())
    return cells.scatter(np.flatnonzero(column.is_null().to_numpy()), None)


def _of_objects(values: list[Any], is_null: list[bool]) -> pl.Series:
    """Python's own objects. Booleans and numbers keep their type, so that 1.0 is the same answer as 1."""
    filled = [None if null else value for value, null in zip(values, is_null, strict=True)]
    kinds = {np.dtype(kind).kind for kind in set(map(type, filled)) - {type(None)}}
    if kinds == {"b"}:
        return pl.Series([None if value is None else bool(value) for value in filled], dtype=pl.Boolean)
    if kinds and kinds <= set("iuf") and all(value is None or abs(value) < 2**53 for value in filled):
        return pl.Series([None if value is None else float(value) for value in filled], dtype=pl.Float64)
    return pl.Series([None if value is None else str(value) for value in filled], dtype=pl.String)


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
