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
    """The same as a key with a header. Items that are excluded, ratings or reversed are annulled."""
    item, key, size, domain, inclusion, kind = (
        table.text(at if at < len(table.header) else None) for at in range(6)
    )
    kind, inclusion = kind.str.to_uppercase(), inclusion.str.to_uppercase()
    is_included = inclusion.is_in(["Y", "P", ""])
    keys = pl.select(
        pl.when(is_included & kind.is_in(["M", ""]))
        # Iteman's several keys run together, and any one of them is right.
        .then(key.str.extract_all(r"[^/,\s]").list.join("/"))
        .when(is_included & (kind == "P") & (key != "-"))
        .then(pl.lit(SCORED))
        .otherwise(pl.lit("X"))
    ).to_series()
    # For a scored item, Iteman's number is that of its scores, and not of options to guess among.
    columns = pl.select(
        item=item,
        key=keys,
        n_options=pl.when(~keys.is_in(["X", SCORED])).then(size),
        max_score=pl.when(keys == SCORED).then(size.cast(pl.Float64, strict=False) - 1).cast(pl.String),
        status=pl.when(inclusion == "P").then(pl.lit("pretest")),
    )
    # The domain is a required field, so one that all items share says nothing.
    if domain.filter(keys != "X").str.to_lowercase().n_unique() > 1:
        columns = columns.with_columns(topic=domain)
    note = (
        f"{table.source} has no header, so it was read as an Iteman control file: item, key, number of "
        f"options{', and the domain as its topic' * ('topic' in columns)}."
    )
    return Table(table.source, tuple(columns.columns), tuple(columns), table.lines, (*table.notes, note))
