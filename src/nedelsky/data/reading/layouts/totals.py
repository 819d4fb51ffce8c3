"""Checks each person's points against the total that their export gives them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from nedelsky.arrays import Floats, Ints
from nedelsky.data.matrix import CellMatrix, credit_table
from nedelsky.data.reading.fields import ResponseFields
from nedelsky.data.reading.layouts.questions import Question
from nedelsky.errors import InputError
from nedelsky.readers import Table
from nedelsky.text import counted, listed

EXACT = 1e-6
"""Points that differ by less than this are equal."""


def rounding(*columns: pl.Series) -> float:
    """How far these numbers may be from what they stand for: half a unit in the last place that any has."""
    places = pl.concat(columns).str.extract(r"[.,](\d+)").str.len_chars().fill_null(0).to_numpy()
    return 0.5 * 10.0 ** -int(places.max(initial=0)) + EXACT


@dataclass(frozen=True, eq=False)
class Totals:
    """What a file says that each person earned. Calling it is one of `RawSheet.checks`.

    Attributes:
        lines: The line of each person.
        points: Their total, or NaN if they have none.
        slack: How much of a difference the file's rounding explains, for each of them.
        questions: Those that make up the total.
        has_other_key: Whether the user gave a key, under which totals may rightly differ.
        advice: Why the totals may differ and what to do, if the layout knows.
    """

    lines: Ints
    points: Floats
    slack: Floats
    questions: Sequence[Question]
    has_other_key: bool
    advice: str = ""

    def __call__(self, table: Table, fields: ResponseFields) -> list[str]:
        rows, ours = np.searchsorted(self.lines, table.lines), _points(fields)
        theirs = self.points[rows]
        differing = np.flatnonzero(np.abs(ours - theirs) > self.slack[rows])
        known = counted(int((~np.isnan(theirs)).sum()), "total")
        if not len(differing):
            return [f"The points equal all {known} in {table.source}."] * (not np.isnan(theirs).all())
        ids = fields.persons["id"]
        people = listed(
            [
                f"row {table.lines[at]} (id {ids[at]}) has {theirs[at]:g} there and {ours[at]:g} here"
                for at in differing.tolist()
            ],
            3,
        )
        count = f"{len(differing):,} of the {known} in {table.source}"
        if self.has_other_key:
            return [f"The key that you gave changes {count}: {people}."]
        cause = self.advice or self._cause(rows[differing])
        raise InputError(f"The questions do not explain {count}: {people}. {cause}")

    def _cause(self, rows: Ints) -> str:
        if names := [each.name for each in self.questions if (each.points[rows] < 0).any()]:
            return (
                f"The file takes points away on {listed(names)}. To mark the answers afresh, give a `key` "
                "and `negative_marking`."
            )
        if names := [each.name for each in self.questions if (each.points[rows] > each.full_marks).any()]:
            cause = f"The file gives more than full marks on {listed(names)}."
        else:
            cause = "The file's own points do not add up to these totals, as when one is adjusted by hand."
        return f"{cause} Correct the file or, to mark the answers afresh, give a `key`."


def _points(fields: ResponseFields) -> Floats:
    """Everyone's points, before any negative marking."""
    matrix, total = CellMatrix(fields.answers, fields.shown), np.zeros(len(fields.persons))
    for at, (item, credit) in enumerate(zip(fields.items, credit_table(fields.items), strict=True)):
        cells, exact = matrix.column(at), fields.exact_scores.get(at)
        share = credit[cells] if exact is None else np.where(cells >= 0, exact / item.max_score, 0.0)
        total += item.points * share * (item.status != "pretest")
    for at, credited in enumerate(fields.codes.credited):
        total += credited.points * (1 if fields.credited is None else fields.credited[:, at])
    return total
