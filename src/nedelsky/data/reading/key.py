"""The answer key, and its table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nedelsky.data.items import Codes
from nedelsky.data.reading.codes import EMPTY_TEXTS
from nedelsky.data.reading.entries import is_annulled, read_entry
from nedelsky.data.reading.key_wording import read_wording
from nedelsky.data.reading.labels import KeyEntry
from nedelsky.data.reading.numbers import read_numbers
from nedelsky.data.reading.sources import require_rows
from nedelsky.data.reading.topics import read_topics
from nedelsky.errors import InputError
from nedelsky.readers import Table
from nedelsky.text import fold, listed

_NUMBERS = ("n_options", "position", "points", "max_score")
COLUMNS = ("item", "key", "options", "block", "version", "model", "status", "select_all", "topic", *_NUMBERS)

__all__ = ["COLUMNS", "Key", "is_annulled", "key_of_table", "keyed"]


@dataclass(frozen=True)
class Key:
    """The key's entries in test order.

    Attributes:
        entries: One for each item, or for each item of each version.
        named: Whether the entries name their items. If not, they follow the sheet's columns.
        notes: What was skipped or assumed in reading the key.
        given: Whether the user gave a key. If not, the file holds one, or its items are already scored.
        order: The items' names in the order of a file that does not name them, if that is not test order.
        is_control_file: Whether it is Iteman's, whose sheet has no header.
        saved: If it is a fitted model's, how the model's sheets were read.
        is_ordered: Whether it states each item's position, which nothing in a sheet then overrides.
    """

    entries: tuple[KeyEntry, ...] = ()
    named: bool = True
    notes: tuple[str, ...] = ()
    given: bool = True
    order: tuple[str, ...] = ()
    is_control_file: bool = False
    saved: Codes | None = None
    is_ordered: bool = False

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(entry.name for entry in self.entries)) if self.named else []

    @property
    def positions(self) -> list[str]:
        """A name for each place in a string of answers."""
        return list(self.order) or self.names or [f"Q{n + 1}" for n in range(len(self.entries))]

    def calling(self, names: Iterable[str]) -> Key:
        """The same key, with these names for its entries."""
        entries = (replace(entry, name=name) for entry, name in zip(self.entries, names, strict=True))
        return replace(self, entries=tuple(entries), named=True)

    @property
    def versions(self) -> list[str]:
        return list(dict.fromkeys(entry.version for entry in self.entries if entry.version))


def key_of_table(table: Table) -> Key:
    found = {name: column for name in COLUMNS if (column := table.find(name)) is not None}
    if not {"item", "key"} <= found.keys():
        raise InputError(
            f"{table.source} needs a header with the columns item and key, but has {listed(table.header)}."
        )
    table = table.without_empty_rows()
    require_rows(table)
    text = {name: table.text(column).to_list() for name, column in found.items()}
    topic_column, text["topic"], topic_notes = read_topics(table)
    numbers = {
        # R writes NA in an empty cell.
        name: read_numbers(table, found[name], EMPTY_TEXTS) if name in found else np.full(len(table), np.nan)
        for name in _NUMBERS
    }
    entries = [
        read_entry(
            table.place(row),
            {name: cells[row] for name, cells in text.items()},
            {name: float(cells[row]) for name, cells in numbers.items() if not np.isnan(cells[row])},
        )
        for row in range(len(table))
    ]
    wording = read_wording(table)
    entries = [
        replace(entry, wording=question, option_wording=options) if question or options else entry
        for entry, question, options in zip(entries, wording.questions, wording.options, strict=True)
    ]
    notes = (*table.notes, *topic_notes)
    others = (
        name for column, name in enumerate(table.header) if column not in (topic_column, *wording.columns)
    )
    if unknown := [name for name in others if name and fold(name) not in COLUMNS]:
        notes += (f"{table.source}: ignored column {listed(unknown)}.",)
    if 0 < len(bare := [entry for entry in entries if not entry.version]) < len(entries):
        raise InputError(
            f"{bare[0].place}, column version: item {bare[0].name} has none. Give every row one."
        )
    in_order: list[KeyEntry] = []
    for version in dict.fromkeys(entry.version for entry in entries):
        rows = [row for row, entry in enumerate(entries) if entry.version == version]
        _refuse_repeats(of_version := [entries[row] for row in rows])
        in_order += _in_test_order(of_version, numbers["position"][rows].tolist())
    # Blocks may alternate along a string of answers, unless each numbers its own positions.
    positions = np.nan_to_num(numbers["position"]) if "position" in found else np.arange(len(entries))
    is_one_run = len(set(positions.tolist())) == len(entries)
    order = dict.fromkeys(entries[row].name for row in positions.argsort()) if is_one_run else ()
    is_ordered = not np.isnan(numbers["position"]).all()
    return Key(tuple(in_order), notes=notes, order=tuple(order), is_ordered=is_ordered)


def keyed(place: str, name: str, key: str, version: str = "") -> KeyEntry:
    """The entry of an item of which only the key is known."""
    return read_entry(place, {"item": name, "key": key, "version": version}, {})


def _refuse_repeats(entries: Sequence[KeyEntry]) -> None:
    first: dict[str, KeyEntry] = {}
    for entry in entries:
        if (earlier := first.setdefault(entry.name, entry)) is not entry:
            raise InputError(
                f"{entry.place}: item {entry.name} is already on {earlier.place}. "
                "Give each item one row; write two keys as A/B."
            )


def _in_test_order(entries: Sequence[KeyEntry], positions: Sequence[float]) -> tuple[KeyEntry, ...]:
    """Blocks in the order that the key first names them, and items by position within each."""
    blocks: dict[str, dict[float, KeyEntry]] = {}
    is_numbered, has_blocks = not np.isnan(positions).all(), any(entry.block for entry in entries)
    for row, entry in enumerate(entries):
        position = positions[row] if is_numbered else row
        if np.isnan(position) or (has_blocks and not entry.block):
            column = "position" if np.isnan(position) else "block"
            raise InputError(
                f"{entry.place}, column {column}: item {entry.name} has no {column}. "
                "Give every item one, or none."
            )
        block = blocks.setdefault(fold(entry.block), {})
        if position in block:
            raise InputError(
                f"{entry.place}, column position: items {block[position].name} and {entry.name} "
                f"are both at position {position:g} of one block. Number them apart."
            )
        block[position] = replace(entry, block=next(iter(block.values()), entry).block)
    return tuple(block[position] for block in blocks.values() for position in sorted(block))
