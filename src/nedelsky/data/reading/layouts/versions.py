"""Puts the versions of an exam in the same terms by a map, or else keeps their items apart."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from nedelsky.arrays import Ints
from nedelsky.data.administrations import members
from nedelsky.data.items import Placement
from nedelsky.data.reading.key import Key
from nedelsky.data.reading.labels import canonical
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.embedded_key import reconciled
from nedelsky.data.reading.layouts.unshuffle import unshuffled
from nedelsky.data.reading.layouts.wrong_version import with_wrong_versions_flagged
from nedelsky.data.reading.roles import find_roles
from nedelsky.errors import Answer, InputError, asking
from nedelsky.readers import ABSENT
from nedelsky.text import NameFinder, keyword, listed


def merge_versions(sheet: RawSheet) -> RawSheet:
    """The sheet with one column for each item, and one key."""
    table, column = sheet.table, sheet.version_column
    keys = sheet.key if sheet.key.versions else sheet.embedded_key
    known = list(dict.fromkeys(each.version for each in sheet.codes.versions)) or keys.versions
    if column is None and len(known) > 1:
        raise asking(
            f"The exam has the versions {listed(known)}, but {table.source} has no column version to say who "
            "had which. Name that column with `booklet`.",
            f"The exam has the versions {listed(known)}. Which column says who had which?",
            [
                Answer(f"Column {table.header[at]}", {"booklet": table.header[at]})
                for at in _of_versions(sheet, known)
            ],
        )
    if not known:
        _refuse_mixing(sheet, column)
        return reconciled(sheet)

    people = {known[0]: np.arange(len(table))} if column is None else _people(sheet, column)
    apart = [
        Placement(e.version, e.name, f"{e.version}:{e.name}") for e in keys.entries if e.version in people
    ]
    placements = list(_resolved(sheet, sheet.codes.versions or apart, people))
    if column is not None:
        _refuse_unknown_versions(sheet, column, placements, people, known)
    people = {version: people[version] for version in known if version in people}
    sheet = with_wrong_versions_flagged(sheet, people)
    if not sheet.codes.versions and len(people) == 1:
        return reconciled(
            replace(sheet, key=_only(sheet.key, people), embedded_key=_only(sheet.embedded_key, people))
        )
    if not sheet.codes.versions:
        if sheet.key.given and not sheet.key.versions:
            raise _one_key(sheet, people)
        sheet = sheet.coded(versions=tuple(apart)).noting(
            f"With no `version_map`, the versions {listed(list(people))} are kept apart: each has items of "
            "its own. Their abilities are comparable only if the versions were handed out at random."
        )
    return reconciled(unshuffled(sheet, placements, people))


def _of_versions(sheet: RawSheet, known: Collection[str]) -> list[int]:
    """The columns that are no questions, and that hold nothing but versions."""
    questions = [*sheet.key.names, *(each.question for each in sheet.codes.versions)]
    taken = {sheet.table.find(name) for name in questions}
    return [
        at
        for at in sheet.free_columns
        if at not in taken and set() < set(map(canonical, sheet.table.encoded(at).texts)) - {""} <= set(known)
    ]


def _people(sheet: RawSheet, column: int) -> dict[str, Ints]:
    return members(sheet.table.encoded(column).mapped(canonical).series(len(sheet.table)))


def _only(key: Key, versions: Collection[str]) -> Key:
    kept = (replace(entry, version="") for entry in key.entries if entry.version in ("", *versions))
    return replace(key, entries=tuple(kept))


def _resolved(
    sheet: RawSheet, placements: Sequence[Placement], versions: Collection[str]
) -> Iterator[Placement]:
    """With the sheet's name for each question and the key's for each item. A number stands for either."""
    table = sheet.table
    questions = NameFinder([table.header[column] for column in sheet.free_columns], sheet.aliases)
    items = NameFinder([] if sheet.key.versions else sheet.key.names, {})
    for version, question, item, options in placements:
        if (name := questions.find(question)) is None and version in versions:
            raise InputError(
                f"Version {version} has a question {question}, but {table.source} has no column for it. "
                f"Its columns are {listed(table.header, 8)}."
            )
        yield Placement(version, name or question, items.find(item) or item, options)


def _refuse_mixing(sheet: RawSheet, column: int | None) -> None:
    if column is None or column in find_roles(sheet.table, sheet.options).owners:
        return
    if len(versions := [version for version in _people(sheet, column) if version]) > 1:
        same = Answer(
            "Yes, every version has the same questions and options, in the same order",
            {"ignore": [sheet.table.header[column]]},
        )
        ignoring = keyword("ignore", sheet.table.header[column])
        advice = f"If each column is the same item in all of them, say {ignoring}."
        raise asking(
            f"{_one_key(sheet, versions)} {advice}",
            f"{sheet.table.source} has the versions {listed(versions)}, but the key is for one. If their "
            "questions or options differ, add a key for each version. Are they all the same?",
            # A key that names other items than the columns is for a version map.
            [same] if sheet.has_keyed_columns or sheet.aliases or not sheet.key.names else [],
        )


def _one_key(sheet: RawSheet, versions: Collection[str]) -> InputError:
    return InputError(
        f"{sheet.table.source} has the versions {listed(list(versions))}, but the key is for one. Give a "
        "`version_map` to analyse them together, or a key with a column version to keep them apart."
    )


def _refuse_unknown_versions(
    sheet: RawSheet,
    column: int,
    placements: Sequence[Placement],
    people: Mapping[str, Ints],
    known: Sequence[str],
) -> None:
    """Only someone with no answers can do without a known version."""
    table = sheet.table
    questions = {at for each in placements if (at := table.find(each.question)) is not None}
    for version in sorted(people.keys() - set(known)):
        texts = (table.raw(at)[people[version]].str.strip_chars() for at in questions)
        marked = sum((~text.is_in(["", ABSENT]).to_numpy() for text in texts), np.zeros(len(people[version])))
        if marked.any() or people.keys().isdisjoint(known):
            raise InputError(
                f"{table.place(people[version][marked.argmax()], column)}: the version is "
                f"{version or 'missing'}, "
                f"but the key or the version map has only {listed(known, 8)}."
            )
