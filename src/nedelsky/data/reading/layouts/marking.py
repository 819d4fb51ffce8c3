"""Decides which of an export's questions are choices and which hold scores, in line with any other key."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nedelsky.data.reading.asking import as_roles
from nedelsky.data.reading.key import is_annulled
from nedelsky.data.reading.labels import KeyEntry, position
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.questions import (
    Question,
    as_choice,
    as_scored,
    has_too_many_answers,
    is_choice,
    scores,
    with_every_letter,
)
from nedelsky.errors import InputError, asking
from nedelsky.readers import ABSENT, EncodedColumn
from nedelsky.text import NameFinder, counted, fold, keyword, listed


class ExportedItems(NamedTuple):
    entries: list[KeyEntry]
    columns: dict[str, EncodedColumn]
    notes: list[str]


def keyed_by_points(source: str, questions: Iterable[Question], *, exact: bool) -> ExportedItems:
    """The entries and columns that give everyone the points that the file gave them."""
    return _collected(source, [_Item([question]) for question in questions], exact)


def marked(sheet: RawSheet, questions: Sequence[Question], *, exact: bool) -> ExportedItems:
    """As `keyed_by_points`, but minding the sheet's versions, and the key that the user gave."""
    items = _items(sheet, questions)
    _refuse_ungraded(sheet, [question for item in items if item.counts for question in item.questions])
    found = _collected(sheet.table.source, items, exact)
    if any(placement.options for placement in sheet.codes.versions):
        return found
    return found._replace(entries=with_every_letter(found.entries, found.columns))


def aliases_of(questions: Iterable[Question]) -> dict[str, str]:
    return {fold(alias): question.name for question in questions for alias in question.aliases}


def is_ignored(sheet: RawSheet, question: Question) -> bool:
    names = sheet.options.get("ignore") or ()
    return fold(question.name) in map(fold, [names] if isinstance(names, str) else names)


class _Item(NamedTuple):
    """The questions that are one item in different versions, and what the user's key says of it."""

    questions: list[Question]
    given: KeyEntry | None = None
    is_saved: bool = False
    counts: bool = True


def _items(sheet: RawSheet, questions: Sequence[Question]) -> list[_Item]:
    key, names = sheet.key, list(dict.fromkeys(question.name for question in questions))
    columns, keyed = NameFinder(names, aliases_of(questions)), NameFinder(key.names, {})
    mapped = {(each.version, columns.find(each.question)): each.item for each in sheet.codes.versions}
    if key.given and not key.named and len(key.entries) == len(names):
        key = key.calling(names)
    given = {
        (entry.version, spelling): entry
        for entry in key.entries
        for spelling in (entry.name, columns.find(entry.name))
    }
    items: dict[tuple[str, str], _Item] = {}
    for question in questions:
        item = mapped.get((question.version, question.name))
        name = question.name if item is None else keyed.find(item) or item
        entry = given.get((question.version, question.name), given.get(("", name)))
        is_left_out = key.given and key.named and (entry is None or _annuls(entry, question))
        new = _Item([], entry, key.saved is not None, not is_left_out and not is_ignored(sheet, question))
        place = (question.version, name) if item is None else ("", name)
        items.setdefault(place, new).questions.append(question)
    return list(items.values())


def _annuls(entry: KeyEntry, question: Question) -> bool:
    return is_annulled(entry) and not entry.credited and not question.holding({entry.text}).any()


def _refuse_ungraded(sheet: RawSheet, questions: Iterable[Question]) -> None:
    for question in questions:
        if question.worth != 0 and len(rows := np.flatnonzero(question.ungraded)):
            raise asking(
                f"{sheet.table.place(rows[0])}: {question.name} is not yet graded "
                f"({counted(len(rows), 'answer')} in all), and that is not a 0. Grade it and export again, "
                f"or leave the question out with {keyword('ignore', question.name)}.",
                f"{question.name} has {counted(len(rows), 'answer')} not yet graded. Grade it and export "
                "again, or go on without it?",
                as_roles([question.name]),
            )


