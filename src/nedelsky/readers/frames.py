"""Read a pandas, Polars or Arrow frame."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nedelsky.errors import InputError
from nedelsky.readers.table import Table

if TYPE_CHECKING:
    import narwhals as nw


def is_frame(thing: object) -> bool:
    return isinstance(thing, pl.LazyFrame) or hasattr(thing, "columns")


def read_frame(native: Any, source: str) -> Table:
    """The frame's cells as text. Rows are numbered from 1."""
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

    header = tuple(str(name).strip() for name in frame.columns)
    return Table(source, header, tuple(map(_text, frame.iter_columns())), np.arange(1, len(frame) + 1))


def _text(column: "nw.Series[Any]") -> pl.Series:
    native = column.to_native()
    if isinstance(native, pl.Series) and native.dtype in (pl.String, pl.Categorical, pl.Enum):
        return native.cast(pl.String)
    # Only NumPy arrays and lists cross between libraries, so that pandas needs no pyarrow.
    if column.dtype.is_integer() or column.dtype.is_float():
        # Left in, nulls would turn integers into floats and round a long id.
        text = number_text(column.fill_null(0).to_numpy())
    else:
        text = pl.Series(list(map(str, column.to_list())), dtype=pl.String)
    return text.scatter(np.flatnonzero(column.is_null().to_numpy()), None)


def number_text(values: NDArray[Any]) -> pl.Series:
    """Numbers as text, with null for NaN. One NaN makes floats of integers, but 7 must not become "7.0"."""
    numbers = pl.Series(values, nan_to_null=True)
    whole = numbers.cast(pl.Int64, strict=False)
    return (whole if whole.eq_missing(numbers).all() else numbers).cast(pl.String)
