"""The short path to `Responses`, for answers that are already numbers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from nedelsky.arrays import Cells, Floats, Ints
from nedelsky.data.items import MAX_OPTIONS, SCORED, Codes, Item
from nedelsky.data.reading.blanks import check_blank, classify_blanks
from nedelsky.data.reading.booklets import find_booklets
from nedelsky.data.reading.crosses import choose_survivors, masks_of_array
from nedelsky.data.reading.design import apply_design, read_design
from nedelsky.data.reading.elements import read_elements
from nedelsky.data.reading.fields import ResponseFields
from nedelsky.data.reading.options import MissingCodes, TableSource
from nedelsky.data.reading.persons import PersonColumns, equal_weights, read_people
from nedelsky.data.reading.roles import Roles
from nedelsky.data.reading.scored import taken_as_scored
from nedelsky.errors import InputError
from nedelsky.readers import Table, is_frame, number_text, read_frame

# Few enough cells to stay in the cache, so that checking and narrowing them costs one trip to memory.
_CHUNK = 1 << 15
_USUAL_OPTIONS = 4


def interpret_matrix(
    choices: ArrayLike,
    key: Iterable[Any] | None,
    n_options: ArrayLike | None,
    blank: str | None,
    about: Mapping[str, ArrayLike | None],
    covariates: Any,
    missing_codes: MissingCodes,
    replicates: ArrayLike | None,
    design: TableSource | None,
    elements: TableSource | None,
    crossed: ArrayLike | None,
) -> ResponseFields:
    check_blank(blank)
    matrix = _matrix(choices)
    n_persons, n_items = matrix.shape
    keys = [SCORED] * n_items if key is None else list(key) if isinstance(key, Iterable) else [key]
    sizes = _sizes(n_options, keys, n_items)
    is_inferred = set(sizes) <= {None, 2} and _looks_scored(matrix, keys)
    # Beside a key of all 1s, a 2 counts the cells' values, and not options to guess among.
    items = _items([SCORED] * len(keys), [None] * n_items) if is_inferred else _items(keys, sizes)
    if elements is not None:
        items = tuple(read_elements(elements, items))
    cells, has_blanks = _narrow(matrix, items)
    masks = None if crossed is None else masks_of_array(crossed, n_persons, items)
    marks: Ints = np.zeros((0, 3), int)
    people = _people(n_persons, about, covariates, missing_codes, has_design=design is not None)
    weights = None if replicates is None else _replicates(n_persons, replicates)
    sections = () if design is None else read_design(design, items)
    codes, notes = Codes(blank=blank), tuple(people.notes)
    if has_blanks or sections:
        empty = cells < 0
        if masks is not None:
            marks = choose_survivors(cells, empty, marks, masks, items)
        administrations = apply_design(cells, empty, people.persons, sections, _place) if sections else []
        classify_blanks(cells, empty, items, blank, administrations)
        if blank is None and not sections:
            booklets = people.persons.get_column("booklet", default=None)
            if pattern := find_booklets(cells, empty, items, booklets):
                notes += (f"choices: {pattern.note}",)
    if weights is not None and "weight" not in people.persons.columns:
        notes += (equal_weights(weights),)
    if is_inferred:
        notes += (taken_as_scored([item.name for item in items]),)
    return ResponseFields(
        items,
        cells,
        people.persons,
        codes,
        notes,
        people.covariates,
        weights,
        sections,
        marks,
        masks,
        None,
        exact_scores={},
    )


def _is_scored(key: object) -> bool:
    return isinstance(key, str) and key == SCORED


def _sizes(n_options: ArrayLike | None, keys: Sequence[Any], n_items: int) -> list[int | None]:
    """Each item's number of options, or None where none is given."""
    error = InputError(
        f"n_options must be one number from 2 to {MAX_OPTIONS}, or one for each of {n_items} items."
    )
    try:
        given = np.asarray(np.nan if n_options is None else n_options, float)
    except (TypeError, ValueError):
        raise error from None
    is_valid = np.isnan(given) | np.isin(given, range(2, MAX_OPTIONS + 1))
    if given.shape not in ((), (n_items,)) or not is_valid.all():
        raise error
    sizes = [None if np.isnan(size) else int(size) for size in np.broadcast_to(given, n_items)]
    is_scored = list(map(_is_scored, keys))
    if given.ndim or all(is_scored) or len(keys) != n_items:
        return sizes
    return [None if scored else size for scored, size in zip(is_scored, sizes, strict=True)]


def _looks_scored(matrix: NDArray[Any], keys: Sequence[Any]) -> bool:
    all_ones = all(np.isscalar(key) and key == 1 for key in keys)
    return bool(all_ones and matrix.max() == 1 and (matrix == 0).any())


def _place(row: int, item: int | None) -> str:
    return f"choices[{row}]" if item is None else f"choices[{row}, {item}]"


def _matrix(choices: ArrayLike) -> NDArray[Any]:
    """The choices as a checked array, with -1 for every blank."""
    try:
        matrix = np.asarray(choices)
    except ValueError as error:
        raise InputError("choices must have the same number of items in every row.") from error
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(
            f"choices must have a row a person and a column an item, but has shape {matrix.shape}."
        )
    if matrix.dtype.kind not in "biuf":
        raise InputError(
            f"choices must hold numbers, not {matrix.dtype}. For labels, use Responses.from_frame."
        )
    if isinstance(choices, np.ma.MaskedArray):
        matrix = np.where(np.ma.getmaskarray(choices), np.nan, matrix)
    if matrix.dtype.kind == "f" and (is_nan := np.isnan(matrix)).any():
        return np.where(is_nan, -1, matrix)
    return matrix


