"""What the exports of scanned bubble sheets share: each row repeats the key of its version."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Ints
from nedelsky.data.administrations import members
from nedelsky.data.reading.key import keyed
from nedelsky.data.reading.labels import KeyEntry, canonical, marks_in
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.exports import ExportedItems, exported, unless
from nedelsky.data.reading.numbers import as_numbers
from nedelsky.errors import InputError
from nedelsky.readers import EncodedColumn, Table
from nedelsky.text import listed

UNSCANNED = "--"


class QuestionColumns(NamedTuple):
    """One question's columns."""

    answer: int
    key: int | None
    earned: int | None


def scanned(
    sheet: RawSheet,
    product: str,
    questions: Mapping[int, QuestionColumns],
    *,
    ids: int | None,
    version: int | None,
    absent: Bools,
    spare: list[int],
) -> RawSheet:
    table, versions = sheet.table, sheet.table.text(version).str.to_uppercase()
    marks_and_keys = (
        table.text(at) for question in questions.values() for at in (question.answer, question.key)
    )
    absent = absent | np.all([cells == "" for cells in marks_and_keys], axis=0)
    versions = versions.scatter(np.flatnonzero((versions == "").to_numpy() & ~absent), "PRIMARY")
    people = {name: rows[~absent[rows]] for name, rows in members(versions).items()}
    found, whole = ExportedItems([], {}, []), []
    for number, columns in sorted(questions.items()):
        name, answers = f"Q{number}", table.text(columns.answer)
        for label, everyone in people.items():
            rows = everyone[(answers[everyone] != UNSCANNED).to_numpy()]
            if (entry := _entry(table, name, columns, rows)) is None:
                continue
            if _needs_all(entry, answers[rows]):
                answers, entry = answers.scatter(rows, _scored(entry, answers[rows])), entry.as_scored()
                whole.append(name)
            found.entries.append(replace(entry, version=canonical(label)))
        found.columns[name] = unless(absent | (answers == UNSCANNED).to_numpy(), answers)
    if whole:
        found.notes.append(
            "These need several marks, so they count as right or wrong: "
            f"{listed(list(dict.fromkeys(whole)))}."
        )
    if absent.any():
        found.notes.append(f"Absent, and kept with no score: row {listed(table.lines[absent].tolist())}.")
    used = {*spare, *(column for columns in questions.values() for column in columns if column is not None)}
    aliases = {
        alias: f"Q{n}"
        for n, question in questions.items()
        for alias in (str(n), f"Question {n}", table.header[question.answer])
    }
    if version is not None:
        used.add(version)
        found.columns[table.header[version]] = EncodedColumn.of(versions)
    sheet = exported(sheet, product, found, used=used, ids=ids, aliases=aliases)
    return replace(sheet, version=None if version is None else table.header[version])


def _entry(table: Table, name: str, columns: QuestionColumns, rows: Ints) -> KeyEntry | None:
    """Other answers that always earned full points are keys too."""
    if not (texts := sorted(set(table.text(columns.key)[rows].str.to_uppercase()) - {"", UNSCANNED})):
        return None
    place = table.place(rows[0], columns.key)
    if len(texts) > 1:
        raise InputError(
            f"{place}: people with the same version have different keys ({listed(texts)}). "
            "Export the file again, with each person's version."
        )
    entry = keyed(place, name, texts[0])
    answers, points = (
        table.text(columns.answer)[rows].str.to_uppercase(),
        as_numbers(table.text(columns.earned)[rows]),
    )
    earned = pl.DataFrame({"answer": answers, "points": points}, nan_to_null=True)
    least = dict(earned.drop_nulls().group_by("answer").min().rows())
    if (full := max(least.values(), default=0.0)) <= 0:
        return entry
    others = [
        text for text, points in least.items() if points == full and len(text) == 1 and text not in entry.keys
    ]
    return replace(entry, keys=(*entry.keys, *sorted(others)), points=full)


def _needs_all(entry: KeyEntry, answers: pl.Series) -> bool:
    """A key such as BD means "mark both" if most people marked several, and otherwise "either"."""
    several = [text for text in answers.unique() if len(marks_in(text)) > 1]
    return len(marks_in(entry.text)) > 1 and 2 * answers.is_in(several).sum() > (answers != "").sum()


def _scored(entry: KeyEntry, answers: pl.Series) -> pl.Series:
    scores = {text: set(marks_in(text)) == set(marks_in(entry.text)) for text in answers.unique() if text}
    return answers.replace({text: str(int(is_right)) for text, is_right in scores.items()})
