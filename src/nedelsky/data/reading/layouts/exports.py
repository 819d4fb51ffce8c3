"""What exports from scanners and learning platforms share: they hold their own keys, and people's names."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from nedelsky.arrays import Bools, Floats
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.data.reading.codes import EMPTY_TEXTS
from nedelsky.data.reading.key import Key
from nedelsky.data.reading.labels import KeyEntry, canonical, padded
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.persons import row_numbers
from nedelsky.data.reading.sources import require_rows
from nedelsky.errors import InputError, choose
from nedelsky.readers import ABSENT, EncodedColumn
from nedelsky.text import fold, listed, natural


class Question(NamedTuple):
    """An item of an export, with the points that each of its cells earned or its `right` answers."""

    name: str
    answers: EncodedColumn
    earned: Floats | None = None
    right: Collection[str] = ()
    points: float = 1.0


class ExportedItems(NamedTuple):
    entries: list[KeyEntry]
    columns: dict[str, EncodedColumn]
    notes: list[str]


def keyed_by_points(source: str, questions: Iterable[Question], *, exact: bool) -> ExportedItems:
    """The right answers are those that earned the most. An item with partial credit has none."""

    def with_right(question: Question) -> Question:
        texts, codes, _ = question.answers
        cells = pl.DataFrame({"code": codes, "earned": question.earned}, nan_to_null=True).drop_nulls()
        # The median, because a teacher may have changed one person's points.
        usual = {texts[code].strip(): points for code, points in cells.group_by("code").median().rows()}
        most = max(usual.values(), default=0.0)
        if most <= 0 or any(0 < points < most for points in usual.values()):
            return question
        return question._replace(right=[text for text in usual if usual[text] == most and text], points=most)

    return keyed_by_text(source, map(with_right, questions), exact=exact)


def keyed_by_text(source: str, questions: Iterable[Question], *, exact: bool) -> ExportedItems:
    """With `exact`, cells hold the answers' own words, in which NA and a change of case mean something."""
    found, unkeyed, typed = ExportedItems([], {}, []), [], []
    for name, answers, _, right, points in questions:
        texts = {text.strip() for text in answers.texts} - {"", ABSENT} | set(right)
        texts = texts if exact else {text for text in texts if canonical(text) not in EMPTY_TEXTS}
        entry = KeyEntry(source, name, tuple(sorted(right)), points=points, text="/".join(sorted(right)))
        found.columns[name] = answers
        if not right:
            unkeyed.append(name)
            continue
        if len(texts) > MAX_OPTIONS:
            typed.append(name)
            entry, found.columns[name] = entry.as_scored(), _as_scored(answers, right)
        elif not texts <= set("ABCDEFGHIJ") and (exact or not all(len(text) <= 2 for text in texts)):
            entry = replace(entry, options=padded(sorted(texts, key=natural)))
        found.entries.append(entry)
    if typed:
        found.notes.append(
            f"With over {MAX_OPTIONS} different answers, these count as right or wrong: {listed(typed)}."
        )
    if unkeyed:
        found.notes.append(
            f"The file shows no one right answer, so only a `key` can bring in: {listed(unkeyed)}."
        )
    return found


def _as_scored(answers: EncodedColumn, right: Collection[str]) -> EncodedColumn:
    return answers.mapped(
        lambda text: text if text.strip() in ("", ABSENT) else str(int(text.strip() in right))
    )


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
        raise InputError(f"{table.source} has no multiple-choice question with a right answer.")
    columns: dict[str, EncodedColumn | pl.Series] = {**found.columns}
    if sheet.options.get("id") is None and (ids is None or (table.text(ids) == "").all()):
        columns["id"], ids = row_numbers(len(table)), None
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


def unless(absent: Bools | pl.Series, cells: pl.Series) -> EncodedColumn:
    """The cells, apart from those that were never put before the person."""
    return EncodedColumn.of(
        pl.select(pl.when(pl.Series(absent)).then(pl.lit(ABSENT)).otherwise(cells)).to_series()
    )


def attempts(sheet: RawSheet, who: pl.Series, when: pl.Series) -> RawSheet:
    """The sheet with the attempts that count. `when` sorts each person's attempts, and may be null."""
    table, which = sheet.table, sheet.options.get("attempts")
    which = which and choose("choice of attempts", which, ("first", "last", "all"))
    again = (~who.is_first_distinct() & (who != "")).arg_true()
    if not len(again) or which == "all":
        return sheet
    if which is None:
        raise InputError(
            f"{table.place(again[0])} is another attempt by the same student ({len(again):,} in all). "
            'Say which count with `attempts="first"`, `attempts="last"` or `attempts="all"`. '
            "First attempts tell most about the items."
        )
    rank = pl.col("when").rank("ordinal").over("who")
    when = pl.int_range(len(who), eager=True) if when.has_nulls() else when
    is_kept = (rank == (1 if which == "first" else pl.len().over("who"))) | (pl.col("who") == "")
    kept = pl.DataFrame({"who": who, "when": when}).select(is_kept).to_series().to_numpy()
    note = (
        f"Each student's {which} attempt was kept, which leaves out row "
        f"{listed(table.lines[~kept].tolist())}."
    )
    return replace(sheet, table=table.filter(kept)).noting(note)
