"""Items that leave the test: those annulled, and those that everyone earns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from nedelsky.arrays import Bools
from nedelsky.data.items import Cell, Codes, Credited, Section
from nedelsky.data.reading.codes import EMPTY_TEXTS
from nedelsky.data.reading.entries import is_annulled
from nedelsky.data.reading.labels import KeyEntry, canonical
from nedelsky.data.reading.marks import ItemColumn
from nedelsky.data.reading.wording import is_marks
from nedelsky.errors import InputError


def unless_an_answer(entry: KeyEntry, column: ItemColumn) -> KeyEntry:
    """The key `All` is an ordinary one where people chose an answer that is written just so."""
    if not (entry.credited or is_annulled(entry)):
        return entry
    words = entry.options or column.words([entry.text])
    if not (alike := sorted(word for word in words if canonical(word) == canonical(entry.text))):
        return entry
    if entry.credited and entry.text in alike and not entry.text.isupper():
        return replace(entry, credited=False)
    # Among labels, an X is a scanner's code.
    if not entry.credited and 2 * sum(map(is_marks, words)) >= len(words) - 1 and "Y" not in words:
        return entry
    meaning, word = ("everyone earns it", "credited") if entry.credited else ("it is annulled", "annulled")
    raise InputError(
        f"{entry.place}: the key {entry.text} of item {entry.name} could mean that {meaning}, or be the "
        f"answer {alike[0]}. For the first, write {word}. For the second, write {alike[0]}, and list the "
        "item's answers in a column options."
    )


def as_credited(entry: KeyEntry) -> Credited:
    return Credited(entry.name, entry.points, entry.status == "bonus", entry.topic)


def who_was_given(
    columns: Sequence[ItemColumn], codes: Codes, in_booklet: Sequence[Bools] | None, n_persons: int
) -> Bools | None:
    """`Responses.credited`. With a design, `in_booklet` says for each item whose booklet has it."""
    given = np.zeros((n_persons, len(columns)), np.bool_)
    for at, column in enumerate(columns):
        texts, cells, rows = column.encoded
        is_empty = [canonical(text) in EMPTY_TEXTS for text in texts]
        is_given = [column.codes.get(canonical(text)) != Cell.NOT_ADMINISTERED for text in texts]
        was_shown = np.full(n_persons, codes.blank != "not-administered")
        if in_booklet is not None:
            was_shown &= in_booklet[at]
        persons = slice(None) if rows is None else rows
        given[persons, at] = np.array(is_given, np.bool_).take(cells) & (
            was_shown[persons] | ~np.array(is_empty, np.bool_).take(cells)
        )
    return None if given.all() else given


def in_booklets(design: Sequence[Section], items: range, booklets: pl.Series) -> list[Bools]:
    """For each of these items of the design, whose booklet has it."""
    return [
        booklets.is_in([section.booklet for section in design if item in section.items]).to_numpy()
        for item in items
    ]
