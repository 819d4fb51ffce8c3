"""The results of R/exams' `nops_eval`: `answer.1` and `solution.1` have a 0 or a 1 for each box."""

import numpy as np
import polars as pl

from nedelsky.data.reading.layouts.base import RawSheet, numbered
from nedelsky.data.reading.layouts.exports import with_questions
from nedelsky.data.reading.layouts.questions import LETTERS, Question
from nedelsky.data.reading.numbers import as_numbers
from nedelsky.errors import InputError
from nedelsky.readers import EncodedColumn, Table

_BOXES = 5


def nops(sheet: RawSheet) -> RawSheet | None:
    table = sheet.table
    parts = [numbered(table, f"{name}.#") for name in ("answer", "solution", "check", "points")]
    if not parts[0] or any(part.keys() != parts[0].keys() for part in parts):
        return None
    return with_questions(
        sheet,
        "R/exams",
        [_question(table, number, *(part[number] for part in parts)) for number in sorted(parts[0])],
        used={column for part in parts for column in part.values()},
        ids=table.first_of("id", "registration", "Matrikelnr"),
        totals=table.text(table.find("points")),
        exact=False,
    )


def _question(table: Table, number: int, answer: int, solution: int, check: int, points: int) -> Question:
    """`check` is the share of the question's points that each person earned."""
    boxes, solutions = table.text(answer), table.text(solution)
    if len(odd := (~boxes.str.contains(r"^[01]{1,5}$")).arg_true()):
        raise InputError(
            f"{table.place(odd[0], answer)}: this should have a 0 or a 1 for each of five boxes."
        )
    shares, earned = as_numbers(table.text(check)), as_numbers(table.text(points))
    worths = earned[shares > 0] / shares[shares > 0]
    # A spreadsheet drops leading zeros, after which a solution no longer shows how many options there were.
    is_whole = bool((boxes.str.len_chars() == _BOXES).all())
    marks = _letters(boxes.str.zfill(_BOXES))
    keys = (
        _letters(solutions).unique().to_list() if is_whole else marks.filter(shares == 1).unique().to_list()
    )
    # Where each sheet has its options in an order of its own, only the points can be compared.
    is_choice = solutions.n_unique() == 1 and all(len(key) == 1 for key in keys)
    is_written = solutions.str.contains("^0+$").all()
    return Question(
        f"Q{number}",
        EncodedColumn.of(table.text(check) if is_written else marks),
        earned,
        right=keys if is_choice else (),
        worth=round(float(np.median(worths)), 9) if len(worths) else 1.0,
        options=tuple(LETTERS[: len(solutions[0])][:_BOXES]) if is_choice and is_whole and keys else (),
        scored=not is_choice or bool((earned[(marks.str.len_chars() > 1).to_numpy()] > 0).any()),
        has_answers=not is_written,
        aliases=(str(number), table.header[answer]),
    )


def _letters(boxes: pl.Series) -> pl.Series:
    """The ticked boxes, as in AC for 10100."""
    ticked = {
        text: "".join(letter for letter, box in zip(LETTERS, text, strict=False) if box == "1")
        for text in boxes.unique()
    }
    return boxes.replace(ticked)
