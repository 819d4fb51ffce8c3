"""Quizzes from Google Forms and Microsoft Forms, in any language.

Each question's column is headed by its wording. The next ones repeat that, to hold its points and feedback.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from nedelsky.data.reading.layouts.attempts import counting_attempts
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.exports import with_questions
from nedelsky.data.reading.layouts.questions import Question
from nedelsky.data.reading.numbers import as_numbers
from nedelsky.readers import EncodedColumn, Table
from nedelsky.text import shortened

_NUMBER = r"-?\d+(?:[.,]\d+)?"
_OUT_OF = rf"^(?:--|({_NUMBER}))\s*/\s*({_NUMBER})$"
# Microsoft's columns are ID, Start time, Completion time, Email, Name and Total points.
_MICROSOFT_TOTAL = 5


def google_forms(sheet: RawSheet) -> RawSheet | None:
    """`Why?`, `Why? [Score]` and `Why? [Feedback]`. Points are like `1.00 / 2`, or `-- / 2` if ungraded."""
    groups = dict(_groups(sheet.table, lambda stem, name: name.startswith(f"{stem} [") and name[-1] == "]"))
    points = {at: after[0] for at, after in groups.items() if _all_match(sheet.table, after[0], _OUT_OF)}
    if not points:
        return None
    before = range(min(points))
    total = next((at for at in before if _all_match(sheet.table, at, _OUT_OF)), None)
    sheet = _attempts(sheet, before, when=0)
    table, questions = sheet.table, {}
    for column, at in points.items():
        earned, worth = (as_numbers(table.text(at).str.extract(_OUT_OF, n).fill_null("")) for n in (1, 2))
        questions[column] = _question(table, column)._replace(earned=earned, worth=float(np.nanmax(worth)))
    totals = table.text(total).str.extract(_OUT_OF, 1).fill_null("")
    return _with_scored(sheet, "Google Forms", questions, groups, None, totals)


def microsoft_forms(sheet: RawSheet) -> RawSheet | None:
    """`Why?`, `Points - Why?` and `Feedback - Why?`. The file does not say what a question is worth."""
    groups = dict(
        _groups(
            sheet.table, lambda stem, name: bool(re.fullmatch(rf"[^-]+ [-\u2013] {re.escape(stem)}", name))
        )
    )
    points = {
        column: found[0]
        for column, after in groups.items()
        if (found := [at for at in after if _all_match(sheet.table, at, f"^{_NUMBER}$")])
    }
    if not points:
        return None
    before, total = range(min(groups)), sheet.table.find("Total points")
    is_whole = _MICROSOFT_TOTAL in before and _all_match(sheet.table, 1, r"\d:\d\d")
    total = _MICROSOFT_TOTAL if total is None and is_whole else total
    ids = sheet.table.find("ID")
    # Responses are numbered as they arrive.
    sheet = _attempts(sheet, before, when=ids)
    table = sheet.table
    questions = {
        column: _question(table, column)._replace(earned=as_numbers(table.text(at)))
        for column, at in points.items()
    }
    return _with_scored(sheet, "Microsoft Forms", questions, groups, ids, table.text(total))


def _groups(table: Table, follows: Callable[[str, str], bool]) -> Iterator[tuple[int, list[int]]]:
    """Each column of answers, and the columns after it that belong to it."""
    header = table.header
    for column, stem in enumerate(header[:-1]):
        if stem and stem in header[column + 1] and follows(stem, header[column + 1]):
            yield column, [at for at in range(column + 1, len(header))[:2] if follows(stem, header[at])]


def _all_match(table: Table, column: int, pattern: str) -> bool:
    texts = table.text(column)
    filled = texts.filter(texts != "")
    return len(filled) > 0 and bool(filled.str.contains(pattern).all())


def _attempts(sheet: RawSheet, columns: range, when: int | None) -> RawSheet:
    """Only an e-mail address shows that two responses are one student's."""
    table = sheet.table
    addresses = (
        table.text(at).str.to_lowercase().str.extract(r"^(\S+@\S+)$").fill_null("") for at in columns
    )
    who = next((each for each in addresses if (each != "").any()), table.text(None))
    return counting_attempts(sheet, who, when)[0]


def _question(table: Table, column: int) -> Question:
    stem = table.header[column]
    return Question(
        shortened(" ".join(stem.split())), EncodedColumn.of(table.text(column)), aliases=(stem,), wording=stem
    )


def _with_scored(
    sheet: RawSheet,
    product: str,
    questions: Mapping[int, Question],
    groups: Mapping[int, Sequence[int]],
    ids: int | None,
    totals: pl.Series,
) -> RawSheet:
    """A question that is worth nothing, such as one for a student's number, stays a column of the sheet."""
    scored = {column: each for column, each in questions.items() if each.worth != 0 or each.full_marks}
    names = Counter(question.name.casefold() for question in scored.values())
    named = [
        each._replace(
            name=each.name if names[each.name.casefold()] == 1 else f"Q{number} {each.name}",
            aliases=(*each.aliases, str(number), f"Q{number}"),
        )
        for number, each in enumerate(scored.values(), start=1)
    ]
    used = {*scored, *(column for after in groups.values() for column in after)}
    return with_questions(sheet, product, named, used=used, ids=ids, totals=totals)
