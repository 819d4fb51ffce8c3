"""Reads Angoff's and Ebel's ratings, as the share of each item's marks that a borderline candidate earns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nedelsky.analysis.standard.rated import Rated, Rating, ToRate, placed, wide_ratings
from nedelsky.analysis.standard.shares import read_shares
from nedelsky.arrays import Floats
from nedelsky.classical.boundaries import is_percentage, number
from nedelsky.data import Item
from nedelsky.data.items import Credited
from nedelsky.data.reading.key_forms import KeySource
from nedelsky.data.reading.labels import KeyEntry, canonical, settle_items
from nedelsky.data.reading.options import TableSource
from nedelsky.data.reading.sources import filled_columns, read_table
from nedelsky.errors import InputError
from nedelsky.readers import Table
from nedelsky.text import fold, listed

CLASSES = ("relevance", "difficulty")


@dataclass(frozen=True, eq=False)
class Expectations(Rated):
    """`shares` is judges by items, with NaN where there is no rating."""

    shares: Floats


def read_expectations(
    source: TableSource,
    test: tuple[Item, ...] | KeySource,
    credited: tuple[Credited, ...],
    grid: TableSource | None,
) -> Expectations:
    """Ebel's if there is a `grid`, and otherwise Angoff's. An empty cell is no rating."""
    key = ToRate.of(test, credited)
    table = read_table(source, "the ratings", ["judge", "item", "rating", *CLASSES, *key.names])
    items = _items(key.entries)
    if isinstance(test, tuple):
        own = {item.name: item for item in test if isinstance(item, Item)}
        items = [own.get(item.name, item) for item in items]
    found = list(_angoff(table, key.names) if grid is None else _ebel(table, grid))
    ratings = [each for each in found if each.text and fold(each.item) not in key.unrated]
    seen = {fold(each.item) for each in ratings}
    items = [item for item in items if item.status != "pretest" or fold(item.name) in seen]
    judges, rated, cells = placed(table, ratings, items)
    shares = np.full(rated.shape, np.nan)
    shares[*np.transpose(cells)] = _shares(ratings, [items[at] for _, at in cells])
    return Expectations(judges, tuple(items), key.credited, rated, (*table.notes, *key.notes), shares)


def _items(entries: Sequence[KeyEntry]) -> list[Item]:
    """As much of each item as a key alone says, which is enough to give it points."""
    keys = {canonical(label) for entry in entries for label in entry.keys}
    items = []
    for entry, item in zip(entries, settle_items(entries, [keys] * len(entries)), strict=True):
        if (most := entry.max_score or 1.0) != 1 or entry.select_all:
            items.append(
                replace(item, options=("0", f"{most:g}"), keys=(1,), scored=True, scores=(0.0, most))
            )
        else:
            items.append(replace(item, options_known=bool(entry.n_options or entry.options)))
    return items


def _angoff(table: Table, names: Sequence[str]) -> Iterator[Rating]:
    if table.find("item") is None:
        yield from wide_ratings(table, names, "rating")
        return
    named = filled_columns(table, ["judge", "item"], ["judge", "item"])
    if (column := table.find("rating")) is None:
        raise InputError(f"{table.source} needs a column rating, for the chance of a right answer.")
    for row, text in enumerate(table.text(column)):
        yield Rating(table.place(row, column), named["judge"][row], named["item"][row], text)


def _ebel(table: Table, grid: TableSource) -> Iterator[Rating]:
    """Each item gets the share of the cell that the judge put it in: the judge's own, if the grid says."""
    cells = read_table(grid, "the grid", ["judge", *CLASSES, "rating"])
    named = filled_columns(cells, ["judge", *CLASSES, "rating"], [*CLASSES, "rating"])
    places = [cells.place(row, cells.find("rating")) for row in range(len(cells))]
    by, shares = [name for name in named if name != "rating"], dict[tuple[str, ...], float]()
    for row, share in enumerate(read_shares(list(zip(places, named["rating"], strict=True)))):
        if (cell := tuple(fold(named[name][row]) for name in by)) in shares:
            raise InputError(f"{places[row]}: the cell {', '.join(cell)} is listed twice. Keep one.")
        shares[cell] = float(share)
    sorting = filled_columns(table, columns := ["judge", "item", *CLASSES], columns)
    for row, (judge, item) in enumerate(zip(sorting["judge"], sorting["item"], strict=True)):
        if (cell := tuple(fold(sorting[name][row]) for name in by)) not in shares:
            described = ", ".join(f"{name} {sorting[name][row]}" for name in by)
            raise InputError(f"{table.place(row)}: {cells.source} has no row for {described}. Add one.")
        yield Rating(table.place(row), judge, item, f"{100 * shares[cell]!r}%")


def _shares(ratings: Sequence[Rating], items: Sequence[Item]) -> Floats:
    """On an item that a marker scores out of more than 1, a plain number is marks."""
    most = np.array([1.0 if item.select_all else item.max_score for item in items])
    is_marks = (most != 1) & [not is_percentage(each.text) for each in ratings]
    shares = np.array([number(each.text) for each in ratings]) / most
    shares[~is_marks] = read_shares(
        [(ratings[at].place, ratings[at].text) for at in np.flatnonzero(~is_marks).tolist()]
    )
    for at in np.flatnonzero(~((shares >= 0) & (shares <= 1))).tolist():
        raise InputError(
            f"{ratings[at].place}: {ratings[at].text[:30]} is not a mark from 0 to {most[at]:g} for item "
            f"{items[at].name}. For a share of its marks, add %."
        )
    names, marks = np.array([item.name for item in items]), shares * most
    of_item = {str(name): marks[is_marks & (names == name)] for name in names[is_marks & (most > 1)]}
    if doubtful := [name for name, each in of_item.items() if each.max() <= 1 and (each % 1).any()]:
        raise InputError(
            f"The ratings of {listed(doubtful)} are all 1 or less, so they could be marks or shares of the "
            "marks. Write them as percentages, such as 60%."
        )
    return np.asarray(shares)
