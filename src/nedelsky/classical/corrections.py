"""A test as it is once its key has been corrected."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from nedelsky.data import Item, Responses
from nedelsky.data.items import Credited, SelectAll
from nedelsky.data.levels import with_levels
from nedelsky.data.reading.key import is_annulled, key_of_table
from nedelsky.data.reading.key_forms import read_key
from nedelsky.data.reading.labels import KeyEntry, canonical, span
from nedelsky.data.reading.listing import options_listed
from nedelsky.data.reading.options import TableSource
from nedelsky.data.reading.sources import read_table
from nedelsky.data.reading.subset import Test
from nedelsky.errors import InputError
from nedelsky.text import fold

Corrections = Mapping[str, object] | TableSource

_SWAP = "give the new key as `key`, and the old one as the correction"


def corrected_test(data: Responses, corrections: Corrections) -> Test:
    test: dict[str, Item | Credited | None] = {item.name: item for item in data.items}
    test |= {item.name: item for item in data.codes.credited}
    names, seen = {spell(name): name for spell in (fold, str) for name in test}, set()
    for entry, stated in _entries(corrections):
        name = names.get(entry.name, names.get(fold(entry.name)))
        if name in seen:
            raise InputError(
                f"{entry.place}: item {entry.name} is corrected twice. Keep one; write two keys as A/B."
            )
        if name is not None and (item := test[name]):
            seen.add(name)
            test[name] = _corrected(item, entry, stated, data)
        # A whole corrected key repeats the items that were already annulled.
        elif not is_annulled(entry) or isinstance(corrections, Mapping):
            raise InputError(
                f"{entry.place}: the test has no scored item {entry.name}. Correct the name. "
                f"To bring back an annulled item, {_SWAP}."
            )
    if not (items := tuple(item for item in test.values() if isinstance(item, Item))):
        raise InputError("The corrections annul or credit every item.")
    credited = tuple(item for item in test.values() if isinstance(item, Credited))
    return Test(items, replace(data.codes, credited=credited))


def _entries(corrections: Corrections) -> Iterator[tuple[KeyEntry, set[str]]]:
    """Each correction, and the columns that it fills. What it leaves unsaid stays as it was."""
    if isinstance(corrections, Mapping):
        return ((replace(entry, place="The corrections"), set()) for entry in read_key(corrections).entries)
    table = read_table(corrections, "the corrections", ("item", "key"))
    entries, names = key_of_table(table).entries, table.text(table.find("item"))
    filled = {
        fold(column): set(names.filter(table.text(number) != ""))
        for number, column in enumerate(table.header)
    }
    return ((entry, {column for column in filled if entry.name in filled[column]}) for entry in entries)


def _corrected(
    item: Item | Credited, entry: KeyEntry, stated: set[str], data: Responses
) -> Item | Credited | None:
    """None if the item now counts for nothing."""
    if "points" in stated:
        item = (
            replace(item, points=entry.points)
            if isinstance(item, Item)
            else item._replace(points=entry.points)
        )
    if isinstance(item, Credited):
        if not (entry.credited or is_annulled(entry)):
            raise InputError(f"{entry.place}: everyone earns item {item.name}. To give it a key, {_SWAP}.")
        return item if entry.credited else None
    if "status" in stated:
        item = replace(item, status=entry.status)
    is_an_option = not item.scored and canonical(entry.text) in map(canonical, item.options)
    if is_annulled(entry) and not is_an_option:
        return None
    if not entry.credited or is_an_option:
        item = _rescaled(item, entry, stated, data) if entry.scored else _rekeyed(item, entry, stated)
        if item.distractors:
            return item
    if item.status == "pretest":
        return None
    return Credited(item.name, item.points, item.status == "bonus", item.topic)


def _rescaled(item: Item, entry: KeyEntry, stated: set[str], data: Responses) -> Item:
    """A marker's item under a new `max_score`. If each mark was a point, it still is."""
    if not item.scored or item.select_all:
        raise InputError(f"{entry.place}: item {item.name} has options, and no marker's scores.")
    if entry.max_score in (None, item.max_score):
        return item
    scores = data.scores_on([each.name for each in data.items].index(item.name))
    most, given = entry.max_score or 1.0, scores[~np.isnan(scores)]
    if (highest := given.max(initial=0.0)) > most:
        raise InputError(
            f"{entry.place}: someone scored {highest:g} on item {item.name}, which is over {most:g}."
        )
    is_point_a_mark = "points" not in stated and item.points == item.max_score
    return replace(with_levels(item, most, given), points=most if is_point_a_mark else item.points)


def _rekeyed(item: Item, entry: KeyEntry, stated: set[str]) -> Item:
    sets, choice = item.select_all, item
    if sets:
        choice = replace(item, options=sets.options, scored=False, scores=(), select_all=None, model=None)
    text = "/".join(entry.keys) if entry.select_all else entry.text
    if not (keys := options_listed(choice, text) or options_listed(choice, entry.text)):
        raise InputError(
            f"{entry.place}: item {item.name} has key {entry.text}, "
            f"but its options are {span(choice.options)}."
        )
    labels = tuple(choice.options[key] for key in keys)
    if len(keys) > 1 and "/" not in text:
        raise InputError(
            f"{entry.place}: item {item.name} has key {entry.text}. Write {'+'.join(labels)} if it needs "
            f"them all, or {'/'.join(labels)} if any one earns it."
        )
    rule = sets.rule if sets and "select_all" not in stated else entry.select_all
    if rule and (len(keys) == 1 if sets and not entry.select_all else len(keys) > 1 or sets):
        scored = item if sets else with_levels(replace(item, model=None), 1.0, np.zeros(0))
        return replace(scored, select_all=SelectAll(choice.options, labels, rule))
    return replace(choice, keys=keys)
