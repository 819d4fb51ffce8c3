"""The control file of Iteman and Xcalibre. It has no header: item, keys, options, domain, inclusion, type."""

import re
from collections.abc import Sequence

import polars as pl

from nedelsky.data.items import SCORED
from nedelsky.data.reading.labels import canonical
from nedelsky.readers import Table


def is_control_file(rows: Sequence[Sequence[str]]) -> bool:
    """Two columns, for the item and its keys, are enough."""
    name, key, size, *_ = (*rows[0], "", "")
    is_sized = canonical(size).isdigit() or not any(rows[0][2:])
    # A row of the items' numbers, above their keys, would otherwise pass.
    is_narrow = not any(rows[0][6:]) and (name, key, size) != ("1", "2", "3")
    return bool(name and re.fullmatch(r"[A-JT0-9+\-/]{1,9}", key, re.IGNORECASE) and is_sized and is_narrow)


def read_control_file(table: Table) -> Table:
    """The same as a key with a header. Only included multiple-choice and scored items keep their keys."""
    item, key, size, _, inclusion, kind = (
        table.text(at if at < len(table.header) else None) for at in range(6)
    )
    kind, is_included = kind.str.to_uppercase(), inclusion.str.to_uppercase().is_in(["Y", ""])
    keys = pl.select(
        pl.when(is_included & kind.is_in(["M", ""]))
        .then(key.str.extract_all("[^/]").list.join("/"))
        .when(is_included & (kind == "P") & (size == "2"))
        .then(pl.lit(SCORED))
        .otherwise(pl.lit("X"))
    ).to_series()
    # For a scored item, Iteman's number is that of its scores, and not of options to guess among.
    sizes = pl.select(pl.when(~keys.is_in(["X", SCORED])).then(size)).to_series()
    note = (
        f"{table.source} has no header, so it was read as an Iteman control file: item, key, number of "
        "options."
    )
    return Table(
        table.source, ("item", "key", "n_options"), (item, keys, sizes), table.lines, (*table.notes, note)
    )
