"""From the key's entries and the sheet's columns to the items, each of its own kind."""

from collections.abc import Sequence, Set
from typing import NamedTuple

from nedelsky.arrays import Floats
from nedelsky.data.items import Credited, Item
from nedelsky.data.reading.credited import as_credited
from nedelsky.data.reading.labels import KeyEntry, canonical, settle_items
from nedelsky.data.reading.marks import ItemColumn
from nedelsky.data.reading.option_counts import weigh_options
from nedelsky.data.reading.scores import read_scores
from nedelsky.data.reading.select_all import read_sets, sets_in, with_set_options
from nedelsky.data.reading.words import case_notes, with_words
from nedelsky.readers import Table


class KeyedItems(NamedTuple):
    """The items with their columns, and apart from them the ones that everyone earns."""

    items: list[Item]
    columns: list[ItemColumn]
    exact_scores: dict[int, Floats]
    credited: dict[Credited, ItemColumn]
    notes: list[str]


def keyed_items(
    table: Table, entries: Sequence[KeyEntry], columns: Sequence[ItemColumn], crossed: Sequence[Set[str]]
) -> KeyedItems:
    """Settle each entry's options, and score the columns that hold no single choice.

    `crossed` has the labels that were crossed out on each entry.
    """
    found = KeyedItems([], [], {}, {}, [])
    rows = list(zip(entries, columns, crossed, strict=True))
    for entry, column, _ in rows:
        if entry.credited and entry.status != "pretest":
            found.credited[as_credited(entry)] = column
    if not (rows := [row for row in rows if not row[0].credited]):
        return found
    entries, columns, crossed = zip(*rows, strict=True)
    entries, used = with_words(entries, columns), []
    for at, (entry, column) in enumerate(zip(entries, columns, strict=True)):
        used.append(column.used | crossed[at])
        if entry.select_all:
            used[at] = set[str]().union(*sets_in(entry, column).values())
            entries[at] = with_set_options(entry, used[at])
    found.notes.extend(case_notes([entry for entry in entries if entry.options_known is None]))
    settled = settle_items(entries, used)
    columns = [
        column.expecting(entry, item) for entry, item, column in zip(entries, settled, columns, strict=True)
    ]
    weighed = weigh_options(entries, settled, columns, set[str]().union(*crossed))
    for entry, before, item, column in zip(entries, settled, weighed, columns, strict=True):
        exact = None
        if entry.select_all:
            (item, column, exact), notes = read_sets(table, entry, item, column)
            found.notes.extend(notes)
        elif entry.scored:
            item, column, exact = read_scores(table, entry, item, column)
        elif not item.distractors:
            if entry.status != "pretest":
                found.credited[as_credited(entry)] = column
            continue
        elif strays := before.options[len(item.options) :]:
            column = column._replace(strays=frozenset(map(canonical, strays)))
        if exact is not None:
            found.exact_scores[len(found.items)] = exact
        found.items.append(item)
        found.columns.append(column)
    return found
