"""Blackboard's Download Results: by user, with numbered columns, or by question and user, with a row each."""

from dataclasses import replace

import numpy as np
import polars as pl

from nedelsky.data.reading.layouts.attempts import counting_attempts
from nedelsky.data.reading.layouts.base import RawSheet, numbered
from nedelsky.data.reading.layouts.exports import with_questions
from nedelsky.data.reading.layouts.shuffled import by_wording
from nedelsky.data.reading.numbers import as_numbers
from nedelsky.data.reading.sources import require_rows
from nedelsky.errors import InputError
from nedelsky.readers import Table

_PARTS = ("Question", "Answer", "Possible Points", "Auto Score", "Manual Score")


def blackboard(sheet: RawSheet) -> RawSheet | None:
    table = sheet.table
    user, position = table.find("Username"), table.find("Question ID")
    parts = [numbered(table, f"{name} #") for name in _PARTS]
    is_long = position is not None and None not in map(table.find, _PARTS[:4])
    if not is_long and not all(parts[:4]):
        return None
    require_rows(table)
    if is_long:
        columns = [table.find(name) for name in _PARTS]
        numbers = table.text(position).str.extract(r"(\d{1,9})").cast(pl.Int64).fill_null(0)
        cells, used = _cells(table, numbers, columns), {position, *columns}
        # A question that comes up again for the same user begins their next attempt.
        cells = cells.with_columns(
            user=table.text(user), attempt=pl.int_range(pl.len()).over("number", table.text(user))
        )
        cells = cells.with_columns(pl.col("line").min().over("user", "attempt"))
        sheet = replace(sheet, table=table.filter(np.isin(table.lines, cells["line"])))
    else:
        numbered_cells = (
            _cells(table, pl.repeat(n, len(table), dtype=pl.Int64, eager=True), [p.get(n) for p in parts])
            for n in parts[1]
        )
        cells = pl.concat(numbered_cells)
        used = {column for part in (*parts, numbered(table, "Question ID #")) for column in part.values()}
    sheet, _ = counting_attempts(sheet, sheet.table.text(user), None)
    lines = sheet.table.lines
    cells = cells.filter(pl.col("line").is_in(lines.tolist()), pl.col("worth").is_not_nan())
    if cells.is_empty():
        raise InputError(f"{table.source} has no question with possible points.")
    questions = by_wording(cells.with_columns(person=np.searchsorted(lines, cells["line"])), len(lines))
    return with_questions(
        sheet, "Blackboard", questions, used={at for at in used if at is not None}, ids=user
    )


def _cells(table: Table, numbers: pl.Series, columns: list[int | None]) -> pl.DataFrame:
    stem, answer, worth, automatic, manual = map(table.text, columns)
    return pl.DataFrame(
        {
            "line": table.lines,
            "number": numbers,
            "stem": stem,
            "answer": answer.replace("<Unanswered>", ""),
            "earned": as_numbers(manual.zip_with(manual != "", automatic)),
            "worth": as_numbers(worth),
        }
    )
