"""One spelling for each group, booklet, cluster or category, however people typed it."""

from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from nedelsky.arrays import Bools
from nedelsky.errors import InputError
from nedelsky.readers import Table
from nedelsky.text import fold, listed


def twins(labels: Iterable[str]) -> list[list[str]]:
    """The sets of different labels that differ only in case, in spacing, or as 1 does from 1.0."""
    alike = defaultdict(list)
    for label in labels:
        alike[fold(label).removesuffix(".0")].append(label)
    return [spellings for spellings in alike.values() if len(spellings) > 1]


def one_spelling(
    table: Table, column: int, plural: str, missing: Bools | None = None
) -> tuple[pl.Series, list[str]]:
    """The column with each label in its commonest spelling, and a note if any cell was respelt."""
    text = table.text(column)
    counts = (text if missing is None else text.filter(~missing)).alias("label").value_counts()
    labels = counts.sort("count", "label", descending=[True, False])["label"]
    if not (found := twins(labels)):
        return text, []
    shown = listed([" and ".join(spellings) for spellings in found])
    # Nobody names a column to put everyone in one class, so here the spelling may be what is meant.
    if len(found[0]) == len(labels):
        raise InputError(
            f"{table.source}, column {table.header[column]}: {shown} differ only in case or spacing. "
            "If they are the same, spell them alike; if not, give them different names."
        )
    usual = {other: spellings[0] for spellings in found for other in spellings[1:]}
    note = (
        f"These {plural} in column {table.header[column]} differ only in spelling, and count as one: {shown}."
    )
    return text.replace(usual), [note]
