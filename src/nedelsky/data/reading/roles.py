"""Which columns of a sheet describe the person, rather than hold answers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nedelsky.data.reading.options import MissingCodes, ReadingOptions, codes_by_column
from nedelsky.errors import InputError
from nedelsky.readers import Table
from nedelsky.text import fold, listed

FLAGS = "(doubts)"
"""The column in which a layout puts its flags for each person."""


@dataclass(frozen=True)
class Roles:
    """Column numbers. `single` has the roles that one column plays, such as the group."""

    single: Mapping[str, int]
    covariates: Sequence[int] = ()
    replicates: Sequence[int] = ()
    ignored: Sequence[int] = ()

    @property
    def owners(self) -> dict[int, str]:
        """What each of the columns is, for a message."""
        return (
            dict.fromkeys(self.ignored, "ignored")
            | dict.fromkeys(self.covariates, "a covariate")
            | dict.fromkeys(self.replicates, "a replicate weight")
            | {column: f"the {role}" for role, column in self.single.items()}
        )


def find_roles(table: Table, options: ReadingOptions) -> Roles:
    """The columns that the options name. One called `id` is the identifier unless another is named."""
    single = {
        role: _column(table, role, name)
        for role in ("id", "group", "booklet", "cluster", "room", "weight", "zone", "zone_half")
        if (name := options.get(role)) is not None
    }
    if "id" not in single and (column := table.find("id")) is not None:
        single["id"] = column
    if FLAGS in table.header:
        single["flags"] = table.header.index(FLAGS)
    covariates = [_column(table, "covariates", name) for name in _names(options.get("covariates"))]
    replicates = _replicates(table, _names(options.get("replicates")), single)
    named = {re.sub("^jkc?", "jk", fold(table.header[column])): column for column in replicates}
    # The prefix JK finds the two columns from which TIMSS and PIRLS have their replicates built.
    if len(replicates) == 2 and named.keys() == {"jkzone", "jkrep"}:
        single, replicates = {"zone": named["jkzone"], "zone_half": named["jkrep"]} | single, []
    ignored = [_column(table, "ignore", name) for name in _names(options.get("ignore"))]
    return Roles(single, list(dict.fromkeys(covariates)), list(dict.fromkeys(replicates)), ignored)


def stated_codes(table: Table, given: MissingCodes) -> dict[int, list[str]]:
    """For each column that the option `missing_codes` names, its codes for a missing value."""
    stated: dict[int, list[str]] = {}
    for name, codes in codes_by_column(given).items():
        stated.setdefault(_column(table, "missing_codes", name), []).extend(codes)
    return stated


def _names(given: str | Sequence[str] | None) -> list[str]:
    if given is None:
        return []
    return [given] if isinstance(given, str) else list(given)


def _column(table: Table, option: str, name: object) -> int:
    if not isinstance(name, str):
        raise InputError(f"`{option}` takes the name of a column, not {type(name).__name__}.")
    if (column := table.find(name)) is None:
        raise InputError(
            f"{table.source} has no column {name}, which `{option}` names. "
            f"Its columns are {listed(table.header, 8)}."
        )
    return column


def _replicates(table: Table, names: Sequence[str], single: Mapping[str, int]) -> list[int]:
    """The columns of replicate weights. A lone name is their prefix, which the full weight may share."""
    if len(names) != 1:
        return [_column(table, "replicates", name) for name in names]
    columns = [
        column
        for column, name in enumerate(table.header)
        if fold(name).startswith(fold(names[0])) and column not in single.values()
    ]
    if len(columns) < 2:
        raise InputError(
            f"{table.source} needs two or more columns of replicate weights that start with {names[0]}, "
            f"but has {len(columns)}. Correct `replicates`. Its columns are {listed(table.header, 8)}."
        )
    return columns
