"""Recognises cells that come already scored, as 0 and 1."""

import re
from collections.abc import Sequence, Set
from itertools import groupby

from nedelsky.data.labels import Entry, canonical
from nedelsky.data.marks import NOTHING
from nedelsky.errors import InputError
from nedelsky.readers import Table

BINARY = {"0", "1"}


def looks_scored(entries: Sequence[Entry], used: Sequence[Set[str]]) -> bool:
    """Whether this is a key of all 1s, silent about other options, for cells of 0 and 1."""
    return set[str]().union(*used) - NOTHING == BINARY and all(
        tuple(map(canonical, entry.keys)) == ("1",) and not entry.options and entry.n_options in (None, 2)
        for entry in entries
    )


def refuse_unscored(table: Table, columns: Sequence[int], used: Sequence[Set[str]]) -> None:
    """Without a key, every item's column must be scored."""
    for column, labels in zip(columns, used, strict=True):
        if others := labels - BINARY - NOTHING:
            row = next(row for row, text in enumerate(table.text(column)) if canonical(text) in others)
            raise InputError(
                f"{table.place(row, column)}: {table.text(column)[row][:30]} is not 0 or 1, as every cell "
                "must be without a key. Give a --key; or, if the column is not an item, name it with --id, "
                "--group or --ignore; or declare the code with --omitted or --not-reached."
            )


def taken_as_scored(names: Sequence[str]) -> str:
    """A note that shortens numbered runs, so that a column such as sex stands out however long the test."""
    runs = (list(run) for _, run in groupby(names, lambda name: re.sub(r"\d+", "#", name)))
    shown = ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(run) for run in runs)
    return f"Taken as items already scored 0/1 ({len(names):,} in all): {shown}."
