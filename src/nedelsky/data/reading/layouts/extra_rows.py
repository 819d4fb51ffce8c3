"""Rows that are not people: points, totals, averages, and second or repeated headers.

A row's label or place only makes it a suspect. What its cells hold decides.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nedelsky.arrays import Bools, Ints
from nedelsky.data.reading.codes import EMPTY_TEXTS, item_codes
from nedelsky.data.reading.labels import KeyEntry, canonical
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.ids import row_labels
from nedelsky.data.reading.layouts.printed_keys import printed_keys
from nedelsky.data.reading.layouts.row_contents import ItemCells, Kind, are_maxima, number_in, sums_up
from nedelsky.data.reading.layouts.suspect_rows import HEADINGS, MAXIMA, Suspect, find_suspects
from nedelsky.errors import InputError
from nedelsky.readers import ABSENT, EncodedColumn, Table
from nedelsky.text import listed, shortened

# The people's rows are sampled down to about this many cells.
_CELLS = 50_000


def without_extra_rows(sheet: RawSheet) -> RawSheet:
    """The sheet without the rows that are not people, which a note lists."""
    if not len(sheet.table) or not (entries := _item_entries(sheet)):
        return sheet
    table = sheet.table
    # With no key, the first column may be an item.
    labels = table.text(None) if 0 in entries else row_labels(sheet)
    is_extra = repeats_header(table, list(entries))
    extra = dict.fromkeys(np.flatnonzero(is_extra).tolist(), "the header again")
    # Taking one row away may bring another to the edge.
    while found := _judged(sheet, entries, suspects := find_suspects(table, labels, is_extra), is_extra):
        extra |= found
        is_extra[list(found)] = True
    if kept := [
        f"{each.label} (row {table.lines[each.row]})" for each in suspects if each.is_caption and each.label
    ]:
        sheet = sheet.noting(f"{table.source}: kept as people, by what their rows hold: {listed(kept)}.")
    if not extra:
        return sheet
    rows = [f"row {table.lines[row]} ({shortened(extra[row])})" for row in sorted(extra)]
    return replace(sheet, table=sheet.table.filter(~is_extra)).noting(
        f"{table.source}: left out, as not people: {listed(rows, 20)}."
    )


def repeats_header(table: Table, columns: Sequence[int]) -> Bools:
    """Whether each row has the names of these columns in them, where no person could have."""
    rows = np.arange(len(table))
    for column in columns:
        name, cells = canonical(table.header[column]), table.columns[column]
        if isinstance(cells, EncodedColumn):
            is_name = [canonical(text) == name for text in cells.texts]
            rows = (
                np.intersect1d(rows, cells.where(is_name), assume_unique=True) if any(is_name) else rows[:0]
            )
        else:
            texts = table.raw(column).gather(rows).str.strip_chars().str.to_uppercase()
            rows = rows[(texts == table.header[column].upper()).to_numpy()]
        if not len(rows):
            return np.zeros(len(table), np.bool_)
    # Items may be called 1, 2 and 3, and be answered so. Then the row must repeat another column's name too.
    if all(len(table.header[column]) < 2 for column in columns):
        others = [at for at, name in enumerate(table.header) if name and at not in columns]
        rows = np.intersect1d(rows, np.flatnonzero(repeats_header(table, others))) if others else rows[:0]
    return np.isin(np.arange(len(table)), rows)


def _item_entries(sheet: RawSheet) -> dict[int, KeyEntry | None]:
    """The columns that hold items, with what any version's key says of each."""
    key = sheet.key if sheet.key.given else sheet.embedded_key
    keys = printed_keys(sheet, key, sheet.free_columns)
    entries: dict[int, KeyEntry | None] = {at: entry for key in keys.values() for at, entry in key.items()}
    return entries or dict.fromkeys(sheet.free_columns)


