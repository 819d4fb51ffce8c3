"""What every method that rates items shares: which items need a rating, and who rated which."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Bools
from nedelsky.data import Item
from nedelsky.data.items import Credited
from nedelsky.data.reading.key import is_annulled
from nedelsky.data.reading.key_forms import KeySource, read_key
from nedelsky.data.reading.labels import KeyEntry
from nedelsky.data.reading.sources import filled_columns
from nedelsky.errors import InputError
from nedelsky.readers import Table
from nedelsky.text import fold, listed


class Rating(NamedTuple):
    """What a judge wrote of an item. With `is_part`, the judge's other rows for the item add to it."""

    place: str
    judge: str
    item: str
    text: str
    is_part: bool = False


@dataclass(frozen=True, eq=False)
class Rated:
    """`rated` is judges by items."""

    judges: list[str]
    items: tuple[Item, ...]
    credited: tuple[Credited, ...]
    rated: Bools
    notes: tuple[str, ...]


class ToRate(NamedTuple):
    """A key's `entries` that need a rating. Ratings of the `unrated`, by folded name, are passed over."""

    entries: list[KeyEntry]
    credited: tuple[Credited, ...]
    unrated: set[str]
    names: Sequence[str]
    notes: Sequence[str]

    @classmethod
    def of(cls, test: tuple[Item, ...] | KeySource, credited: tuple[Credited, ...]) -> ToRate:
        """Items that everyone earns, be they the key's or `credited`, need no rating."""
        key = read_key(test)
        if not key.named:
            raise InputError(
                "The ratings need a key that names the items, with the columns item,key, or a fitted model."
            )
        unrated = {fold(entry.name) for entry in key.entries if is_annulled(entry) or entry.credited}
        unrated |= {fold(item.name) for item in credited}
        credited = credited or tuple(
            Credited(entry.name, entry.points, entry.status == "bonus")
            for entry in key.entries
            if entry.credited and entry.status != "pretest"
        )
        entries = [entry for entry in key.entries if fold(entry.name) not in unrated]
        return cls(entries, credited, unrated, key.names, key.notes)


def wide_ratings(table: Table, names: Sequence[str], column: str) -> Iterator[Rating]:
    """From a row for each judge. `column` is what the other shape calls the ratings."""
    if table.find("judge") is None:
        raise InputError(
            f"{table.source} needs the columns judge, item and {column}, or judge and one for each "
            f"item, but has {listed(table.header)}."
        )
    judges = filled_columns(table, ["judge"], ["judge"])["judge"]
    for name, at in ((name, at) for name in names if (at := table.find(name)) is not None):
        for row, text in enumerate(table.text(at)):
            yield Rating(table.place(row, at), judges[row], name, text)


def placed(
    table: Table, ratings: Sequence[Rating], items: Sequence[Item]
) -> tuple[list[str], Bools, list[tuple[int, int]]]:
    """The judges, who rated which item, and each rating's judge and item."""
    judges = {fold(rating.judge): rating.judge for rating in ratings}
    rows, columns = (
        {name: at for at, name in enumerate(each)} for each in (judges, (fold(i.name) for i in items))
    )
    rated, cells = np.zeros((len(judges), len(items)), bool), []
    for place, judge, name, _, is_part in ratings:
        if fold(name) not in columns:
            raise InputError(f"{place}: the key has no item {name}. Correct the name, or delete the row.")
        cells.append(at := (rows[fold(judge)], columns[fold(name)]))
        if rated[at] and not is_part:
            raise InputError(
                f"{place}: judge {judge} has already rated item {name}. Keep one round of ratings."
            )
        rated[at] = True
    if unrated := [item.name for item, seen in zip(items, rated.T, strict=True) if not seen.any()]:
        raise InputError(f"{table.source}: nobody rated {listed(unrated)}. The pass mark needs every item.")
    return list(judges.values()), rated, cells
