"""Canvas's Student Analysis, in any language. Each question's answers are followed by their points.

Before the questions come the time of handing in and, if all are exported, the attempt's number. After them
come the numbers correct and incorrect, and the score.
"""

import re
from collections.abc import Sequence

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.data.reading.layouts.attempts import counting_attempts
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.exports import with_questions
from nedelsky.data.reading.layouts.questions import FEW_PEOPLE, Question, unless
from nedelsky.data.reading.numbers import as_numbers
from nedelsky.readers import ABSENT, Table
from nedelsky.text import listed, shortened


def canvas(sheet: RawSheet) -> RawSheet | None:
    table, header = sheet.table, sheet.table.header
    columns = [column for column, name in enumerate(header[:-1]) if re.match(r"\d+ ?:", name)]
    if not any(re.fullmatch(r"\d+([.,]\d*)?", header[column + 1]) for column in columns):
        return None
    first, after = columns[0], range(columns[-1] + 2, len(header))
    times = (at for at in range(first) if table.text(at).str.contains(r"\d{4}.*\d:\d\d").any())
    submitted, ids, when = next(times, None), table.first_of("id", "sis_id"), table.find("attempt")
    if submitted is not None:
        # A name and an id come before the section's two columns, unless the quiz is anonymous.
        ids = 1 if ids is None and submitted >= 4 else ids
        when = min(submitted + 1, first - 1) if when is None else when
    sheet, _ = counting_attempts(sheet, table.text(ids), when)
    table = sheet.table
    questions = [_question(table, column) for column in columns]
    n_correct, score = (after[0], after[2]) if len(after) == 3 else (None, table.find("score"))
    questions, notes = _with_ungraded(table, questions, as_numbers(table.text(n_correct)))
    used = {*columns, *(at + 1 for at in columns)}
    return with_questions(sheet, "Canvas", questions, used=used, ids=ids, totals=table.text(score)).noting(
        *notes
    )


def _question(table: Table, column: int) -> Question:
    heading, answers, points = table.header[column], table.text(column), table.text(column + 1)
    worth = re.match(r"\d+([.,]\d+)?", table.header[column + 1])
    return Question(
        shortened(" ".join(heading.split())),
        unless((answers == "") & (points == ""), answers),
        as_numbers(points),
        worth=float(worth[0].replace(",", ".")) if worth else None,
        aliases=(heading, heading.partition(":")[0]),
        wording=heading.partition(":")[2],
    )


def _with_ungraded(
    table: Table, questions: Sequence[Question], n_correct: Floats
) -> tuple[list[Question], list[str]]:
    """Canvas writes 0 for an essay that is not yet graded, as for one that earned 0, and counts it correct.

    An essay on which nobody has points is taken to be ungraded. Other such zeros can only be pointed out.
    """
    is_overcounted = n_correct > np.sum([question.points > 0 for question in questions], axis=0)
    checked, notes = [], []
    for question in questions:
        answered = ~question.holding({"", ABSENT})
        zeros, codes = answered & (question.points == 0), question.answers.codes[answered]
        is_written = len(codes) == len(np.unique(codes)) > FEW_PEOPLE
        if not question.worth or not zeros.any():
            checked.append(question)
        elif not (question.points > 0).any() and (is_written or is_overcounted[zeros].all()):
            checked.append(question._replace(earned=np.where(zeros, np.nan, question.points)))
        else:
            checked.append(question)
            notes += [
                f"{question.name} has 0 points in row {listed(table.lines[zeros].tolist())}. Canvas writes "
                "the same for an answer that is not yet graded, so check that these were."
            ] * (is_written and bool(is_overcounted[zeros].all()))
    return checked, notes