def _items(keys: Sequence[Any], sizes: Sequence[int | None]) -> tuple[Item, ...]:
    if len(keys) != len(sizes):
        raise InputError(
            f"key has {len(keys)} entries, but choices has {len(sizes)} columns. Give one an item."
        )
    labels = tuple(map(str, range(MAX_OPTIONS)))
    items = []
    for column, (given, stated) in enumerate(zip(keys, sizes, strict=True)):
        name = f"i{column + 1:0{len(str(len(keys)))}}"
        if _is_scored(given):
            items.append(Item(name, labels[:2], (1,), scored=True, n_options=stated))
            continue
        size = stated or _USUAL_OPTIONS
        right = set(given) if isinstance(given, Iterable) else {given}
        if not right or not right < set(range(size)):
            raise InputError(
                f"key[{column}] is {given}, but must be an option from 0 to {size - 1}, "
                "or some but not all of them."
            )
        items.append(Item(name, labels[:size], tuple(sorted(map(int, right)))))
    return tuple(items)


def _narrow(matrix: NDArray[Any], items: Sequence[Item]) -> tuple[Cells, bool]:
    """A checked copy at one byte a cell, and whether it has a blank."""
    cells = np.empty(matrix.shape, dtype=np.int8)
    has_blanks, sizes = False, np.array([len(item.options) for item in items])
    smallest, step = sizes.min(), max(_CHUNK // len(sizes), 1)
    for start in range(0, len(matrix), step):
        chunk = matrix[start : start + step]
        low = chunk.min()
        if low < -1 or chunk.max() >= smallest or chunk.dtype.kind == "f":
            bad = (chunk < -1) | (chunk >= sizes) | (chunk != np.floor(chunk))
            if bad.any():
                row, column = np.argwhere(bad)[0]
                fix = (
                    "The item is taken as already scored: give its key if it is not."
                    if items[column].scored
                    else "Subtract 1 if options count from 1, or set n_options."
                )
                raise InputError(
                    f"choices[{start + row}, {column}] is {chunk[row, column]}, "
                    f"but must be an option from 0 to {sizes[column] - 1}, or -1 for a blank. {fix}"
                )
        has_blanks |= bool(low < 0)
        cells[start : start + step] = chunk
    return cells, has_blanks


def _people(
    n_persons: int,
    about: Mapping[str, ArrayLike | None],
    covariates: Any,
    missing_codes: MissingCodes,
    *,
    has_design: bool,
) -> PersonColumns:
    given = {
        role: _text(np.asanyarray(values), role, n_persons)
        for role, values in about.items()
        if values is not None
    }
    described = _covariates(n_persons, covariates)
    table = Table(
        "the arrays",
        (*given, *described),
        (*given.values(), *described.values()),
        np.arange(1, n_persons + 1),
    )
    roles = Roles({role: column for column, role in enumerate(given)}, range(len(given), len(table.header)))
    return read_people(table, roles, missing_codes, has_design=has_design)


def _covariates(n_persons: int, covariates: Any) -> dict[str, pl.Series]:
    if covariates is None:
        return {}
    if is_frame(covariates):
        table = read_frame(covariates, "covariates")
        covariates = {name: table.raw(column) for column, name in enumerate(table.header)}
    if not isinstance(covariates, Mapping):
        raise InputError("covariates must be a frame, or a mapping from each name to one value a person.")
    return {str(name): _text(np.asanyarray(values), name, n_persons) for name, values in covariates.items()}


def _replicates(n_persons: int, replicates: ArrayLike) -> Floats:
    weights = np.asarray(replicates)
    if (
        weights.dtype.kind not in "biuf"
        or weights.ndim != 2
        or len(weights) != n_persons
        or weights.shape[1] < 2
    ):
        raise InputError(
            f"replicates must be numbers, with a row for each of the {n_persons} people and two or more "
            f"columns, not {weights.dtype} of shape {weights.shape}."
        )
    if len(bad := np.argwhere(~(np.isfinite(weights) & (weights >= 0)))):
        row, column = bad[0]
        raise InputError(f"replicates[{row}, {column}] is {weights[row, column]}, but must be 0 or more.")
    if len(unused := np.flatnonzero(~weights.any(axis=0))):
        raise InputError(f"replicates[:, {unused[0]}]: every weight is 0.")
    return weights.astype(np.float64)


def _text(values: NDArray[Any], name: str, n_persons: int) -> pl.Series:
    if values.shape != (n_persons,):
        raise InputError(f"Give one {name} for each of the {n_persons} people, not shape {values.shape}.")
    if values.dtype.kind in "iuf":
        return number_text(np.asarray(values)).scatter(np.flatnonzero(np.ma.getmaskarray(values)), None)
    return pl.Series([None if _is_null(value) else str(value) for value in values.tolist()], dtype=pl.String)


def _is_null(value: object) -> bool:
    """Whether it is None, NaN or one of pandas's missing values."""
    return not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")
