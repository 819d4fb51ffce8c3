"""What exports from scanners and learning platforms share: they hold their own marks, and people's names."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from nedelsky.arrays import Floats
from nedelsky.data.reading.key import Key
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.marking import (
    ExportedItems,
    aliases_of,
    is_ignored,
    keyed_by_points,
    marked,
)
from nedelsky.data.reading.layouts.questions import Question
from nedelsky.data.reading.layouts.totals import EXACT, Totals, rounding
from nedelsky.data.reading.numbers import as_numbers
from nedelsky.data.reading.persons import row_numbers
from nedelsky.data.reading.sources import require_rows
from nedelsky.errors import InputError
from nedelsky.readers import EncodedColumn
from nedelsky.text import fold

__all__ = ["ExportedItems", "Question", "exported", "keyed_by_points", "with_questions"]

# Platforms round a share of a question's points, such as a third, to two places.
_ROUNDED_SHARE = 0.005


def with_questions(
    sheet: RawSheet,
    product: str,
    questions: Sequence[Question],
    *,
    used: Collection[int],
    ids: int | None,
    totals: pl.Series | None = None,
    slack: float | None = None,
    exact: bool = True,
    advice: str = "",
) -> RawSheet:
    """The sheet with the questions as its items, and a check that everyone gets the file's points.

    Args:
        sheet: The sheet, with a row for each attempt that counts.
        product: What wrote the file.
        questions: In the order that they were asked.
        used: The columns that the questions replace.
        ids: The column that identifies people without naming them, if there is one.
        totals: Each person's total, as written. Where it is no number, their questions' points stand for it.
        slack: How far rounding may have moved a total, if the file says.
        exact: Whether cells hold the answers' own words, rather than labels.
        advice: What to tell the user if the totals differ, where the layout knows the cause.
    """
    require_rows(sheet.table)
    _refuse_infinite(sheet, questions)
    found = marked(sheet, questions, exact=exact)
    totals = sheet.table.text(None) if totals is None else totals
    # A spreadsheet drops the zeros of 7.00, so whole totals are no sign of rounding to whole points.
    slack = slack or min(rounding(totals), 0.05 + EXACT)
    check = _totals(sheet, questions, as_numbers(totals), slack, advice)
    sheet = replace(sheet, checks=(*sheet.checks, check))
    return exported(sheet, product, found, used=used, ids=ids, aliases=aliases_of(questions))


def _refuse_infinite(sheet: RawSheet, questions: Sequence[Question]) -> None:
    for question in questions:
        if not 0 <= question.full_marks < np.inf or np.isinf(question.points).any():
            raise InputError(
                f"{sheet.table.source}: the points of {question.name} are impossible. Export the file again."
            )


def _totals(
    sheet: RawSheet, questions: Sequence[Question], stated: Floats, slack: float, advice: str
) -> Totals:
    added, ignored, shares = np.zeros((3, len(stated)))
    has_points, kept = np.zeros(len(stated), bool), []
    for question in questions:
        points = np.nan_to_num(question.points)
        added += points
        has_points |= ~np.isnan(question.points)
        shares += (points > 0) & (points < question.full_marks)
        if is_ignored(sheet, question):
            ignored += points
        else:
            kept.append(question)
    slacks = np.where(np.isnan(stated), EXACT, slack + _ROUNDED_SHARE * shares)
    points = np.where(np.isnan(stated) & has_points, added, stated) - ignored
    return Totals(sheet.table.lines, points, slacks, kept, sheet.key.given, advice)


def exported(
    sheet: RawSheet,
    product: str,
    found: ExportedItems,
    *,
    used: Collection[int],
    ids: int | None,
    aliases: Mapping[str, str],
) -> RawSheet:
    """The sheet with its items in place of the `used` columns. `ids` is the column that holds no name."""
    table, notes = sheet.table, [f"{sheet.table.source} was read as an export from {product}.", *found.notes]
    require_rows(table)
    if not found.entries and not sheet.key.given:
        raise InputError(f"{table.source} has no question with points or a right answer. Give a `key`.")
    columns: dict[str, EncodedColumn | pl.Series] = {**found.columns}
    given_ids = table.text(ids)
    if sheet.options.get("id") is None and ((given_ids == "").all() or given_ids.str.contains("@").any()):
        columns["id"], ids = row_numbers(len(table)), None
        used = {*used, *(column for column, name in enumerate(table.header) if fold(name) == "id")}
        notes.append(
            "People are numbered in the file's order. To show a name or an e-mail address, use `id`."
        )
    sheet = replace(
        sheet,
        table=table.swapping(used, columns),
        embedded_key=Key(tuple(found.entries)),
        aliases={fold(alias): name for alias, name in aliases.items()},
    )
    sheet = sheet.implying(id="id" if ids is None else table.header[ids])
    return sheet.coded(blank=sheet.codes.blank or "unanswered").noting(*notes)
