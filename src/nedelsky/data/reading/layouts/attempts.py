"""Which of a student's attempts counts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from nedelsky.arrays import Bools
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.dates import readings
from nedelsky.errors import Answer, InputError, asking, choose
from nedelsky.readers import Table
from nedelsky.text import listed


def joined(table: Table, columns: Sequence[int]) -> pl.Series:
    """A text for each row that tells its student from others. It is empty if these columns all are."""
    return pl.select(
        pl.concat_str(map(table.text, (None, *columns)), separator="\t").str.strip_chars()
    ).to_series()


def counting_attempts(
    sheet: RawSheet, who: pl.Series, when: int | None, finished: Bools | None = None
) -> tuple[RawSheet, Bools]:
    """The sheet with the attempts that count, and which of its rows are finished.

    Args:
        sheet: With a row for each attempt.
        who: The student of each row. Empty texts are all different students.
        when: The column with each attempt's number or date. Without one, they are in the file's order.
        finished: Which attempts were handed in. A student with none keeps one row, as an absentee.
    """
    table, which = sheet.table, sheet.options.get("attempts")
    which = which and choose("choice of attempts", which, ("first", "last", "all"))
    finished = np.ones(len(table), bool) if finished is None else finished
    anonymous = (who == "").to_numpy()
    student = np.where(anonymous, -np.arange(len(table)), who.rank("dense").to_numpy())
    first_row = pl.Series(student).is_first_distinct().to_numpy()
    kept = finished | (first_row & ~np.isin(student, student[finished]))
    notes = [
        f"{text}: row {listed(table.lines[rows].tolist())}."
        for text, rows in (
            ("Unfinished attempts were left out", ~kept),
            ("With no finished attempt, and kept with no score", kept & ~finished),
        )
        if rows.any()
    ]
    rows = np.flatnonzero(kept)
    rows = rows[pl.Series(student[rows]).is_duplicated().to_numpy()]
    if len(rows) and which is None:
        again = rows[~pl.Series(student[rows]).is_first_distinct().to_numpy()]
        raise asking(
            f"{table.place(again[0])} is another attempt by the same student ({len(again):,} in all). "
            'Say which count with `attempts="first"`, `attempts="last"` or `attempts="all"`. '
            "First attempts tell most about the items.",
            f"Some students made more than one attempt, as in {table.place(again[0])}. Which should count?",
            [
                Answer("Each student's first, which tells most about the questions", {"attempts": "first"}),
                Answer("Each student's last", {"attempts": "last"}),
                Answer("Every attempt, each as a sheet of its own", {"attempts": "all"}),
            ],
        )
    if len(rows) and which != "all":
        repeated = table.filter(np.isin(np.arange(len(table)), rows))
        others = rows[~_chosen(repeated, pl.Series(student[rows]), when, is_first=which == "first")]
        kept[others] = False
        notes.append(
            f"Each student's {which} attempt{' in the order of the file' * (when is None)} was kept, "
            f"which leaves out row {listed(table.lines[others].tolist())}."
        )
    return replace(sheet, table=table.filter(kept)).noting(*notes), finished[kept]


def _chosen(table: Table, student: pl.Series, when: int | None, *, is_first: bool) -> Bools:
    """Which rows are their student's first or last. Those with the same date keep the file's order."""
    texts = table.text(when)
    orders = [pl.zeros(len(table), eager=True)] if when is None else readings(texts, student)
    rank, wanted = pl.col("when").rank("ordinal").over("who"), 1 if is_first else pl.len().over("who")
    choices = [
        pl.DataFrame({"who": student, "when": order}).select(rank == wanted).to_series().to_numpy()
        for order in orders
    ]
    unclear = np.flatnonzero(np.ptp(np.array(choices, int), axis=0)) if choices else np.arange(len(table))
    if len(unclear):
        shown = listed([repr(text) for text in texts.filter(student == student[int(unclear[0])])])
        cause = "day first or month first" if choices else "in no way that is known"
        raise InputError(
            f"{table.place(unclear[0], when)}: the order of the attempts is unclear, since dates such as "
            f"{shown} can be read {cause}. Write them like 2025-03-10 09:05, or keep one attempt for each."
        )
    return np.asarray(choices[0])