def _collected(source: str, items: Sequence[_Item], exact: bool) -> ExportedItems:
    entries, parts = [], defaultdict(list)
    scored, unkeyed, unstated = list[str](), list[str](), list[str]()
    for item in items:
        for question, (entry, column) in zip(item.questions, _read(source, item, exact), strict=True):
            parts[question.name].append(column)
            if entry is None:
                unkeyed += [question.name] * (item.counts and item.given is None)
                continue
            entries.append(entry)
            if entry.scored and item.counts:
                scored += [question.name] * question.has_answers
                unstated += [question.name] * (question.worth is None and entry.max_score != 1)
    notes = [
        f"{text}: {listed(list(dict.fromkeys(names)))}."
        for text, names in (
            ("These are not plain choices, so each person has the points that the file gave them", scored),
            ("The file states no maximum for these, so it is taken to be the most that was earned", unstated),
            ("The file gives these no points, so only a `key` can bring them in", unkeyed),
        )
        if names
    ]
    return ExportedItems(entries, {name: _overlaid(columns) for name, columns in parts.items()}, notes)


def _read(source: str, item: _Item, exact: bool) -> list[tuple[KeyEntry | None, EncodedColumn]]:
    """The entry and the column of each of an item's questions."""
    questions, given = item.questions, item.given
    if not item.counts and given is None:
        return [(None, question.answers) for question in questions]
    if given is not None and (not given.scored or given.select_all):
        if (
            not item.counts
            or given.credited
            or given.select_all
            or _keeps_answers(source, item, given, exact)
        ):
            return [(as_choice(source, question, exact=exact), question.answers) for question in questions]
        questions = [_marked_by(given, question) for question in questions]
    elif not any(question.full_marks for question in questions) and given is None:
        return [(None, question.answers) for question in questions]
    elif given is None and all(is_choice(question, exact=exact) for question in questions):
        return [(as_choice(source, question, exact=exact), question.answers) for question in questions]
    questions = [_with_points(question) for question in questions]
    is_binary = all(question.is_all_or_nothing for question in questions)
    scales = [_scale(item, question, is_binary) for question in questions]
    return [
        (as_scored(source, question, max_score), scores(question, full_marks, max_score))
        for question, (full_marks, max_score) in zip(questions, scales, strict=True)
    ]


def _keeps_answers(source: str, item: _Item, given: KeyEntry, exact: bool) -> bool:
    """Whether the user's key of options can be applied to the cells as they are."""
    if not all(question.has_answers for question in item.questions):
        raise InputError(
            f"{given.place}: item {given.name} has a key of options, but {source} has only its points. "
            "Export the answers too, or give it the key scored."
        )
    return bool(given.options) or not any(has_too_many_answers(each, exact=exact) for each in item.questions)


def _marked_by(given: KeyEntry, question: Question) -> Question:
    """A typed question as the user's key marks it. Where the file agrees, its own points stand."""
    texts = [text.strip() for text in question.answers.texts]
    right = {text for text in texts if position(text, [given.text, *given.text.split("/")]) is not None}
    points = question.points[question.holding(right)]
    if len(points) and (points > 0).all():
        return question
    return _with_points(question._replace(earned=None, right=right, worth=question.full_marks or 1.0))


def _with_points(question: Question) -> Question:
    if question.earned is not None or not question.right:
        return question
    return question._replace(earned=question.holding(question.right) * question.full_marks)


def _scale(item: _Item, question: Question, is_binary: bool) -> tuple[float, float]:
    """The points that are full marks, and the score that stands for them."""
    given, full_marks = item.given, question.full_marks or 1.0
    if given is None or not given.scored or given.max_score is None:
        return full_marks, 1.0 if is_binary else full_marks
    if item.is_saved:
        return question.worth or (full_marks if is_binary and given.max_score == 1 else given.points), (
            given.max_score
        )
    # Points above the user's maximum are kept, so that they are refused.
    return max(full_marks, given.max_score), max(full_marks, given.max_score)


def _overlaid(columns: Sequence[EncodedColumn]) -> EncodedColumn:
    """One column from those of the versions, in each of which the other versions' people are `ABSENT`."""
    if len(columns) == 1:
        return columns[0]
    texts: Mapping[str, int] = {
        text: at for at, text in enumerate({ABSENT: 0} | {text: 0 for each in columns for text in each.texts})
    }
    codes = [np.array([texts[text] for text in each.texts]).take(each.codes) for each in columns]
    return EncodedColumn.among(list(texts), np.max(codes, axis=0))
