"""The answer key, in each of the forms that it may take."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
import polars as pl

from nedelsky.data.iteman import is_control_file, read_control_file
from nedelsky.data.items import MAX_OPTIONS, SCORED, Codes, Item
from nedelsky.data.labels import USUAL, Entry, canonical, split_keys
from nedelsky.data.numbers import read_numbers
from nedelsky.data.sources import require_rows
from nedelsky.errors import InputError
from nedelsky.readers import Table, is_frame, read_file, read_frame
from nedelsky.text import fold, listed

# `Any` stands for a frame of any library.
KeySource: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Sequence[Item] | Sequence[str | int] | Any

_COLUMNS = ("item", "key", "n_options", "options", "block", "position", "points", "version")
ANNULLED = {"X", "ANNULLED"}


@dataclass(frozen=True)
class Key:
    """The key's entries in test order.

    Attributes:
        named: If not, the entries follow the sheet's columns.
        given: If not, the sheet holds its own key, or items that are already scored.
        order: The items' names in the order of a file that does not name them, if that is not test order.
        is_control_file: Whether it is Iteman's, whose sheet has no header.
        saved: If it is a fitted model's, how the model's sheets were read.
    """

    entries: tuple[Entry, ...] = ()
    named: bool = True
    notes: tuple[str, ...] = ()
    given: bool = True
    order: tuple[str, ...] = ()
    is_control_file: bool = False
    saved: Codes | None = None

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(entry.name for entry in self.entries)) if self.named else []

    @property
    def positions(self) -> list[str]:
        """A name for each place in a string of answers."""
        return list(self.order) or self.names or [f"Q{n + 1}" for n in range(len(self.entries))]

    def calling(self, names: Iterable[str]) -> "Key":
        """With a name for each entry."""
        entries = (replace(entry, name=name) for entry, name in zip(self.entries, names, strict=True))
        return replace(self, entries=tuple(entries), named=True)

    @property
    def versions(self) -> list[str]:
        return list(dict.fromkeys(entry.version for entry in self.entries if entry.version))


@runtime_checkable
class Fitted(Protocol):
    """What reading needs of a fit."""

    @property
    def test(self) -> Sequence[Item]: ...

    @property
    def codes(self) -> Codes: ...


def is_annulled(entry: Entry) -> bool:
    marks = set(map(canonical, entry.keys))
    return marks <= ANNULLED and marks.isdisjoint(map(canonical, entry.options))


def read_key(source: KeySource | None) -> Key:
    if source is None:
        return Key(named=False, given=False)
    if isinstance(source, Fitted):
        return replace(_from_items(source.test), order=source.codes.positions, saved=source.codes)
    if isinstance(source, str) and _is_key_string(source):
        return _from_string(source)
    if isinstance(source, str | os.PathLike):
        return _from_file(read_file(Path(source), _COLUMNS))
    if is_frame(source):
        return _from_table(read_frame(source, "the key"))
    if hasattr(source, "items"):  # A mapping, or a pandas Series indexed by item.
        return _from_mapping(dict(source.items()))
    if isinstance(source, Iterable):
        keys: list[Any] = list(source)
        return _from_items(keys) if all(isinstance(key, Item) for key in keys) else _from_sequence(keys)
    raise InputError(f"The key must be a file, a frame, a mapping or a sequence of keys, not {source!r}.")


def _is_key_string(text: str) -> bool:
    """Whether this is `BDAC` or `B, D, A/C`. A file of that name comes first."""
    mark = "(?:10|[0-9A-JTNXY])"
    spaced = rf"{mark}(?:(?:/|[\s,;]+){mark})*"
    is_keys = re.fullmatch(f"[0-9A-JTNXY]+|{spaced}", text.strip(), flags=re.IGNORECASE)
    # Unlike Path.is_file, this takes a name too long for the file system, as a long key is.
    return bool(is_keys) and not os.path.isfile(text)  # noqa: PTH113


def _from_string(text: str) -> Key:
    return _from_sequence(re.findall(r"[^\s,;]+" if re.search(r"[\s,;]", text.strip()) else r"\S", text))


def _from_items(items: Sequence[Item]) -> Key:
    entries = (
        Entry(
            "the model's key",
            item.name,
            tuple(item.options[key] for key in item.keys),
            options=item.options,
            block=item.block,
            points=item.points,
            scored=item.scored,
            lacks=item.lacks,
        )
        for item in items
    )
    return Key(tuple(entries))


def _from_sequence(keys: Sequence[Any]) -> Key:
    return replace(_from_mapping(dict(enumerate(keys, start=1))), named=False, order=())


def _from_mapping(keys: Mapping[Any, Any]) -> Key:
    def spell(key: Any) -> str | None:
        if isinstance(key, Iterable) and not isinstance(key, str):
            return "/".join(map(str, key))
        return None if key is None else str(key)

    columns = (pl.Series(list(text), dtype=pl.String) for text in (map(str, keys), map(spell, keys.values())))
    return _from_table(Table("the key", ("item", "key"), tuple(columns), np.arange(1, len(keys) + 1)))


def _from_file(table: Table) -> Key:
    """A table with a header; the keys alone; a row of keys under their items; or Iteman's control file."""
    if table.first_of("item", "key") is not None:
        return _from_table(table)
    whole = table.headless()
    rows = list(zip(*(whole.text(column) for column in range(len(whole.header))), strict=True))
    if (len(rows) == 1 or len(rows[0]) == 1) and _is_key_string(
        text := " ".join(cell for row in rows for cell in row)
    ):
        return _from_string(text)
    if is_control_file(rows):
        key = _from_table(read_control_file(whole))
        return replace(key, is_control_file=True)
    if len(rows) == 2:
        keys = [(name, key) for name, key in zip(*rows, strict=True) if name and key and fold(key) != "key"]
        if keys and all(set(split_keys(canonical(key))) <= USUAL | ANNULLED for _, key in keys):
            return Key(tuple(keyed(table.place(0), name, key) for name, key in keys), notes=table.notes)
    return _from_table(table)


