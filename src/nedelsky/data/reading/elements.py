"""Which content elements each distractor lacks."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from nedelsky.data.items import Item
from nedelsky.data.reading.labels import canonical, span
from nedelsky.data.reading.options import TableSource
from nedelsky.data.reading.sources import ItemFinder, filled_columns, read_table
from nedelsky.errors import InputError
from nedelsky.text import fold, listed

# The signal model sums over every subset of an item's elements.
MAX_ELEMENTS = 10
_COLUMNS = ("item", "option", "element")


def read_elements(source: TableSource, items: Sequence[Item], unscored: Collection[str] = ()) -> list[Item]:
    """The items, with their `lacks`. Those that the table does not name stay as they are."""
    table = read_table(source, "the elements", _COLUMNS)
    text, finder = filled_columns(table, _COLUMNS, _COLUMNS), ItemFinder(table, items, unscored)
    lacks: dict[int, list[list[str]]] = {}
    spellings: dict[tuple[int, str], str] = {}
    for row, (name, label, element) in enumerate(zip(*(text[column] for column in _COLUMNS), strict=True)):
        if (number := finder.find(name, row)) is None:
            continue
        item = items[number]
        option = _distractor(item, label, table.place(row, table.find("option")))
        lacking = lacks.setdefault(number, [[] for _ in item.options])[option]
        lacking.append(spellings.setdefault((number, fold(element)), element))
    if not lacks:
        raise InputError(f"{table.source} names no item of the key. Give it a row for each distractor.")
    return [_lacking(item, lacks[n], table.source) if n in lacks else item for n, item in enumerate(items)]


def _distractor(item: Item, label: str, place: str) -> int:
    if item.scored:
        raise InputError(f"{place}: item {item.name} is already scored, so has no elements. Delete the row.")
    labels = list(map(canonical, item.options))
    if canonical(label) not in labels:
        raise InputError(
            f"{place}: item {item.name} has the options {span(item.options)}, not {label}. "
            "Give each row one of them."
        )
    if (option := labels.index(canonical(label))) not in item.distractors:
        raise InputError(
            f"{place}: {label} is the key of item {item.name}, and a key lacks no element. "
            "Delete the row, or correct the key."
        )
    return option


def _lacking(item: Item, lacks: Sequence[Sequence[str]], source: str) -> Item:
    if whole := [item.options[option] for option in item.distractors if not lacks[option]]:
        raise InputError(
            f"{source}: distractor {listed(whole)} of item {item.name} lacks no element, so nobody could "
            "rule it out. Give every distractor a row."
        )
    item = replace(item, lacks=tuple(tuple(dict.fromkeys(lacking)) for lacking in lacks))
    if len(item.elements) > MAX_ELEMENTS:
        raise InputError(
            f"{source}: item {item.name} has {len(item.elements)} elements, but may have at most "
            f"{MAX_ELEMENTS}. Merge those that the same distractors lack."
        )
    return item
