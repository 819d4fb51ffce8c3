"""The path to `Responses` from a frame, whose index and companions come as Python's own objects."""

from collections.abc import Mapping
from functools import partial
from typing import Any, cast

import polars as pl

from nedelsky.data.items import Codes
from nedelsky.data.reading.arguments import for_each_person, in_order_of, is_many, is_missing, text_of
from nedelsky.data.reading.codes import declare
from nedelsky.data.reading.fields import ResponseFields
from nedelsky.data.reading.key import Key
from nedelsky.data.reading.key_forms import Fitted, KeySource, read_key
from nedelsky.data.reading.layouts import RawSheet, plain_sheet
from nedelsky.data.reading.options import ReadingOptions, check_names
from nedelsky.data.reading.roles import find_roles
from nedelsky.data.reading.sheet import interpret
from nedelsky.data.reading.subset import part_in
from nedelsky.readers import Table, is_frame, read_frame, text_encoding
from nedelsky.readers.frames import row_labels
from nedelsky.text import fold

_ONE_COLUMN = ("id", "group", "weight", "booklet", "cluster", "room", "zone", "zone_half", "answers")
_COLUMNS = ("covariates", "replicates", "ignore")
_CODES = ("omitted", "not_reached", "multiple", "not_administered")


def interpret_frame(frame: Any, source: KeySource | None, given: ReadingOptions) -> ResponseFields:
    check_names(given)
    with text_encoding(given.get("encoding")):
        key, options = read_key(_plain_key(source)), dict[str, Any](given)
    table = read_frame(frame, "the frame", partial(_holds_numbers, key, given))
    for name, value in given.items():
        if value is None:
            continue
        if name in _ONE_COLUMN and is_many(value):
            column = for_each_person(in_order_of(frame, value, name), name, len(table))
            table, options[name] = _with_column(table, name, getattr(value, "name", None), column)
        elif name in _ONE_COLUMN:
            options[name] = text_of(value)
        elif name in (*_COLUMNS, *_CODES):
            # In a frame, a missing value is an empty cell.
            options[name] = [text_of(each) or "" for each in (value if is_many(value) else [value])]
        elif name == "missing_codes" and isinstance(value, Mapping):
            options[name] = {text_of(column): codes for column, codes in value.items()}
    if isinstance(source, Fitted) and (part := part_in(table, source, cast(ReadingOptions, options))):
        key = read_key(part)
    if (labels := row_labels(frame)) and not _has_ids(table, key, cast(ReadingOptions, options)):
        table, options["id"] = _with_column(table, "id", labels.name, labels.texts)
    with text_encoding(given.get("encoding")):
        return interpret(table, key, cast(ReadingOptions, options))


def _plain_key(source: Any) -> Any:
    """Keys that are numbers, booleans or missing values, as the frame's cells spell them."""

    def plain(key: Any) -> Any:
        if is_many(key):
            return [text_of(each) for each in key if not is_missing(each)]
        return text_of(key)

    if is_frame(source) or not is_many(source) or any(hasattr(key, "options") for key in source):
        return source
    if hasattr(source, "items"):
        return {text_of(name): plain(key) for name, key in source.items()}
    return list(map(plain, source))


def _holds_numbers(key: Key, options: ReadingOptions, column: str) -> bool:
    """Whether a column's booleans stand for 0 and 1, and not for the labels False and True."""
    for role in ("weight", "group", "booklet", "cluster"):
        if isinstance(name := options.get(role), str) and fold(name) == fold(column):
            return role == "weight"
    entries = [entry for entry in key.entries if not key.named or fold(entry.name) == fold(column)]
    return not key.given or any(entry.scored or set(entry.keys) <= {"0", "1"} for entry in entries)


def _with_column(table: Table, role: str, name: object, cells: pl.Series) -> tuple[Table, str]:
    """The table with a column for this role, and that column's name. It may have the column already."""
    known = table.find(str(name))
    if known is not None and table.raw(known).equals(cells.fill_null("")):
        return table, str(name)
    while table.find(role) is not None:
        role += "_"
    return table.swapping([], {role: cells}), role


def _has_ids(table: Table, key: Key, options: ReadingOptions) -> bool:
    sheet = plain_sheet(RawSheet(table, key, options, declare(options, key.saved or Codes())))
    return "id" in find_roles(sheet.table, sheet.options).single
