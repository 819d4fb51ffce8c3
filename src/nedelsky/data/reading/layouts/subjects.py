"""The subjects of a survey's items, which become topics where the key has none."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from nedelsky.data.reading.key import is_annulled
from nedelsky.data.reading.labels import KeyEntry
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.text import fold, listed

_SUBJECTS = {"M": "Mathematics", "S": "Science", "R": "Reading", "F": "Financial literacy"}
_NAMES = re.compile(
    r"([MS])(?:\d{6}|[EPN]\d{5})[A-Z]{0,2}"  # TIMSS: M031346A, SE51051
    r"|(R)[EP]?\d{2,3}[A-Z]\d\d[A-Z]{0,3}"  # PIRLS: R31G08CZ
    r"|[CDP]?([MSRF])\d{3}Q\d\d[A-Z]{0,2}",  # PISA: M033Q01, CR220Q02S
    re.IGNORECASE,
)
_WORDS = {"M": r"math(s|ematics)?", "S": r"scie(nce)?", "R": r"read(ing)?"}


def with_subjects(sheet: RawSheet) -> RawSheet:
    """The sheet with its subjects as topics, and notes on what is pooled or left out.

    A model's key already has the topics with which it was fitted.
    """
    if sheet.key.saved:
        return sheet
    sheet = _without_parts(_noting_unread(sheet))
    entries = [entry for entry in sheet.key.entries if not is_annulled(entry)]
    subjects = {entry.name: _named(entry.name) for entry in entries}
    if len(set(subjects.values()) - {""}) < 2:
        # A word in some labels may only be what those questions are about.
        subjects = {name: _described(sheet.descriptions.get(fold(name), "")) for name in subjects}
        if "" in subjects.values() or len(set(subjects.values())) < 2:
            return sheet
    found = f"The items are of several subjects: {_tally(subjects.values())}."
    if any(entry.topic for entry in entries):
        return sheet.noting(
            f"{found} The overall ability and points pool them, and the topics are the key's."
        )
    placed = tuple(replace(entry, topic=subjects.get(entry.name, "")) for entry in sheet.key.entries)
    return replace(sheet, key=replace(sheet.key, entries=placed)).noting(
        f"{found} Each is a topic with its own ability. The overall ability and points pool them."
    )


def _noting_unread(sheet: RawSheet) -> RawSheet:
    """Among a survey's hundreds of other columns, items would not show in the list of those ignored."""
    table, keyed = sheet.table, set(map(fold, sheet.key.names))
    names = (table.header[column] for column in sheet.free_columns)
    if not (unread := [name for name in names if _named(name) and fold(name) not in keyed]):
        return sheet
    return sheet.noting(
        f"{table.source}: named like a survey's items, but left out for want of a key:"
        f" {listed(unread)}. By subject, they are {_tally(map(_named, unread))}."
    )


def _without_parts(sheet: RawSheet) -> RawSheet:
    """TIMSS and PIRLS score some questions' parts together, in an item whose name ends in Z.

    The whole is kept, as it is in their own scaling, because the file may not have all of its parts. A key
    that the user gave says what counts, so it gets only a note.
    """
    counted = [entry.name for entry in sheet.key.entries if _named(entry.name) and _counts(entry)]
    wholes = {name[:-1].upper(): name for name in counted if name[-1] in "Zz"}
    parts = {
        name: whole
        for name in counted
        if name[-1].isalpha() and (whole := wholes.get(name[:-1].upper(), name)) != name
    }
    if not parts:
        return sheet
    derived = f"By its name, {listed(list(dict.fromkeys(parts.values())))} is derived from parts."
    if sheet.key.given:
        return sheet.noting(
            f"{derived} The `key` lists those too, so their answers count twice: {listed(list(parts))}. "
            "Leave one or the other out of it, unless that is meant."
        )
    entries = tuple(
        KeyEntry(entry.place, entry.name, ("annulled",), text="annulled") if entry.name in parts else entry
        for entry in sheet.key.entries
    )
    return replace(sheet, key=replace(sheet.key, entries=entries)).noting(
        f"{derived} So that no answer counts twice, those are left out: {listed(list(parts))}. To keep them "
        "instead, give a `key` without the derived item."
    )


def _counts(entry: KeyEntry) -> bool:
    return not is_annulled(entry) and entry.status != "pretest" and entry.points > 0


def _named(name: str) -> str:
    match = _NAMES.fullmatch(name)
    return _SUBJECTS[match[match.lastindex or 0].upper()] if match else ""


def _described(label: str) -> str:
    """The subject that a variable's label begins with, or else the only one that it mentions."""
    for search in (re.match, re.search):
        found = [letter for letter, word in _WORDS.items() if search(rf"(?i)\b{word}\b", label)]
        if len(found) == 1:
            return _SUBJECTS[found[0]]
    return ""


def _tally(subjects: Iterable[str]) -> str:
    return ", ".join(f"{subject} ({count:,})" for subject, count in Counter(filter(None, subjects)).items())
