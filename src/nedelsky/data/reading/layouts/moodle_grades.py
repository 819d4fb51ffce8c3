"""Moodle's Grades report has each question's points, rounded, and a total that adds up the exact ones."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Floats
from nedelsky.data.reading.layouts.moodle_responses import Grades
from nedelsky.data.reading.layouts.questions import Question, unless
from nedelsky.data.reading.layouts.totals import EXACT, rounding
from nedelsky.data.reading.layouts.weights import whole_marks
from nedelsky.data.reading.numbers import as_numbers
from nedelsky.readers import Table

POINTS = re.compile(r"\D*(\d{1,5})\D*/\s*(\d+(?:[.,]\d+)?)")
"""A heading such as `Q. 3 /2.00`, with the question's number and its worth."""


def graded_questions(
    table: Table, columns: Sequence[int], finished: Bools, grades: Grades | None
) -> list[Question]:
    """The questions in these columns, with the rounding of their points undone as far as `grades` allows."""
    numbers, written = zip(*(POINTS.findall(table.header[column])[0] for column in columns), strict=True)
    weights: Floats = np.array([float(text.replace(",", ".")) for text in written])
    cells = [table.text(column).replace("-", "") for column in columns]
    earned: Floats = np.column_stack([as_numbers(each) for each in cells])
    if grades is not None:
        weights, earned = _unrounded(weights, earned, grades, rounding(pl.Series(written)))
    return [
        Question(
            f"Q{int(number)}",
            unless(~finished, cells[at]),
            earned[:, at],
            worth=float(weights[at]),
            scored=True,
            has_answers=False,
            aliases=(number, table.header[columns[at]]),
        )
        for at, number in enumerate(numbers)
    ]


def _unrounded(shown: Floats, earned: Floats, grades: Grades, slack: float) -> tuple[Floats, Floats]:
    """Thirty questions of 0.33 make a quiz of 10.00, and eighteen of them must pass a mark of 6."""
    is_full, is_part = earned == shown, (earned > 0) & (earned < shown)
    rest = grades.totals - np.nansum(np.where(is_full, 0, earned), axis=1)
    explained = grades.slack + slack * is_part.sum(1)
    exact = whole_marks(shown, grades.out_of)
    exact = exact[(np.abs(exact - shown) <= slack).all(1)]
    adds_up = abs(shown.sum() - grades.out_of) < EXACT
    candidates = [shown, *exact] if adds_up else [*exact, shown]
    weights = min(candidates, key=lambda each: int((np.abs(rest - is_full @ each) > explained).sum()))
    # What is left over was lost in rounding partial credit, so it goes back there.
    left, earned = rest - is_full @ weights, np.where(is_full, weights, earned)
    is_rounding = (np.abs(left) > EXACT) & (np.abs(left) <= slack * (is_part.sum(1) + 1))
    rows = np.flatnonzero(is_part.any(1) & is_rounding)
    earned[rows, is_part[rows].argmax(1)] += left[rows]
    return weights, earned
