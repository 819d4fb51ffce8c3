"""From one row of a key's table to a `KeyEntry`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import get_args

from nedelsky.data.items import MAX_OPTIONS, SCORED
from nedelsky.data.reading.labels import (
    ALL_OR_NOTHING,
    LABELS,
    KeyEntry,
    Status,
    canonical,
    marks_in,
    position,
    split_marks,
)
from nedelsky.data.reading.set_rules import RULES
from nedelsky.data.reading.wording import is_marks
from nedelsky.errors import InputError
from nedelsky.text import fold

ANNULLED = {"X", "ANNULLED"}
CREDITED = {"ALL", "CREDITED"}


def read_entry(place: str, cells: Mapping[str, str], numbers: Mapping[str, float]) -> KeyEntry:
    """The entry of a row, given its text and its numbers by column. Empty cells are not among the numbers."""
    name, text = cells["item"], cells["key"]
    if not name:
        raise InputError(f"{place}, column item: the item has no name. Give its column in the responses.")

    def fault(column: str, problem: str) -> InputError:
        return InputError(f"{place}, column {column}: item {name} {problem}")

    def chosen(column: str, known: Sequence[str]) -> str | None:
        choice = re.sub("[-_]", "", fold(cells.get(column, "")))
        found = next((each for each in known if each.replace("-", "") == choice), None)
        if found is None and choice not in ("", "na"):
            raise fault(column, f"has {cells[column]!r}. Choose from {', '.join(known)}.")
        return found

    options = _parts(cells.get("options", ""), "/")
    if options and not 2 <= len(set(map(_distinct, options))) == len(options) <= MAX_OPTIONS:
        raise fault(
            "options",
            f"needs 2 to {MAX_OPTIONS} different options, written like F/G/H/J, but has {cells['options']}.",
        )
    if (size := numbers.get("n_options")) is not None and size not in range(2, MAX_OPTIONS + 1):
        raise fault(
            "n_options", f"has {size:g} options, but must have a whole number from 2 to {MAX_OPTIONS}."
        )
    if numbers.get("max_score") == 0:
        raise fault("max_score", "needs a maximum above 0.")
    if not text.strip("/ "):
        raise fault("key", "has no key. Give one, or X to annul the item.")
    statuses: dict[str | None, Status] = {status: status for status in get_args(Status)}
    entry = KeyEntry(
        place,
        name,
        (text,),
        options,
        n_options=int(size or len(options)) or None,
        block=cells.get("block", ""),
        points=numbers.get("points", numbers.get("max_score", 1.0)),
        text=text,
        version=canonical(cells.get("version", "")),
        model=None if (model := fold(cells.get("model", ""))) in ("", "na") else model,
        status=statuses.get(chosen("status", get_args(Status)), "counted"),
        topic=cells.get("topic", ""),
    )
    rule = chosen("select_all", list(RULES))
    if text not in options and canonical(text) in CREDITED:
        return replace(entry, credited=True)
    if position(text, options) is not None or canonical(text) in ANNULLED:
        return replace(entry, select_all=rule)
    if fold(text) == SCORED:
        # The options 0/1 describe the cells, and any others the question.
        of_cells = size is None and set(map(canonical, options)) <= {"0", "1"}
        return entry.as_scored(None if of_cells else entry.n_options, numbers.get("max_score"))
    entry = _with_keys(entry)
    if rule and len(entry.keys) > 1 and not (entry.select_all or entry.is_undecided):
        raise fault(
            "select_all",
            f"has a rule for marking several options, but by its key {text} one is enough. "
            f"Write {'+'.join(entry.keys)}, or empty this cell.",
        )
    return replace(entry, select_all=rule, is_undecided=False) if rule else entry


def _distinct(option: str) -> str:
    """`a` and `A` are one letter, but `Aa` and `AA` are two words."""
    return canonical(option) if len(option) == 1 or canonical(option).isdigit() else option


def _parts(text: str, separator: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(separator))))


def _with_keys(entry: KeyEntry) -> KeyEntry:
    """Split the key's text. The sheet may yet show that it is one answer in words, such as `x+1` or `1/2`."""
    text = entry.text

    def are_options(parts: Sequence[str]) -> bool:
        if entry.options:
            return all(position(part, entry.options) is not None for part in parts)
        return all(canonical(part) in LABELS for part in parts)

    either, both = _parts(text, "/"), _parts(text, "+")
    # A plus at the end of a word, as in Na+, joins nothing.
    if len(both) == text.count("+") + 1 > 1 and (len(either) == 1 or are_options(both)):
        return replace(entry, keys=both, select_all=ALL_OR_NOTHING)
    if "/" in text:
        return replace(entry, keys=either)
    marks = split_marks(text)
    if len(marks) == 1 and not canonical(text).isdigit() and (entry.options or is_marks(text)):
        marks = list(marks[0]) if len(marks_in(text)) > 1 else marks
    if canonical(text).isdigit() or len(marks) < 2 or not are_options(marks):
        return entry
    if re.search(r"(?i)\sor\s|\|", text):
        return replace(entry, keys=tuple(marks))
    if re.search(r"(?i)\sand\s|&", text):
        return replace(entry, keys=tuple(marks), select_all=ALL_OR_NOTHING)
    return replace(entry, keys=tuple(marks), is_undecided=True)


def is_annulled(entry: KeyEntry) -> bool:
    marks = set(map(canonical, entry.keys))
    is_listed = not marks.isdisjoint(map(canonical, entry.options))
    return marks <= ANNULLED and not is_listed and not entry.credited
