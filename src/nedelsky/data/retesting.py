"""Puts whole sheets under another copy of the test, whose key wins. They may have only some of its items."""

from collections.abc import Sequence
from dataclasses import replace
from operator import is_

import numpy as np

from nedelsky.arrays import Bools
from nedelsky.data.items import Cell, Credited, Item
from nedelsky.data.matching import Match
from nedelsky.data.rows import flagged
from nedelsky.data.sheets import Sheets
from nedelsky.errors import InputError
from nedelsky.text import counted, fold, listed

PART_OF_TEST = "part_of_test"
"""The flag of everyone on sheets that lack some of the test's items."""


def as_test[Some: Sheets](data: Some, test: tuple[Item, ...], credited: tuple[Credited, ...]) -> Some:
    if test == data.items and credited == data.codes.credited:
        items = _worded(data.items, test, data.items)
        return data if all(map(is_, items, data.items, strict=True)) else replace(data, items=items)
    if names := unread(data, test):
        raise InputError(
            f"The sheets were read under another key for item {listed(names)}, and no longer hold what "
            "people marked there. Read them again, with the model as the key."
        )
    match = Match.of(data.items, test)
    if match.lacking:
        _refuse_misnamed(data, match, credited)
        data = _with_lacking(data, match.lacking)
    matrix, exact_scores = match.rescored(match.matrix(data.matrix), data.scores_on, data.exact_scores)
    return replace(
        data,
        items=_worded(test, test, data.items),
        **matrix._asdict(),
        exact_scores=exact_scores,
        codes=replace(data.codes, credited=credited),
        credited=_given(data, credited) if credited else None,
        design=match.design(data.design),
        marks=match.marks(data.marks),
        crossed=None if data.crossed is None else match.crossed(data.crossed),
    )


def _worded(items: tuple[Item, ...], test: tuple[Item, ...], own: tuple[Item, ...]) -> tuple[Item, ...]:
    """The `items` with the wording of the `test`, or else with the sheets' `own`."""
    known = {item.name: item for item in own if item.wording or item.option_wording}

    def worded(item: Item, new: Item) -> Item:
        old = known.get(item.name, new)
        wording, options = new.wording or old.wording, new.option_wording or old.option_wording
        is_same = (wording, options) == (item.wording, item.option_wording)
        return item if is_same else replace(item, wording=wording, option_wording=options)

    return tuple(map(worded, items, test, strict=True))


def unread(data: Sheets, test: Sequence[Item]) -> list[str]:
    """The items that need what sheets do not keep: a select-all set, or a credited item's answers."""
    credited = {fold(item.name) for item in data.codes.credited}
    sets = {fold(item.name): _scoring_of_sets(item) for item in data.items}
    return [
        item.name
        for item in test
        if fold(item.name) in credited
        or sets.get(fold(item.name), _scoring_of_sets(item)) != _scoring_of_sets(item)
    ]


def _scoring_of_sets(item: Item) -> tuple[set[str], str] | None:
    return None if item.select_all is None else ({*map(fold, item.select_all.keys)}, item.select_all.rule)


def _refuse_misnamed(data: Sheets, match: Match, credited: Sequence[Credited]) -> None:
    """Items that are lacking because the columns have other names must not be taken as not given."""
    in_test = [*(item.name for item in match.test), *(item.name for item in credited)]
    known = set(map(fold, [*in_test, *data.codes.positions]))
    lack = f"The sheets lack the model's item {listed(match.lacking)}"
    names = [*(item.name for item in data.items), *data.unkeyed]
    if strange := [name for name in names if fold(name) not in known]:
        raise InputError(
            f"{lack}, and have {listed(strange)}, which the model lacks. If they are the same items, give "
            "them the model's names. If not, leave out those that the model lacks."
        )
    pairs = [
        (old, match.test[place]) for old, place in zip(data.items, match.places, strict=True) if place >= 0
    ]
    rekeyed = [old.name for old, new in pairs if not old.scored and _keys(old).isdisjoint(_keys(new))]
    if 2 * len(rekeyed) > sum(not old.scored for old, _ in pairs):
        raise InputError(
            f"{lack}, and have other keys for {listed(rekeyed)}, as if they were other items. Give each "
            "column the name that it has in the model, and read the sheets with the model as the key."
        )


def _keys(item: Item) -> set[str]:
    return {fold(item.options[key]) for key in item.keys}


def _with_lacking[Some: Sheets](data: Some, lacking: tuple[str, ...]) -> Some:
    note = (
        f"The sheets lack {counted(len(lacking), 'item')} of the model: {listed(lacking)}. "
        "Those count as not administered, and are left out of max_points."
    )
    return replace(
        data, lacking=lacking, notes=(*data.notes, note), persons=flagged(data.persons, PART_OF_TEST)
    )


def _given(data: Sheets, credited: Sequence[Credited]) -> Bools:
    """Persons by `credited`. An item without a column was given to those who had the whole test."""
    items = {fold(item.name): at for at, item in enumerate(data.items)}
    given = dict(zip((fold(item.name) for item in data.codes.credited), data.given_credited.T, strict=True))

    def takers(name: str) -> Bools:
        if name in items:
            return np.asarray(data.matrix.column(items[name]) != Cell.NOT_ADMINISTERED.value)
        return np.asarray(given.get(name, ~data.declared_absent & (not data.lacking)))

    return np.column_stack([takers(fold(item.name)) for item in credited])
