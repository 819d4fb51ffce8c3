"""Moodle's Responses report. Cells hold the answers' words."""

from collections.abc import Iterator

import polars as pl

from nedelsky.data.reading.layouts.base import RawSheet, numbered
from nedelsky.data.reading.layouts.exports import Question, attempts, exported, keyed_by_text, unless
from nedelsky.errors import InputError
from nedelsky.readers import Table
from nedelsky.text import shortened

_NAMES = ("ID number", "Username", "Email address", "Surname", "Last name", "First name")


def moodle(sheet: RawSheet) -> RawSheet | None:
    table = sheet.table
    answers, rights, stems = (
        numbered(table, f"{name} #") for name in ("Response", "Right answer", "Question")
    )
    names = [column for column in map(table.find, _NAMES) if column is not None]
    if not answers or not (rights or names):
        return None
    if names:
        who = pl.select(pl.concat_str(table.text(column) for column in names)).to_series()
        sheet = attempts(sheet, who, _started(table))
    table = sheet.table
    questions = [
        question
        for number, column in sorted(answers.items())
        for question in _questions(table, number, column, rights.get(number), stems.get(number))
    ]
    found = keyed_by_text(table.source, questions, exact=True)
    if not rights and not sheet.key.given:
        raise InputError(f"{table.source} has no right answers. Export it with them, or give a `key`.")
    return exported(
        sheet,
        "Moodle",
        found,
        used={*answers.values(), *rights.values(), *stems.values()},
        ids=table.find("ID number"),
        aliases={alias: f"Q{n}" for n, column in answers.items() for alias in (str(n), table.header[column])},
    )


def _started(table: Table) -> pl.Series:
    """Null where the date is not written as in English."""
    text = table.text(table.first_of("Started on", "Started"))
    return text.str.replace_all(r"[\s,]+", " ").str.to_datetime("%d %B %Y %I:%M %p", strict=False)


def _questions(
    table: Table, number: int, answer: int, right: int | None, stem: int | None
) -> Iterator[Question]:
    """A slot that draws a question at random has several. Each has its own right answer or wording."""
    answers, rights, stems = (table.text(column).replace("-", "") for column in (answer, right, stem))
    if rights.str.contains("; ").any():
        # Several options are right together, and are listed in each student's own order.
        answers, rights = (each.str.split("; ").list.sort().list.join("; ") for each in (answers, rights))
    # The wording ends with the options, also in each student's own order.
    kinds = rights + stems.str.replace_all(r"\s", "").str.split("").list.sort().list.join("")
    firsts = [row for row in kinds.arg_unique() if kinds[row]] or [0][: len(table)]
    for rank, row in enumerate(sorted(firsts, key=kinds.__getitem__), start=1):
        name = (
            f"Q{number}"
            if len(firsts) == 1
            else f"Q{number}.{rank} {shortened(' '.join(rights[row].split()), 24)}".strip()
        )
        yield Question(name, unless(kinds != kinds[row], answers), right=[rights[row]] if rights[row] else [])
