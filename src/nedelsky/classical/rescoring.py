"""Whose results change when the key is corrected."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from nedelsky.classical.points import MarkScheme
from nedelsky.data import Item, Responses
from nedelsky.data.items import SCORED
from nedelsky.data.reading.key import ANNULLED
from nedelsky.data.reading.labels import canonical, span
from nedelsky.data.reading.listing import options_listed
from nedelsky.data.reading.options import TableSource
from nedelsky.data.reading.sources import filled_columns, read_table
from nedelsky.errors import InputError
from nedelsky.text import fold

_COLUMNS = ("item", "key")


def rescore(
    data: Responses,
    corrections: Mapping[str, object] | TableSource,
    *,
    negative_marking: float | str = 0.0,
    pass_mark: float | str | None = None,
) -> pl.DataFrame:
    """Everyone's results before and after, in input order, and whether they `changed`.

    Args:
        data: The sheets, under the key as it was.
        corrections: A mapping from item to key, or a file or frame with the columns `item,key`. `A/B` credits
            both options, and `X` annuls the item. Items that it does not list keep their keys.
        negative_marking: The share of an item's points that a wrong option loses, or "guessing".
        pass_mark: The fewest points that pass, or a percentage such as "60%".

    Returns:
        A row for each person: `id`, `n_correct`, `points` and `max_points`, the last three `_before` and
        `_after`, and `changed`. A pass mark adds `passed_before` and `passed_after`, which are null for an
        absentee, and `decision`.

    Example:
        >>> import nedelsky as nd
        >>> data = nd.Responses.from_array([[0, 1], [0, 2]], key=[0, 1])
        >>> rescore(data, {"i2": 2}, pass_mark=2)["decision"].to_list()
        ['now fails', 'now passes']
    """
    scheme = MarkScheme(negative_marking, pass_mark)
    test = _corrected(data.items, corrections)
    before, after = (
        scheme.apply(sheets, data.present).with_columns(n_correct=sheets.count_correct(data.present))
        for sheets in (data, data.as_test(test))
    )
    names = ["n_correct", "points", "max_points", *["passed"] * (pass_mark is not None)]
    table = data.persons.select("id").with_columns(
        side[name].alias(f"{name}_{when}")
        for name in names
        for when, side in (("before", before), ("after", after))
    )
    changed = before["points"] != after["points"]
    if pass_mark is None:
        return table.with_columns(changed=changed)
    decisions = np.array(["now fails", "", "now passes"])
    moved = (after["passed"].cast(int) - before["passed"].cast(int)).fill_null(0)
    return table.with_columns(changed=changed | (moved != 0), decision=decisions[moved.to_numpy() + 1])


def _corrected(items: tuple[Item, ...], corrections: Mapping[str, object] | TableSource) -> tuple[Item, ...]:
    test, names, seen = (
        {item.name: item for item in items},
        {fold(item.name): item.name for item in items},
        set(),
    )
    for place, given, key in _rows(corrections):
        name = given if given in test else names.get(fold(given))
        if name is None:
            if canonical(key) in ANNULLED and not isinstance(corrections, Mapping):
                continue  # A whole corrected key repeats the items that were already annulled.
            raise InputError(
                f"{place}: the test has no scored item {given}. Correct the name. To bring back an annulled "
                "item, give the new key as `key`, and the old one as the correction."
            )
        if name in seen:
            raise InputError(f"{place}: item {given} is corrected twice. Keep one; write two keys as A/B.")
        seen.add(name)
        test[name] = replace(test[name], keys=_keys(test[name], key, place))
    if not (kept := tuple(item for item in test.values() if item.keys and item.distractors)):
        raise InputError("The corrections annul every item.")
    return kept


def _rows(corrections: Mapping[str, object] | TableSource) -> Iterator[tuple[str, str, str]]:
    if isinstance(corrections, Mapping):
        return (("The corrections", str(name), str(key)) for name, key in corrections.items())
    table = read_table(corrections, "the corrections", _COLUMNS)
    text = filled_columns(table, _COLUMNS, _COLUMNS)
    return zip(map(table.place, range(len(table))), text["item"], text["key"], strict=True)


def _keys(item: Item, text: str, place: str) -> tuple[int, ...]:
    """Empty if the item is annulled."""
    if keys := options_listed(item, text):
        return keys
    if canonical(text) in ANNULLED:
        return ()
    if item.scored and fold(text) == SCORED:
        return item.keys
    raise InputError(f"{place}: item {item.name} has key {text}, but its options are {span(item.options)}.")
