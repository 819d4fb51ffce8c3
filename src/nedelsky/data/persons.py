"""Who each row is: id, group, booklet and weight."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from nedelsky.data.numbers import read_numbers
from nedelsky.errors import InputError
from nedelsky.readers import Table, fold, listed


def row_numbers(n_persons: int) -> pl.Series:
    return pl.int_range(1, n_persons + 1, eager=True).cast(pl.String).alias("id")


def find_roles(table: Table, names: Mapping[str, str | None]) -> dict[str, int]:
    """The column that plays each named role. One called `id` is the identifier unless another is named."""
    roles = {}
    for role, name in names.items():
        if name is None:
            continue
        if (column := table.find(name)) is None:
            raise InputError(
                f"{table.source} has no column {name}, which --{role} names. "
                f"Its columns are {listed(table.header, 8)}."
            )
        roles[role] = column
    if "id" not in roles and (column := table.find("id")) is not None:
        roles["id"] = column
    return roles


def read_persons(table: Table, roles: Mapping[str, int]) -> tuple[pl.DataFrame, list[str]]:
    """One row a person, and notes on ids and groups that may be slips."""
    persons = {"id": row_numbers(len(table))}
    notes = []
    if "id" in roles:
        persons["id"] = table.text(roles["id"])
        notes += _doubtful_ids(table, persons["id"])
    elif len(gaps := np.flatnonzero(np.diff(table.lines) > 1)):
        notes.append(
            f"{table.place(gaps[0] + 1)}: empty rows, the first just above this one, "
            "were not counted as people. To keep a wholly blank sheet, add an id column."
        )
    for role in ("group", "booklet", "weight"):
        if role not in roles:
            continue
        persons[role] = table.text(roles[role])
        if len(missing := (persons[role] == "").arg_true()):
            raise InputError(
                f"{table.place(missing[0], roles[role])}: the {role} is missing. "
                "Fill it in, or delete the row."
            )
        if role == "weight":
            persons[role] = pl.Series(read_numbers(table, roles[role]))
            if not persons[role].sum():
                raise InputError(f"{table.source}, column {table.header[roles[role]]}: every weight is 0.")
        else:
            notes += _near_twins(role, persons[role])
    return pl.DataFrame(persons), notes


def _doubtful_ids(table: Table, ids: pl.Series) -> list[str]:
    notes = []
    nameless = (ids == "").to_numpy()
    if nameless.any():
        notes.append(f"{table.source}: no id in row {listed(table.lines[nameless].tolist())}.")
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
