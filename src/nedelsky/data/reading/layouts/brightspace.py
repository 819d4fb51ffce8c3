"""Brightspace's export of attempt details: a row for each option of each question in each attempt."""

from dataclasses import replace

import numpy as np
import polars as pl

from nedelsky.data.reading.layouts.attempts import counting_attempts, joined
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.exports import with_questions
from nedelsky.data.reading.layouts.shuffled import by_wording
from nedelsky.data.reading.numbers import as_numbers
from nedelsky.data.reading.sources import require_rows
from nedelsky.errors import InputError
from nedelsky.readers import Table

_NEEDED = ("Q #", "Answer", "Answer Match", "Score", "Out Of")
_OPTIONAL = ("Section #", "Q Type", "Q Title", "Q Text", "Bonus?", "Difficulty")
_NAMES = ("Org Defined ID", "Username", "FirstName", "LastName")


def brightspace(sheet: RawSheet) -> RawSheet | None:
    table = sheet.table
    if None in map(table.find, _NEEDED):
        return None
    require_rows(table)
    names = [column for column in map(table.find, _NAMES) if column is not None]
    attempt, end = table.find("Attempt #"), table.find("Attempt End")
    rows = pl.DataFrame({"line": table.lines, "who": joined(table, names), "attempt": table.text(attempt)})
    starts = rows.select(pl.col("line").min().over("who", "attempt")).to_series().to_numpy()
    people = table.filter(table.lines == starts)
    finished = None if end is None else (people.text(end) != "").to_numpy()
    sheet, finished = counting_attempts(
        replace(sheet, table=people), joined(people, names), attempt, finished
    )
    lines = sheet.table.lines
    if not (counts := np.isin(starts, lines[finished])).any():
        raise InputError(f"{table.source} has no finished attempt.")
    cells = _cells(table.filter(counts), pl.Series(np.searchsorted(lines, starts[counts])))
    ids = next((at for at in map(people.find, _NAMES[:2]) if (people.text(at) != "").any()), None)
    used = {column for column in map(table.find, (*_NEEDED, *_OPTIONAL)) if column is not None}
    return with_questions(sheet, "Brightspace", by_wording(cells, len(lines)), used=used, ids=ids)


def _cells(table: Table, persons: pl.Series) -> pl.DataFrame:
    """A row for each answer. The rows of a question each repeat its score."""
    number, answer, match, score, worth, section, kind, title, stem, bonus, _ = (
        table.text(table.find(name)) for name in (*_NEEDED, *_OPTIONAL)
    )
    rows = pl.DataFrame(
        {
            "person": persons,
            "line": table.lines,
            "place": section + " " + number,
            "stem": stem.zip_with(stem != "", title),
            "text": answer,
            "match": match,
            "earned": as_numbers(score),
            "worth": as_numbers(worth),
            "kind": kind.str.to_uppercase(),
            "bonus": bonus.str.to_uppercase() == "TRUE",
        }
    )
    text, state = pl.col("text"), pl.col("match").str.to_lowercase()
    is_option = state.is_in(["checked", "unchecked"])
    # An option that is only a picture has no words, so it goes by its place.
    label = pl.when(text != "").then(text).otherwise(pl.format("({})", pl.int_range(1, pl.len() + 1)))
    written = pl.concat_str(text, "match", separator=" ").str.join(" ").str.strip_chars()
    cells = rows.group_by("person", "place", maintain_order=True).agg(
        pl.col("line", "stem", "earned", "worth", "bonus").first(),
        answer=pl.when(is_option.all())
        .then(label.filter(state == "checked").str.join("; "))
        .otherwise(written),
        options=label.filter(is_option),
        scored=~is_option.all() | (pl.col("kind").first() == "M-S"),
        n_scores=pl.col("earned").drop_nans().n_unique(),
    )
    if len(odd := cells.filter(pl.col("n_scores") > 1)):
        raise InputError(
            f"{table.source} row {odd['line'][0]}: the rows of this question have different scores, so its "
            "points could be their sum or any one. Give each row the question's score."
        )
    return cells.with_columns(number=pl.int_range(1, pl.len() + 1).over("person"))
