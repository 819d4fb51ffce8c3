"""Reads the options that the judges ruled out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass

import numpy as np

from nedelsky.analysis.standard.rated import Rated, Rating, ToRate, placed, wide_ratings
from nedelsky.arrays import Bools
from nedelsky.data import Item
from nedelsky.data.items import MAX_OPTIONS, Credited
from nedelsky.data.reading.key_forms import KeySource
from nedelsky.data.reading.labels import canonical, settle_items, span
from nedelsky.data.reading.listing import labels_listed, options_listed
from nedelsky.data.reading.options import TableSource
from nedelsky.data.reading.sources import filled_columns, read_table
from nedelsky.errors import InputError
from nedelsky.readers import Table
from nedelsky.text import fold, listed

NONE = ("", "-", "NONE")
# An item whose first option is one of these has two.
TWO_WAY = ("T", "TRUE", "Y", "YES")
YES, NO = ("1", "X", "Y", "YES", "TRUE"), ("0", "N", "NO", "FALSE", *NONE)


@dataclass(frozen=True, eq=False)
class Ratings(Rated):
    """`eliminated` is judges by items by options."""

    eliminated: Bools


def read_ratings(
    source: TableSource, test: tuple[Item, ...] | KeySource, credited: tuple[Credited, ...] = ()
) -> Ratings:
    key = ToRate.of(test, credited)
    table, entries = (
        read_table(source, "the ratings", ["judge", "item", "eliminated", *key.names]),
        key.entries,
    )
    ratings = [rating for rating in _ratings(table, key.names) if fold(rating.item) not in key.unrated]

    if marked := [entry.name for entry in entries if entry.scored or entry.select_all]:
        raise InputError(
            f"{listed(marked)} came scored or as select-all, and so have no options to rule out. Set "
            "the choices' part of the pass mark with a key of those alone, or rate every item with "
            '`method="angoff"`.'
        )

    used: dict[str, set[str]] = defaultdict(set)
    for rating in ratings:
        used[fold(rating.item)] |= labels_listed(rating.text)
    keys = {canonical(label) for entry in entries for label in entry.keys}
    items = tuple(settle_items(entries, [used[fold(entry.name)] | keys for entry in entries]))
    if unknown := [
        item.name
        for entry, item in zip(entries, items, strict=True)
        if not (entry.options or entry.n_options or canonical(item.options[0]) in TWO_WAY)
    ]:
        raise InputError(
            f"The pass mark depends on how many options each item has, and the key does not say for "
            f"{listed(unknown)}. Give the key a column n_options."
        )
    judges, rated, cells = placed(table, ratings, items)
    eliminated = np.zeros((*rated.shape, MAX_OPTIONS), bool)
    for rating, at in zip(ratings, cells, strict=True):
        eliminated[*at, _ruled_out(rating, items[at[1]])] = True
    return Ratings(judges, items, key.credited, rated, (*table.notes, *key.notes), eliminated)


def refuse_phantom_options(ratings: Ratings, chosen: Set[tuple[str, str]], stated: Set[str]) -> None:
    """Options that were inferred from the sheets are the same for all items, so a short item gains some.

    Args:
        ratings: The judges' ratings of those items.
        chosen: The (item, option) pairs that somebody chose.
        stated: The folded names of the items whose options the key is known to state.
    """
    doubtful = []
    for number, item in enumerate(ratings.items):
        last = len(item.options) - 1
        is_seen = (item.name, item.options[last]) in chosen or ratings.eliminated[:, number, last].any()
        if not (is_seen or last < 2 or item.credit[last] == 1 or fold(item.name) in stated):
            doubtful.append(f"{item.options[last]} of {item.name}")
    if doubtful:
        raise InputError(
            "The pass mark depends on how many options each item has. No candidate chose and no judge ruled "
            f"out option {listed(doubtful)}, so it may not exist. Give the key a column n_options, and use "
            "that key in place of any model."
        )


def _ratings(table: Table, names: Sequence[str]) -> Iterator[Rating]:
    """A row for each judge; for each judge and item; or for each judge, item and option."""
    if table.find("item") is None:
        yield from wide_ratings(table, names, "eliminated")
        return
    named = filled_columns(table, ["judge", "item", "option"], ["judge", "item"])
    if (eliminated := table.find("eliminated")) is None:
        raise InputError(
            f"{table.source} needs a column eliminated, for the options that are ruled out. For other "
            "ratings, name their `method`."
        )
    for row, text in enumerate(table.text(eliminated)):
        place = table.place(row, eliminated)
        if "option" in named:
            if canonical(text) not in YES + NO:
                raise InputError(f"{place}: beside a column option, this must be 1 or 0, not {text[:30]}.")
            text = named["option"][row] if canonical(text) in YES else ""
        yield Rating(place, named["judge"][row], named["item"][row], text, "option" in named)


def _ruled_out(rating: Rating, item: Item) -> list[int]:
    place, judge, name, text, _ = rating
    options = options_listed(item, text) or (() if canonical(text) in NONE else None)
    if options is None:
        raise InputError(
            f"{place}: {text[:30]} is not a list of item {name}'s options, {span(item.options)}. "
            "Write those ruled out like AC or 1;3, or leave the cell empty."
        )
    if any(item.credit[option] == 1 for option in options):
        raise InputError(
            f"{place}: judge {judge} rules out the key of item {name}. List the wrong options that a "
            "borderline candidate would rule out, not those that are left."
        )
    return list(options)