def _judged(
    sheet: RawSheet, entries: dict[int, KeyEntry | None], suspects: Sequence[Suspect], is_extra: Bools
) -> dict[int, str]:
    """The suspects that are not people, each with what to call it."""
    if not suspects:
        return {}
    table, blanks = sheet.table, EMPTY_TEXTS | item_codes(sheet.codes)
    marked = [each for each in suspects if each.is_caption or each.is_odd]
    is_sampled = ~is_extra
    is_sampled[[each.row for each in marked]] = False
    # It takes everyone's answers to check a total.
    if not any(each.is_outside for each in marked):
        is_sampled &= np.arange(len(table)) % (1 + len(table) // max(100, _CELLS // len(entries))) == 0
    rows = np.r_[[each.row for each in suspects], np.flatnonzero(is_sampled)]
    columns, items, anywhere = [], [], Counter[str]()
    for column, entry in entries.items():
        forms, codes, _ = _answers(table, column, rows, blanks)
        columns.append([forms[code] for code in codes[: len(suspects)].tolist()])
        counts = Counter[str]()
        for form, count in zip(forms, np.bincount(codes[len(suspects) :]).tolist(), strict=False):
            counts[form] += count * bool(form)
        items.append(ItemCells(entry, +counts))
        anywhere += counts

    extra, n_sampled = {}, int(is_sampled.sum())
    for number, suspect in enumerate(suspects):
        filled = [(cells[number], item) for cells, item in zip(columns, items, strict=True) if cells[number]]
        texts, others, elsewhere = [text for text, _ in filled], [item for _, item in filled], anywhere
        if is_sampled[suspect.row]:
            others, elsewhere = [item.without(text) for text, item in filled], anywhere - Counter(texts)
        kinds = [item.kind(text, elsewhere) for text, item in zip(texts, others, strict=True)]
        if _is_extra(table, suspect, texts, others, kinds, n_sampled - int(is_sampled[suspect.row])):
            extra[suspect.row] = suspect.label or listed(texts, 2)
    return extra


def _answers(table: Table, column: int, rows: Ints, blanks: set[str]) -> EncodedColumn:
    """These rows' cells in canonical form. A blank, a declared code or a bare sign is empty."""

    def form(text: str) -> str:
        is_answer = canonical(text) not in blanks and re.search(r"\w", text) and not text.startswith(ABSENT)
        return canonical(text) if is_answer else ""

    cells = table.columns[column]
    if isinstance(cells, EncodedColumn) and cells.rows is None:
        return EncodedColumn.among(cells.texts, cells.codes[rows]).mapped(form)
    return EncodedColumn.of(table.raw(column).gather(rows)).mapped(form)


def _is_extra(
    table: Table,
    suspect: Suspect,
    texts: Sequence[str],
    items: Sequence[ItemCells],
    kinds: Sequence[Kind],
    n_people: int,
) -> bool:
    """Whether a row with these filled cells is no person's. Raises if it could be either."""
    is_sure_caption = suspect.is_caption and bool(suspect.label) and not suspect.could_be_name
    if not texts:
        return is_sure_caption and suspect.is_outside
    # Someone who answered is a person. A heading may by chance be an answer to one item in ten.
    if 10 * kinds.count(Kind.ANSWER) > len(kinds):
        return False
    is_marked = suspect.is_caption or suspect.is_odd
    if (is_marked or suspect.is_outside) and sums_up(texts, items, n_people):
        return True

    is_foreign = [kind == Kind.FOREIGN for kind in kinds]
    in_choices = [foreign for foreign, item in zip(is_foreign, items, strict=True) if not item.is_numeric]
    cannot_answer = 2 * sum(is_foreign) > len(kinds) or (len(in_choices) > 1 and all(in_choices))
    if cannot_answer or 2 * (sum(is_foreign) + kinds.count(Kind.NOVEL)) > len(kinds):
        if is_sure_caption:
            return True
        # One text throughout, such as ABS or 99, is a code that the user has yet to declare.
        if len(texts) < 2 or (len(set(texts)) == 1 and not _is_points(texts[0], suspect)):
            return False
        if suspect.is_caption and (cannot_answer or _is_heading(suspect)):
            return True
        if cannot_answer and suspect.is_outside and not _could_be_slips(texts, items):
            return True
        if is_marked or (suspect.is_outside and not cannot_answer and len(texts) > 2):
            raise _either(table, suspect, texts, "a header or a summary")
    elif suspect.is_caption and re.search(rf"(?i)\b({MAXIMA}|totals?)\b", suspect.label):
        if are_maxima(texts, items) and is_sure_caption:
            return True
        is_likely_name = not suspect.is_odd and suspect.label.lower() in ("max", "mark", "total")
        if suspect.is_outside and (is_sure_caption or (are_maxima(texts, items) and not is_likely_name)):
            raise _either(table, suspect, texts, "the items' points")
    return False


def _is_points(text: str, suspect: Suspect) -> bool:
    return suspect.is_caption and 0 < (number_in(text) or 0) <= 5


def _is_heading(suspect: Suspect) -> bool:
    return suspect.is_outside and bool(re.fullmatch(f"(?i)({HEADINGS})?", suspect.label))


def _could_be_slips(texts: Sequence[str], items: Sequence[ItemCells]) -> bool:
    """Whether a person's answers could have been written so: as 1 for A, or as marks out of another total."""
    if all(number_in(text) is not None for text in texts):
        return all(len(text) < 2 or item.is_numeric for text, item in zip(texts, items, strict=True))
    return all(len(text) < 2 for text in texts) or len(set(texts)) < len(texts)


def _either(table: Table, suspect: Suspect, texts: Sequence[str], other: str) -> InputError:
    cells = listed([shortened(text, 20) for text in texts], 3)
    return InputError(
        f"{table.place(suspect.row)} ({suspect.label or 'no id'}: {cells}) could be {other}, or a person's "
        "answers. If it is no person, delete the row. If it is one, give them an id such as Max1."
    )
