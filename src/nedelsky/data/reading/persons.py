"""Who each row is: id, group, booklet, cluster, weights, covariates and flags."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Floats
from nedelsky.data.items import MISSING_LABEL
from nedelsky.data.reading.codes import EMPTY_TEXTS
from nedelsky.data.reading.covariates import holds, read_covariate
from nedelsky.data.reading.numbers import read_numbers
from nedelsky.data.reading.options import MissingCodes
from nedelsky.data.reading.replicates import BOTH_OR_REPLICATES, check_replicates, zone_replicates
from nedelsky.data.reading.roles import Roles, stated_codes
from nedelsky.data.reading.sentinels import find_sentinels, spelled
from nedelsky.data.reading.spellings import one_spelling
from nedelsky.errors import Answer, InputError, asking
from nedelsky.readers import Table
from nedelsky.text import keyword, listed

_ZONING = ("zone", "zone_half")


class PersonColumns(NamedTuple):
    """The fields of `Responses` that describe people, and notes on what may be slips."""

    persons: pl.DataFrame
    covariates: pl.DataFrame | None
    replicates: Floats | None
    notes: list[str]


def row_numbers(n_persons: int) -> pl.Series:
    return pl.int_range(1, n_persons + 1, eager=True).cast(pl.String).alias("id")


def read_people(
    table: Table,
    roles: Roles,
    missing_codes: MissingCodes = None,
    item_codes: Collection[str] = (),
    *,
    has_design: bool = False,
) -> PersonColumns:
    """Read the columns that describe people.

    `item_codes` are the codes declared for the items. With a design, booklets keep their exact spelling.
    """
    single, notes = roles.single, list[str]()
    stated = stated_codes(table, missing_codes)
    persons = {"id": table.text(single["id"]) if "id" in single else row_numbers(len(table))}
    is_repeated = np.zeros(len(table), np.bool_)
    if "id" in single:
        is_repeated, notes = _doubtful_ids(table, persons["id"])
    elif len(gaps := np.flatnonzero(np.diff(table.lines) > 1)):
        notes.append(
            f"{table.place(gaps[0] + 1)}: empty rows, the first just above this one, "
            "were not counted as people. To keep a wholly blank sheet, add an id column."
        )
    for role in ("group", "booklet", "cluster", "room"):
        if (column := single.get(role)) is None:
            continue
        if role != "booklet":
            persons[role], remarks = _labels(table, column, role, stated.get(column, ()))
        else:
            exact = _complete(table, column, role, stated.get(column, ()))
            persons[role], remarks = (exact, []) if has_design else one_spelling(table, column, "booklets")
        notes += remarks
        if role == "group" and column not in stated:
            notes += _unknown_group(persons[role], table.header[column])
    if (column := single.get("weight")) is not None:
        weights = _weights(table, column, stated.get(column, ()))
        if column not in stated:
            _refuse_coded_weights(table, column, weights)
        persons["weight"] = pl.Series(weights)
    if "flags" in single or is_repeated.any():
        repeated = pl.Series(["", ";repeated_id"]).gather(is_repeated.astype(np.uint8))
        persons["flags"] = (table.text(single.get("flags")) + repeated).str.strip_chars(";")
    replicates, remarks = _replicates(table, roles, stated, persons.get("weight"))
    notes += remarks
    covariates = {}
    for column in roles.covariates:
        covariates[table.header[column]], remarks = read_covariate(
            table, column, stated.get(column), item_codes
        )
        notes += remarks
    return PersonColumns(
        pl.DataFrame(persons), pl.DataFrame(covariates) if covariates else None, replicates, notes
    )


def _replicates(
    table: Table, roles: Roles, stated: Mapping[int, Collection[str]], weight: pl.Series | None
) -> tuple[Floats | None, list[str]]:
    """`Responses.replicates`, and notes."""
    weights = None if weight is None else weight.to_numpy()
    if not (zoning := {role: roles.single[role] for role in _ZONING if role in roles.single}):
        if not roles.replicates:
            return None, []
        given = np.array([_weights(table, at, stated.get(at, ())) for at in roles.replicates]).T
        return given, check_replicates(given, weights, [table.header[at] for at in roles.replicates])
    if len(zoning) == 1 or roles.replicates:
        raise InputError(BOTH_OR_REPLICATES)
    zones, halves = (
        _complete(table, at, role.replace("_", " "), [*EMPTY_TEXTS, *stated.get(at, ())]).alias(
            table.header[at]
        )
        for role, at in zoning.items()
    )
    built, notes = zone_replicates(zones, halves, np.ones(len(table)) if weights is None else weights)
    note = f"Replicate weights are built from the {built.shape[1]} zones of {zones.name} and {halves.name}."
    return built, [note + " There is no `weight`, so everyone weighs the same." * (weights is None), *notes]


def _labels(table: Table, column: int, role: str, codes: Collection[str]) -> tuple[pl.Series, list[str]]:
    """Each person's group or cluster, and notes. Those who have none are put together."""
    name, text = table.header[column], table.text(column)
    if (missing := (text == "").to_numpy() | holds(text, codes)).all():
        raise InputError(
            f"{table.source}, column {name}: the {role} is missing for everyone. Leave out `{role}`."
        )
    labels, notes = one_spelling(table, column, f"{role}s", missing)
    if not missing.any():
        return labels, notes
    note = (
        f"The {role} is missing in row {listed(table.lines[missing].tolist())} of column {name}. "
        f"Those people are kept, as a {role} of their own called {MISSING_LABEL}."
    )
    return labels.clone().scatter(np.flatnonzero(missing), MISSING_LABEL), [*notes, note]


