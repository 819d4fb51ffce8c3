"""The short path to `Responses`, for answers that are already numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from nedelsky.arrays import Cells, Floats, Ints
from nedelsky.data.items import Codes, Item
from nedelsky.data.reading.arguments import for_each_person, in_order_of, is_many, numbers
from nedelsky.data.reading.blanks import check_blank, classify_blanks
from nedelsky.data.reading.booklets import find_booklets
from nedelsky.data.reading.crosses import choose_survivors, masks_of_array
from nedelsky.data.reading.design import apply_design, read_design
from nedelsky.data.reading.elements import read_elements
from nedelsky.data.reading.fields import ResponseFields
from nedelsky.data.reading.numbered import default_names, numbered_items, with_scores
from nedelsky.data.reading.options import MissingCodes, TableSource
from nedelsky.data.reading.persons import PersonColumns, read_people
from nedelsky.data.reading.replicates import BOTH_OR_REPLICATES, check_replicates
from nedelsky.data.reading.roles import Roles
from nedelsky.data.reading.scored import taken_as_scored
from nedelsky.data.reading.topics import with_listed_topics
from nedelsky.errors import InputError
from nedelsky.readers import Table, is_frame, read_frame
from nedelsky.readers.frames import columns_of, row_labels
from nedelsky.text import fold

# Few enough cells to stay in the cache, so that checking and narrowing them costs one trip to memory.
_CHUNK = 1 << 15


def interpret_matrix(
    choices: Any,
    about: Mapping[str, Any],
    *,
    key: Any,
    n_options: Any,
    max_score: Any,
    topics: Any,
    blank: str | None,
    covariates: Any,
    missing_codes: MissingCodes,
    replicates: ArrayLike | None,
    design: TableSource | None,
    elements: TableSource | None,
    crossed: ArrayLike | None,
) -> ResponseFields:
    """`about` has the values with a role, such as the group. `Responses.from_array` documents the rest."""
    check_blank(blank)
    about = {role: in_order_of(choices, values, role) for role, values in about.items() if values is not None}
    covariates = _covariates(choices, covariates)
    replicates = in_order_of(choices, replicates, "replicates")
    matrix, names, about = _of_frame(choices, about) if is_frame(choices) else (choices, None, about)
    matrix = _matrix(matrix)
    n_persons, n_items = matrix.shape
    items, is_inferred = numbered_items(
        matrix, names or default_names(n_items, key), key, n_options, has_maxima=max_score is not None
    )
    exact_scores: dict[int, Floats] = {}
    if max_score is not None:
        matrix, items, exact_scores = with_scores(matrix, items, max_score)
    topic_notes: list[str] = []
    if topics is not None:
        placed, topic_notes = with_listed_topics(items, topics)
        items = tuple(placed)
    if elements is not None:
        items = tuple(read_elements(elements, items))
    cells, has_blanks = _narrow(matrix, items)
    masks = None if crossed is None else masks_of_array(_crosses(crossed), n_persons, items)
    marks: Ints = np.zeros((0, 3), int)
    people = _people(n_persons, about, covariates, missing_codes, has_design=design is not None)
    weights = None if replicates is None else _replicates(n_persons, replicates)
    sections = () if design is None else read_design(design, items)
    codes, notes = Codes(blank=blank), (*topic_notes, *people.notes)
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
    if weights is not None:
        if people.replicates is not None:
            raise InputError(BOTH_OR_REPLICATES)
        full = people.persons["weight"].to_numpy() if "weight" in about else None
        notes += (*check_replicates(weights, full),)
    if is_inferred:
        notes += (taken_as_scored([item.name for item in items]),)
    return ResponseFields(
        items,
        cells,
        people.persons,
        codes,
        notes,
        people.covariates,
        people.replicates if weights is None else weights,
        sections,
        marks,
        masks,
        None,
        exact_scores,
        has_zones="zone" in about,
    )


def _of_frame(frame: Any, about: Mapping[str, Any]) -> tuple[pl.DataFrame, list[str] | None, dict[str, Any]]:
    """Its columns of answers, their names unless they only count from 0, and `about` with what it adds.

    A role may name a column, which is then no item. The ids are in a column `id`, or else in the index.
    """
    columns = columns_of(frame, "choices")
    names = {spell(name): name for spell in (fold, str) for name in columns}
    roles = {"id": "id"} if "id" in names else {}
    roles |= {role: str(name) for role, name in about.items() if not is_many(name)}
    taken = {role: names.get(name, names.get(fold(name), "")) for role, name in roles.items()}
    if lacking := [role for role, name in taken.items() if not name]:
        raise InputError(f"choices has no column {roles[lacking[0]]} to take as the {lacking[0]}.")
    given = {"id": labels.texts} if (labels := row_labels(frame)) else {}
    given |= {role: columns[name] for role, name in taken.items()}
    given |= {role: values for role, values in about.items() if is_many(values)}
    answers = {name: column for name, column in columns.items() if name not in taken.values()}
    is_counted = list(answers) == list(map(str, range(len(answers))))
    return pl.DataFrame(answers), None if is_counted else list(answers), given


def _crosses(crossed: ArrayLike) -> ArrayLike:
    """What is masked was not crossed out."""
    return crossed.filled(0) if isinstance(crossed, np.ma.MaskedArray) else crossed


def _place(row: int, item: int | None) -> str:
    return f"choices[{row}]" if item is None else f"choices[{row}, {item}]"


def _matrix(choices: ArrayLike) -> NDArray[Any]:
    """The choices as a checked array, with -1 for every blank."""
    matrix = numbers(choices, "choices", "For labels, use Responses.from_frame.")
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(
            f"choices must have a row a person and a column an item, but has shape {matrix.shape}."
        )
    if matrix.dtype.kind == "f" and (is_nan := np.isnan(matrix)).any():
        return np.where(is_nan, -1, matrix)
    return matrix.view(np.int8) if matrix.dtype.kind == "b" else matrix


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
                    "The item is taken as scored 0 or 1: give its max_score, or its key if it is a choice."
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
    about: Mapping[str, Any],
    covariates: Mapping[str, Any],
    missing_codes: MissingCodes,
    *,
    has_design: bool,
) -> PersonColumns:
    given = {role: for_each_person(values, role, n_persons) for role, values in about.items()}
    described = {name: for_each_person(values, name, n_persons) for name, values in covariates.items()}
    table = Table(
        "the arrays",
        (*given, *described),
        (*given.values(), *described.values()),
        np.arange(1, n_persons + 1),
    )
    roles = Roles({role: column for column, role in enumerate(given)}, range(len(given), len(table.header)))
    return read_people(table, roles, missing_codes, has_design=has_design)


def _covariates(choices: Any, covariates: Any) -> dict[str, Any]:
    if covariates is None:
        return {}
    if is_frame(covariates):
        table = read_frame(in_order_of(choices, covariates, "covariates"), "covariates")
        covariates = {name: table.raw(column) for column, name in enumerate(table.header)}
    if not isinstance(covariates, Mapping):
        raise InputError("covariates must be a frame, or a mapping from each name to one value a person.")
    return {str(name): in_order_of(choices, values, str(name)) for name, values in covariates.items()}


def _replicates(n_persons: int, replicates: ArrayLike) -> Floats:
    weights = numbers(replicates, "replicates")
    if weights.ndim != 2 or len(weights) != n_persons or weights.shape[1] < 2:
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
