"""Some platforms number questions by where each student met them, so only the wording tells them apart."""

from collections import Counter

import numpy as np
import polars as pl

from nedelsky.data.reading.layouts.questions import Question
from nedelsky.readers import ABSENT, EncodedColumn
from nedelsky.text import shortened


def by_wording(cells: pl.DataFrame, n_persons: int) -> list[Question]:
    """Gather answers into questions.

    Args:
        cells: A row for each answer. It has the `person`'s row, the question's `number` and `stem`, the
            `answer`, and the points `earned` out of its `worth`. It may also have the question's `options`,
            and whether it is `scored` or a `bonus`.
        n_persons: How many rows the sheet has.
    """
    # Several questions may have the same wording, such as "Which is true?".
    cells = cells.sort("person", "number").with_columns(twin=pl.int_range(pl.len()).over("person", "stem"))
    if cells.select(pl.col("stem").n_unique().over("number").max()).item() == 1:
        cells = cells.with_columns(twin="number")
    groups = sorted(
        cells.partition_by("stem", "twin"), key=lambda own: (own["number"].to_numpy().mean(), own["stem"][0])
    )
    numbers = [own["number"].unique().to_list() for own in groups]
    sharing = Counter(number for each in numbers for number in each)
    questions, seen = [], Counter[str]()
    for own, (number, *others) in zip(groups, numbers, strict=True):
        first, rows = own.row(0, named=True), own["person"].to_numpy()
        name = shortened(" ".join(first["stem"].split())) if others or sharing[number] > 1 else f"Q{number}"
        seen[name] += 1
        earned = np.full(n_persons, np.nan)
        earned[rows] = own["earned"].to_numpy()
        worths = own["worth"].drop_nans().to_numpy()
        questions.append(
            Question(
                name if seen[name] == 1 else f"{name} ({seen[name]})",
                EncodedColumn.of(pl.repeat(ABSENT, n_persons, eager=True).scatter(rows, own["answer"])),
                earned,
                worth=float(worths.max()) if len(worths) else None,
                options=tuple(dict.fromkeys(own["options"].list.explode().drop_nulls()))
                if "options" in first
                else (),
                scored=first.get("scored", False),
                bonus=first.get("bonus", False),
                aliases=(first["stem"],),
                wording=first["stem"],
            )
        )
    return questions