def _complete(table: Table, column: int, role: str, codes: Collection[str]) -> pl.Series:
    text = table.text(column)
    absent = (text == "").to_numpy() | holds(text, codes)
    if absent.any():
        raise InputError(
            f"{table.place(absent.argmax(), column)}: the {role} is missing. Fill it in, or delete the row."
        )
    return text


def _weights(table: Table, column: int, codes: Collection[str]) -> Floats:
    _complete(table, column, "weight", codes)
    weights = read_numbers(table, column)
    if not weights.any():
        raise InputError(f"{table.source}, column {table.header[column]}: every weight is 0.")
    return weights


def _refuse_coded_weights(table: Table, column: int, weights: Floats) -> None:
    """Stop at a weight that looks like a missing code. A 9 is ordinary, and so is a stratum's shared 98."""
    sure, doubtful = find_sentinels(weights[weights > 0])
    nines = [code for code in doubtful if code == weights.max() and set(spelled(code)) <= set("9.")]
    if codes := [code for code in (*sure, *nines) if code > 9 and spelled(code).startswith("9")]:
        row = int(np.isin(weights, codes).argmax())
        raise asking(
            f"{table.place(row, column)}: the weight {spelled(weights[row])} stands apart from the others, "
            "like a code for a missing value. If it is one, fill in the weight or delete the row; "
            f"if it is real, say {keyword('missing_codes', f'{table.header[column]}=none')}.",
            f"The weight {spelled(weights[row])} in {table.place(row, column)} looks like a code for a "
            "missing value. If it is one, correct the file. Is it real?",
            [Answer("Yes, it is a real weight", {"missing_codes": {table.header[column]: []}})],
        )


def _unknown_group(groups: pl.Series, name: str) -> list[str]:
    """A note if a group's label looks like a code for a missing value. Its people remain a group."""
    numbers = groups.filter(groups != MISSING_LABEL).cast(pl.Float64, strict=False)
    if numbers.has_nulls() or not (codes := find_sentinels(numbers.to_numpy(), name).sure):
        return []
    return [
        f"In column {name}, {listed(list(map(spelled, codes)))} looks like a code for a missing value. "
        "The people who have it form a group of their own."
    ]


def _doubtful_ids(table: Table, ids: pl.Series) -> tuple[Bools, list[str]]:
    """Whether each id is also another row's, and notes."""
    notes = []
    nameless = (ids == "").to_numpy()
    if nameless.any():
        notes.append(f"{table.source}: no id in row {listed(table.lines[nameless].tolist())}.")
    # Sorting hashes is much quicker than comparing texts.
    if np.diff(np.sort(ids.hash().to_numpy())).all():
        return np.zeros(len(ids), np.bool_), notes
    repeats = np.flatnonzero(~ids.is_first_distinct().to_numpy() & ~nameless)
    if len(repeats):
        names = [
            f"{name} (row {line})" for name, line in zip(ids[repeats], table.lines[repeats], strict=True)
        ]
        notes.append(f"{table.source}: repeated id {listed(names)}. Each row is kept as a person of its own.")
    return ids.is_duplicated().to_numpy() & ~nameless, notes
