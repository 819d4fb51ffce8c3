"""Who each row is: id, group, booklet, cluster, weights and covariates."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl

from nedelsky.arrays import Floats
from nedelsky.data.reading.codes import NOTHING
from nedelsky.data.reading.numbers import as_numbers, read_numbers
from nedelsky.data.reading.roles import Roles
from nedelsky.errors import InputError
from nedelsky.readers import Table
from nedelsky.text import fold, listed

# A covariate with more different numbers than this is a quantity, even if some cell is a word.
_MOST_LEVELS = 10


class People(NamedTuple):
    """The fields of `Responses` that describe people, and notes on what may be slips."""

    persons: pl.DataFrame
    covariates: pl.DataFrame | None
    replicates: Floats | None
    notes: list[str]


def row_numbers(n_persons: int) -> pl.Series:
    return pl.int_range(1, n_persons + 1, eager=True).cast(pl.String).alias("id")


def read_people(table: Table, roles: Roles) -> People:
    single, notes = roles.single, []
    persons = {"id": table.text(single["id"]) if "id" in single else row_numbers(len(table))}
    if "id" in single:
        notes += _doubtful_ids(table, persons["id"])
    elif len(gaps := np.flatnonzero(np.diff(table.lines) > 1)):
        notes.append(
            f"{table.place(gaps[0] + 1)}: empty rows, the first just above this one, "
            "were not counted as people. To keep a wholly blank sheet, add an id column."
        )
    for role in ("group", "booklet", "cluster"):
        if role in single:
            persons[role] = _complete(table, single[role], role)
            notes += _near_twins(role, persons[role])
    if "weight" in single:
        persons["weight"] = pl.Series(_weights(table, single["weight"]))
    elif roles.replicates:
        notes.append("There are replicate weights but no --weight, so the estimates weigh everyone equally.")
    covariates = {table.header[column]: _covariate(table, column) for column in roles.covariates}
    return People(
        pl.DataFrame(persons),
        pl.DataFrame(covariates) if covariates else None,
        np.array([_weights(table, column) for column in roles.replicates]).T if roles.replicates else None,
        notes,
    )


def _complete(table: Table, column: int, role: str, nothing: Collection[str] = ()) -> pl.Series:
    text = table.text(column)
    absent = text.str.to_uppercase().is_in(list(nothing)) if nothing else text == ""
    if absent.any():
        raise InputError(
            f"{table.place(absent.arg_true()[0], column)}: the {role} is missing. "
            "Fill it in, or delete the row."
        )
    return text


def _weights(table: Table, column: int) -> Floats:
    _complete(table, column, "weight")
    weights = read_numbers(table, column)
    if not weights.any():
        raise InputError(f"{table.source}, column {table.header[column]}: every weight is 0.")
    return weights


def _covariate(table: Table, column: int) -> pl.Series:
    text = _complete(table, column, "covariate", NOTHING)
    numbers = as_numbers(text)
    is_number = np.isfinite(numbers)
    if is_number.all():
        return pl.Series(numbers)
    # Taken as text, one slip would turn a quantity into hundreds of categories.
    if len(np.unique(numbers[is_number])) > _MOST_LEVELS:
        row = int(is_number.argmin())
        raise InputError(
            f"{table.place(row, column)}: {text[row]!r} is not a number, but others in this covariate are. "
            "Write the whole column like -1234.5, or give every category a name."
        )
    return text


def _doubtful_ids(table: Table, ids: pl.Series) -> list[str]:
    notes = []
    nameless = (ids == "").to_numpy()
    if nameless.any():
        notes.append(f"{table.source}: no id in row {listed(table.lines[nameless].tolist())}.")
    # Sorting hashes is much quicker than comparing texts.
    if np.diff(np.sort(ids.hash().to_numpy())).all():
        return notes
    repeats = np.flatnonzero(~ids.is_first_distinct().to_numpy() & ~nameless)
    if len(repeats):
        names = [
            f"{name} (row {line})" for name, line in zip(ids[repeats], table.lines[repeats], strict=True)
        ]
        notes.append(f"{table.source}: repeated id {listed(names)}. Each row is kept as a person of its own.")
    return notes


def _near_twins(role: str, names: pl.Series) -> list[str]:
    first: dict[str, str] = {}
    twins = [
        f"{first[fold(name)]} and {name}"
        for name in names.unique().sort()
        if first.setdefault(fold(name), name) != name
    ]
    return (
        [f"These {role}s differ only in case or spacing, and are kept apart: {listed(twins)}."]
        if twins
        else []
    )
