"""Arrays, Series, mappings and frames as Python users pass them, with their labels and missing values."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeGuard

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nedelsky.errors import InputError
from nedelsky.readers import is_frame, number_text
from nedelsky.readers.frames import columns_of, row_labels
from nedelsky.text import fold, listed


def is_missing(value: object) -> bool:
    """Whether it is None, NaN, masked, or one of pandas's missing values."""
    return not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT", "--")


def is_many(value: object) -> TypeGuard[Any]:
    """Whether it holds values, and is not itself one."""
    return isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0


def numbers(values: Any, name: str, advice: str = "") -> NDArray[Any]:
    """An array of numbers or booleans, with NaN for what is missing. A plain array is not copied."""
    if is_frame(values):
        columns = [numbers(column.to_numpy(), name, advice) for column in columns_of(values, name).values()]
        return np.column_stack(columns) if columns else np.zeros((0, 0))
    if isinstance(values, list | tuple) and any(map(np.ma.isMaskedArray, values)):
        values = [row.tolist() if np.ma.isMaskedArray(row) else row for row in values]
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must have the same number of items in every row.") from error
    if np.ma.is_masked(values):
        array = np.where(np.ma.getmaskarray(values), np.nan, array) if array.dtype.kind in "biufO" else array
    if array.dtype == object:
        cells = [np.nan if is_missing(cell) else cell for cell in array.ravel().tolist()]
        array = np.array(cells).reshape(array.shape) if not any(map(is_many, cells)) else array
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold numbers, not {array.dtype}. {advice}".strip())
    return array


def names_in(values: object) -> list[str] | None:
    """The labels of a mapping or a pandas Series, unless they only count from 0."""
    labels = [str(label).strip() for label, _ in values.items()] if hasattr(values, "items") else []
    return None if sorted(labels) == sorted(map(str, range(len(labels)))) else labels


def for_each_item(values: Any, name: str, items: Sequence[str]) -> list[Any]:
    """Values in the order of the items, with None for any that is missing. Those with labels go by label."""
    if is_frame(values):
        raise InputError(f"`{name}` takes one value an item. For a table of keys, use Responses.from_frame.")
    if not hasattr(values, "items"):
        ordered = values.tolist() if isinstance(values, np.ndarray) else list(values)
        return [None if is_missing(value) else value for value in ordered]
    labels = [str(label).strip() for label, _ in values.items()]
    places = {spell(item): at for spell in (fold, str) for at, item in enumerate(items)}
    if names_in(values) is None and not places.keys() >= set(labels):
        places = {str(at): at for at in range(len(items))}
    found = [places.get(label, places.get(fold(label), -1)) for label in labels]
    if strange := [label for label, place in zip(labels, found, strict=True) if place < 0]:
        raise InputError(f"`{name}` names {listed(strange)}, but the items are {listed(items, 8)}.")
    if len(set(found)) < len(found):
        raise InputError(f"`{name}` names an item twice. Give each one value.")
    by_place = dict(zip(found, (value for _, value in values.items()), strict=True))
    return [None if is_missing(by_place.get(at)) else by_place[at] for at in range(len(items))]


def in_order_of(sheets: object, values: Any, name: str) -> Any:
    """Beside a pandas frame of `sheets`, pandas's values go by their index. Others go by position."""
    if not (hasattr(sheets, "iloc") and hasattr(sheets, "index") and hasattr(values, "iloc")):
        return values
    wanted, found = sheets.index, values.index
    if wanted.equals(found):
        return values
    if found.is_unique and wanted.isin(found).all() and (row_labels(values) or len(found) != len(wanted)):
        return values.loc[wanted]
    if not row_labels(values) and not (wanted.is_unique and wanted.isin(found).all()):
        return values
    raise InputError(
        f"`{name}` and the sheets have different indexes, so their rows could be matched by label or by "
        "position. Give both the same index, or pass an array to go by position."
    )


def for_each_person(values: Any, name: str, n_persons: int) -> pl.Series:
    """The values as text, with null for any that is missing."""
    if isinstance(values, Mapping):
        raise InputError(f"Give one {name} for each of the {n_persons} people, in order, and not a mapping.")
    if hasattr(values, "iloc") or isinstance(values, pl.Series):
        # As an array, integers with a gap would become floats, which round a long id.
        values = values.to_list() if len(values.shape) == 1 and _has_gaps(values) else values.to_numpy()
    array = np.array(values, object) if isinstance(values, list | tuple) else np.asanyarray(values)
    if array.shape != (n_persons,):
        raise InputError(f"Give one {name} for each of the {n_persons} people, not shape {array.shape}.")
    if array.dtype.kind in "iuf":
        return number_text(np.asarray(array)).scatter(np.flatnonzero(np.ma.getmaskarray(array)), None)
    texts = pl.Series(list(map(text_of, array.tolist())), dtype=pl.String)
    return texts.replace(["False", "True"], ["0", "1"]) if name == "weight" else texts


def text_of(value: object) -> str | None:
    """A value as a sheet would have it: 7, and not 7.0."""
    if is_missing(value):
        return None
    return str(int(value) if isinstance(value, float | np.floating) and value.is_integer() else value)


def _has_gaps(series: Any) -> bool:
    return bool(series.has_nulls() if isinstance(series, pl.Series) else series.hasnans)
