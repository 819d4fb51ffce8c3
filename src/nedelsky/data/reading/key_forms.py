"""Each form in which a key may be given."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
import polars as pl

from nedelsky.data.items import SCORED, Codes, Credited, Item
from nedelsky.data.reading.entries import ANNULLED, CREDITED
from nedelsky.data.reading.iteman import is_control_file, read_control_file
from nedelsky.data.reading.key import COLUMNS, Key, key_of_table, keyed
from nedelsky.data.reading.key_tables import DEXTER, OPENMCR, foreign_key
from nedelsky.data.reading.labels import KeyEntry, Status, canonical
from nedelsky.data.reading.wording import is_marks
from nedelsky.errors import InputError
from nedelsky.readers import Table, is_frame, read_file, read_frame
from nedelsky.text import fold

# `Any` stands for a frame of any library.
type KeySource = str | os.PathLike[str] | Mapping[str, Any] | Sequence[Item] | Sequence[str | int] | Any
_SAVED = "the model's key"


@runtime_checkable
class Fitted(Protocol):
    """What reading needs of a fit."""

    def _items_and_codes(self) -> tuple[tuple[Item, ...], Codes]: ...


def read_key(source: KeySource | None) -> Key:
    if source is None:
        return Key(named=False, given=False)
    if isinstance(source, Fitted):
        items, codes = source._items_and_codes()
        return Key(
            (*map(_of_item, items), *map(_of_credited, codes.credited)), order=codes.positions, saved=codes
        )
    if isinstance(source, str) and _is_key_string(source):
        return _from_string(source)
    if isinstance(source, str | os.PathLike):
        return _from_file(read_file(Path(source), (*COLUMNS, *DEXTER, *OPENMCR)))
    if is_frame(source):
        return foreign_key(table := read_frame(source, "the key")) or key_of_table(table)
    if hasattr(source, "items"):  # A mapping, or a pandas Series indexed by item.
        return _from_mapping(dict(source.items()))
    if isinstance(source, Iterable):
        keys: list[Any] = list(source)
        are_items = all(isinstance(key, Item) for key in keys)
        return Key(tuple(map(_of_item, keys))) if are_items else _from_sequence(keys)
    raise InputError(f"The key must be a file, a frame, a mapping or a sequence of keys, not {source!r}.")


def _is_key_string(text: str) -> bool:
    """Whether this is `BDAC` or `B, A+D, A/C, ALL`. A file of that name comes first."""
    mark = "(?:10|ALL|[0-9A-JTNXY])"
    spaced = rf"{mark}(?:(?:[/+]|[\s,;]+){mark})*"
    is_keys = re.fullmatch(f"[0-9A-JTNXY]+|{spaced}", text.strip(), flags=re.IGNORECASE)
    # Unlike Path.is_file, this takes a name too long for the file system, as a long key is.
    return bool(is_keys) and not os.path.isfile(text)  # noqa: PTH113


def _from_string(text: str) -> Key:
    return _from_sequence(
        re.findall(r"[^\s,;]+" if re.search(r"[\s,;]", text.strip()) else r"\S(?:[/+]\S)*", text)
    )


def _of_item(item: Item) -> KeyEntry:
    entry = KeyEntry(
        _SAVED,
        item.name,
        tuple(item.options[key] for key in item.keys),
        options=item.options,
        n_options=item.n_options,
        block=item.block,
        points=item.points,
        lacks=item.lacks,
        model=item.model,
        status=item.status,
        options_known=item.options_known,
        topic=item.topic,
        wording=item.wording,
        option_wording=item.option_wording,
    )
    if sets := item.select_all:
        return replace(entry, keys=sets.keys, options=sets.options, select_all=sets.rule)
    max_score = item.max_score if item.scores or item.has_marker else None
    return entry.as_scored(item.n_options, max_score) if item.scored else entry


def _of_credited(item: Credited) -> KeyEntry:
    status: Status = "bonus" if item.is_bonus else "counted"
    return KeyEntry(
        _SAVED, item.name, ("credited",), points=item.points, credited=True, status=status, topic=item.topic
    )


def _from_sequence(keys: Sequence[Any]) -> Key:
    return replace(_from_mapping(dict(enumerate(keys, start=1))), named=False, order=())


def _from_mapping(keys: Mapping[Any, Any]) -> Key:
    def spell(key: Any) -> str | None:
        if isinstance(key, Iterable) and not isinstance(key, str):
            return "/".join(map(str, key))
        return None if key is None else str(key)

    columns = (pl.Series(list(text), dtype=pl.String) for text in (map(str, keys), map(spell, keys.values())))
    return key_of_table(Table("the key", ("item", "key"), tuple(columns), np.arange(1, len(keys) + 1)))


def _from_file(table: Table) -> Key:
    """A table with a header; the keys alone; a row of keys under their items; or Iteman's control file."""
    if foreign := foreign_key(table):
        return foreign
    if table.first_of("item", "key") is not None:
        return key_of_table(table)
    whole = table.headless()
    rows = list(zip(*(whole.text(column) for column in range(len(whole.header))), strict=True))
    text = " ".join(cell for row in rows for cell in row)
    if 1 in (len(rows), len(rows[0])) and _is_key_string(text):
        return _from_string(text)
    if is_control_file(rows):
        return replace(key_of_table(read_control_file(whole)), is_control_file=True)
    if len(rows) == 2:
        keys = [(name, key) for name, key in zip(*rows, strict=True) if name and key and fold(key) != "key"]
        if keys and all(
            is_marks(key) or canonical(key) in {*ANNULLED, *CREDITED, SCORED.upper()} for _, key in keys
        ):
            return Key(tuple(keyed(table.place(0), name, key) for name, key in keys), notes=table.notes)
    return key_of_table(table)