def _from_table(table: Table) -> Key:
    found = {name: column for name in _COLUMNS if (column := table.find(name)) is not None}
    if not {"item", "key"} <= found.keys():
        raise InputError(
            f"{table.source} needs a header with the columns item and key, but has {listed(table.header)}."
        )
    table = table.without_empty_rows()
    require_rows(table)
    text = {name: table.text(column).to_list() for name, column in found.items()}
    numbers = {
        name: read_numbers(table, found[name]) if name in found else np.full(len(table), np.nan)
        for name in ("n_options", "position", "points")
    }
    entries = [
        _entry(
            table.place(row),
            {name: cells[row] for name, cells in text.items()},
            float(numbers["n_options"][row]),
            float(numbers["points"][row]),
        )
        for row in range(len(table))
    ]
    notes = table.notes
    if unknown := [name for name in table.header if name and fold(name) not in _COLUMNS]:
        notes += (f"{table.source}: ignored column {listed(unknown)}.",)
    if any(entry.version for entry in entries) and (
        bare := next((e for e in entries if not e.version), None)
    ):
        raise InputError(
            f"{bare.place}, column version: item {bare.name} has no version. Give every row one."
        )
    in_order: list[Entry] = []
    for version in dict.fromkeys(entry.version for entry in entries):
        rows = [row for row, entry in enumerate(entries) if entry.version == version]
        _refuse_repeats(own := [entries[row] for row in rows])
        in_order += _in_test_order(own, numbers["position"][rows].tolist())
    # Blocks may alternate along a string of answers, unless each numbers its own positions.
    positions = np.nan_to_num(numbers["position"]) if "position" in found else np.arange(len(entries))
    is_one_run = len(set(positions.tolist())) == len(entries)
    order = dict.fromkeys(entries[row].name for row in positions.argsort()) if is_one_run else ()
    return Key(tuple(in_order), notes=notes, order=tuple(order))


def keyed(place: str, name: str, key: str, version: str = "") -> Entry:
    """The entry of an item of which only the key is known."""
    return _entry(place, {"item": name, "key": key, "version": version}, np.nan, np.nan)


def _entry(place: str, cells: Mapping[str, str], n_options: float, points: float) -> Entry:
    name = cells["item"]
    if not name:
        raise InputError(f"{place}, column item: the item has no name. Give its column in the responses.")
    options = tuple(option.strip() for option in cells.get("options", "").split("/") if option.strip())
    is_listed = canonical(cells["key"]) in map(canonical, options)
    if options:
        keys = (cells["key"],) if is_listed else tuple(filter(None, map(str.strip, cells["key"].split("/"))))
    else:
        keys = split_keys(cells["key"])
    if not keys:
        raise InputError(f"{place}, column key: item {name} has no key. Give one, or X to annul the item.")
    if options and not 2 <= len(set(map(canonical, options))) == len(options) <= MAX_OPTIONS:
        raise InputError(
            f"{place}, column options: item {name} needs 2 to {MAX_OPTIONS} different options, "
            f"written like F/G/H/J, but has {cells['options']}."
        )
    if not np.isnan(n_options) and n_options not in range(2, MAX_OPTIONS + 1):
        raise InputError(
            f"{place}, column n_options: item {name} has {n_options:g} options, "
            f"but must have a whole number from 2 to {MAX_OPTIONS}."
        )
    entry = Entry(
        place,
        name,
        keys,
        options,
        n_options=None if np.isnan(n_options) else int(n_options),
        block=cells.get("block", ""),
        points=1.0 if np.isnan(points) else points,
        text=cells["key"],
        version=canonical(cells.get("version", "")),
    )
    return entry.as_scored() if fold(cells["key"]) == SCORED and not is_listed else entry


def _refuse_repeats(entries: Sequence[Entry]) -> None:
    first: dict[str, Entry] = {}
    for entry in entries:
        if (earlier := first.setdefault(entry.name, entry)) is not entry:
            raise InputError(
                f"{entry.place}: item {entry.name} is already on {earlier.place}. "
                "Give each item one row; write two keys as A/B."
            )


def _in_test_order(entries: Sequence[Entry], positions: Sequence[float]) -> tuple[Entry, ...]:
    """Blocks in the order that the key first names them, and items by position within each."""
    blocks: dict[str, dict[float, Entry]] = {}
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
