"""The key as each version prints it, before any answer is moved to its item."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from nedelsky.data.items import Placement
from nedelsky.data.reading.key import Key
from nedelsky.data.reading.labels import KeyEntry, canonical, marks_in
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.text import NameFinder, natural

type PrintedKey = dict[int, KeyEntry]
"""The entry of each of a sheet's columns that holds an item."""


def printed_keys(sheet: RawSheet, key: Key, columns: Sequence[int]) -> dict[str, PrintedKey]:
    """Each version's key to those of the `columns` that it covers. An exam without versions has one, ""."""
    placements, header = sheet.codes.versions, sheet.table.header
    if not key.named:
        names = sorted({each.item for each in placements}, key=natural) or [header[at] for at in columns]
        if len(names) != len(key.entries):
            return {}
        key = key.calling(names)
    numbers = {header[column]: column for column in columns}
    questions, items = NameFinder(list(numbers), sheet.aliases), NameFinder(key.names, {})
    if key.versions or not placements:
        printed = [(entry.version, entry.name, entry) for entry in key.entries]
    else:
        entries = {entry.name: entry for entry in key.entries}
        printed = [
            (each.version, each.question, _as_printed(entries[item], each))
            for each in placements
            if (item := items.find(each.item)) is not None
        ]
    keys = defaultdict[str, PrintedKey](dict)
    for version, question, entry in printed:
        if (column := numbers.get(questions.find(question) or "")) is not None:
            keys[version][column] = entry
    return dict(keys)


def _as_printed(entry: KeyEntry, placement: Placement) -> KeyEntry:
    labels = dict(zip(placement.options, sorted(placement.options, key=natural), strict=True))
    return replace(entry, keys=tuple(labels.get(canonical(key), key) for key in entry.keys))


def is_key(entry: KeyEntry, text: str) -> bool:
    """Whether a cell holds one of the entry's keys, or all of them."""
    keys, cell = set(map(canonical, entry.keys)), canonical(text)
    return cell in keys or (len(keys) > 1 and (set(marks_in(text)) == keys or cell == canonical(entry.text)))
