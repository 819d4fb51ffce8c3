"""Moodle's reports on a quiz, in any language: Grades has each question's points, and Responses its answers.

Both begin with who the student is, the state of the attempt, its start, end and duration, and `Grade/10.00`.
"""

import re
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from nedelsky.arrays import Bools
from nedelsky.data.reading.layouts.attempts import counting_attempts, joined
from nedelsky.data.reading.layouts.base import RawSheet, numbered
from nedelsky.data.reading.layouts.exports import with_questions
from nedelsky.data.reading.layouts.moodle_grades import POINTS, graded_questions
from nedelsky.data.reading.layouts.moodle_responses import Grades, Slot, answered_questions
from nedelsky.data.reading.layouts.totals import rounding
from nedelsky.data.reading.numbers import as_numbers
from nedelsky.data.reading.sources import require_rows
from nedelsky.readers import Table
from nedelsky.text import listed

_NAMES = ("ID number", "Username", "Email address", "Surname", "Last name", "First name")
_GRADE = re.compile(r"\D+/\s*(\d+(?:[.,]\d+)?)")
_ID_NUMBER = re.compile(r"\bid|id\b|n[uú]m[em]|номер", re.IGNORECASE)
_DATE = r"\d{4}.*\d:\d\d|\d/\d\d? \d\d?:\d\d"
_UNFINISHED = r"(?i)^(in progress|overdue|never submitted|not started|-)$"


class _Attempt(NamedTuple):
    """The columns that describe an attempt."""

    who: list[int]
    ids: int | None
    state: int | None
    started: int | None
    grade: int | None


def moodle(sheet: RawSheet) -> RawSheet | None:
    table = sheet.table
    grade = next((at for at, name in enumerate(table.header) if _GRADE.fullmatch(name)), None)
    if grade is not None and grade >= 4 and table.text(grade - 3).str.contains(_DATE).any():
        # The first two columns are names, and which others identify people is up to the site.
        ids = next((at for at in range(2, grade - 4) if _ID_NUMBER.search(table.header[at])), None)
        ids = table.find("ID number") if table.find("ID number") is not None else ids
        attempt = _Attempt(list(range(grade - 4)), ids, grade - 4, grade - 3, grade)
        slots = _english_slots(table) or _translated_slots(table, grade)
    else:
        who = [column for column in map(table.find, _NAMES) if column is not None]
        state, started = table.first_of("State", "Status"), table.first_of("Started on", "Started")
        attempt, slots = _Attempt(who, table.find("ID number"), state, started, grade), _english_slots(table)
        if not who and not any(slot.right is not None for slot in slots):
            return None
    points = [at for at in range(grade or 0, len(table.header)) if POINTS.fullmatch(table.header[at])]
    if not slots and not (grade and points):
        return None
    sheet, finished = _attempts(_without_averages(sheet, attempt), attempt)
    require_rows(table := sheet.table)
    grades = None if grade is None else _grades(table, grade)
    if slots:
        questions, advice = answered_questions(sheet, slots, finished, grades)
        used = {column for slot in slots for column in slot[1:] if column is not None}
    else:
        questions, advice, used = graded_questions(table, points, finished, grades), "", set(points)
    totals = table.text(grade).scatter(np.flatnonzero(~finished), "")
    return with_questions(
        sheet,
        "Moodle",
        questions,
        used=used,
        ids=attempt.ids,
        totals=totals,
        slack=grades.slack if grades else None,
        advice=advice,
    )


def _english_slots(table: Table) -> list[Slot]:
    answers, rights, stems = (numbered(table, f"{n} #") for n in ("Response", "Right answer", "Question"))
    return [Slot(number, at, rights.get(number), stems.get(number)) for number, at in sorted(answers.items())]


def _translated_slots(table: Table, grade: int) -> list[Slot]:
    """Each question has up to three numbered columns, in the order wording, response, right answer."""
    columns = defaultdict(list)
    for column in range(grade + 1, len(table.header)):
        if number := re.fullmatch(r"\D*(\d{1,5})\D*", table.header[column]):
            columns[int(number[1])].append(column)
    if (sizes := set(map(len, columns.values()))) == {3}:
        return [Slot(number, answer, right, stem) for number, (stem, answer, right) in columns.items()]
    if sizes != {2}:
        return [Slot(number, answer, None, None) for number, (answer, *_) in columns.items() if sizes == {1}]
    pairs = ((table.text(first), table.text(second)) for first, second in columns.values())
    if any(((first == second) & ~first.is_in(["", "-"])).any() for first, second in pairs):
        return [Slot(number, answer, right, None) for number, (answer, right) in columns.items()]
    return [Slot(number, answer, None, stem) for number, (stem, answer) in columns.items()]


def _without_averages(sheet: RawSheet, attempt: _Attempt) -> RawSheet:
    """The Grades report ends with averages, which have a label and no state."""
    table = sheet.table
    if attempt.grade is None or attempt.state is None:
        return sheet
    is_average = (joined(table, range(1, attempt.grade)) == "").to_numpy() & (attempt.state > 0)
    note = f"{table.source}: row {listed(table.lines[is_average].tolist())} holds averages, and is no person."
    return replace(sheet, table=table.filter(~is_average)).noting(note) if is_average.any() else sheet


def _attempts(sheet: RawSheet, attempt: _Attempt) -> tuple[RawSheet, Bools]:
    """In every language, an attempt that is not finished has a dash for its grade and for its end."""
    table = sheet.table
    unfinished = table.text(attempt.state).str.contains(_UNFINISHED) | (table.text(attempt.grade) == "-")
    is_dated = attempt.started is not None and attempt.started + 3 == attempt.grade
    if attempt.started is not None and is_dated:
        unfinished |= table.text(attempt.started + 1) == "-"
    return counting_attempts(sheet, joined(table, attempt.who), attempt.started, ~unfinished.to_numpy())


def _grades(table: Table, column: int) -> Grades | None:
    out_of, written = pl.Series([table.header[column].rpartition("/")[2].strip()]), table.text(column)
    most = float(out_of[0].replace(",", "."))
    return Grades(as_numbers(written), most, rounding(out_of, written)) if most else None
