"""What the exports of scanned bubble sheets share: each row repeats the key of its version."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data.administrations import members
from nedelsky.data.reading.labels import canonical, marks_in
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.exports import with_questions
from nedelsky.data.reading.layouts.questions import Question, unless
from nedelsky.data.reading.numbers import as_numbers
from nedelsky.errors import InputError
from nedelsky.text import listed

UNSCANNED = "--"


class QuestionColumns(NamedTuple):
    """One question's columns: the marks, the key, the points earned and the points possible."""

    answer: int
    key: int | None
    earned: int | None
    worth: int | None


def scanned(
    sheet: RawSheet,
    product: str,
    questions: Mapping[int, QuestionColumns],
    *,
    ids: int | None,
    version: int | None,
    total: int | None,
    out_of: int | None,
    absent: Bools | bool = False,
    spare: Collection[int] = (),
) -> RawSheet:
    """The sheet with a key for each version. `total` and `out_of` are the columns of each person's points."""
    table, versions = sheet.table, sheet.table.text(version).str.to_uppercase()
    marks_and_keys = (
        table.text(at) for question in questions.values() for at in (question.answer, question.key)
    )
    is_absent = absent | np.all([cells == "" for cells in marks_and_keys], axis=0)
    versions = versions.scatter(np.flatnonzero((versions == "").to_numpy() & ~is_absent), "PRIMARY")
    people = {name: rows[~is_absent[rows]] for name, rows in members(versions).items()}
    asked = []
    for label, rows in people.items():
        if len(rows):
            own = [_question(sheet, number, columns, rows) for number, columns in sorted(questions.items())]
            own = _sharing(own, as_numbers(table.text(out_of)[rows]))
            asked += [question._replace(version=canonical(label)) for question in own]
    used = {*spare, *(column for columns in questions.values() for column in columns if column is not None)}
    if version is not None:
        columns = (*table.columns[:version], versions, *table.columns[version + 1 :])
        sheet = replace(sheet, table=replace(table, columns=columns), version=table.header[version])
    totals = table.text(total).scatter(np.flatnonzero(is_absent), "")
    sheet = with_questions(sheet, product, asked, used=used, ids=ids, totals=totals, exact=False)
    note = f"Absent, and kept with no score: row {listed(table.lines[is_absent].tolist())}."
    return sheet.noting(note) if is_absent.any() else sheet


def _question(sheet: RawSheet, number: int, columns: QuestionColumns, rows: Ints) -> Question:
    """A question as the people of one version had it."""
    table = sheet.table
    answers, earned = table.text(columns.answer).str.to_uppercase(), as_numbers(table.text(columns.earned))
    is_given = np.isin(np.arange(len(table)), rows) & ((answers != UNSCANNED).to_numpy() | (earned > 0))
    place, answers = table.place(rows[0], columns.key), answers.replace(UNSCANNED, "")
    keys = sorted(set(table.text(columns.key).filter(is_given).str.to_uppercase()) - {"", UNSCANNED})
    if len(keys) > 1:
        raise InputError(
            f"{place}: people with the same version have different keys ({listed(keys)}). "
            "Export the file again, with each person's version."
        )
    right = [mark for key in keys for mark in _marks(key)]
    has_points = not np.isnan(earned[is_given]).all()
    if len(right) > 1 and not has_points and not sheet.key.given:
        raise InputError(
            f"{place}: the key {keys[0]} could mean {'+'.join(right)}, which needs them all, or "
            f"{'/'.join(right)}, where any one will do. Export the points too, or give a `key`."
        )
    sizes = {len(_marks(text)) for text in answers.filter(is_given & (earned > 0)).unique()}
    worths = as_numbers(table.text(columns.worth))[is_given]
    return Question(
        f"Q{number}",
        unless(~is_given, answers),
        earned if has_points else None,
        right,
        worth=None if np.isnan(worths).all() else float(np.nanmax(worths)),
        scored=has_points and (max(sizes, default=len(right)) > 1),
        aliases=(str(number), f"Question {number}", table.header[columns.answer]),
    )


def _marks(text: str) -> list[str]:
    return [text] if text.isdigit() or text in ("TRUE", "FALSE", "YES", "NO") else marks_in(text)


def _sharing(questions: list[Question], out_of: Floats) -> list[Question]:
    """Questions with no stated worth, on which nobody earned any points, share what is left of `out_of`."""
    unknown = [
        each.worth is None and bool(each.right) and each.earned is not None and not (each.points > 0).any()
        for each in questions
    ]
    known = sum(
        each.full_marks for each, is_unknown in zip(questions, unknown, strict=True) if not is_unknown
    )
    left = float(np.nanmax(out_of, initial=-np.inf)) - known
    return [
        each._replace(worth=round(left / sum(unknown), 9)) if is_unknown and left > -1e-6 else each
        for each, is_unknown in zip(questions, unknown, strict=True)
    ]
