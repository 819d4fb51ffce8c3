"""A row for each answer, as in the Item Response Warehouse and dexter."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from nedelsky.arrays import Ints
from nedelsky.data.reading.codes import EMPTY_TEXTS
from nedelsky.data.reading.key import Key
from nedelsky.data.reading.labels import KeyEntry, canonical
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.exports import Question, keyed_by_points
from nedelsky.data.reading.layouts.extra_rows import repeats_header
from nedelsky.data.reading.layouts.ids import id_column, identified
from nedelsky.data.reading.layouts.missing_rows import with_blanks
from nedelsky.data.reading.numbers import as_numbers
from nedelsky.data.reading.roles import find_roles
from nedelsky.data.reading.sources import require_rows
from nedelsky.errors import InputError
from nedelsky.readers import EncodedColumn, Table
from nedelsky.text import fold, listed, natural


def long(sheet: RawSheet) -> RawSheet | None:
    table = sheet.table
    item = table.first_of("item", "item_id")
    answer = table.first_of("resp_raw", "raw_resp", "response", "resp")
    if item is None or answer is None or (person := _person_column(sheet)) is None:
        return None
    if (is_header := repeats_header(table, [item, answer])).any():
        lines = listed(table.lines[is_header].tolist())
        table = table.filter(~is_header).noting(f"{table.source}: left out the header again, in row {lines}.")
    require_rows(table)
    (_, persons, firsts), (names, items, _) = _numbered(table, person), _numbered(table, item)
    order = np.lexsort((persons, items))
    if len(twice := np.flatnonzero((np.diff(items[order]) == 0) & (np.diff(persons[order]) == 0))):
        first, second = order[twice[0] : twice[0] + 2]
        raise InputError(
            f"{table.place(second)}: this person already has item {names[items[first]]}, on row "
            f"{table.lines[first]}. Keep one answer, or give each sitting its own id."
        )
    rows = dict(zip(names, np.split(order, np.bincount(items).cumsum()[:-1]), strict=True))
    sheet = replace(sheet, table=table)
    is_usual = fold(table.header[person]) in ("id", "person_id")
    sheet = sheet.implying(id=table.header[person]) if is_usual else identified(sheet)
    sheet = _with_design(sheet, item)
    names = _in_order(sheet, names, items[persons == np.bincount(persons).argmax()])
    sheet, columns = _answers(sheet, answer, {name: rows[name] for name in names}, persons)
    if not (known := set(map(fold, names))).isdisjoint(map(fold, sheet.key.names)):
        nobody = EncodedColumn([], persons[:0], persons[:0])
        columns |= {name: nobody for name in sheet.key.names if fold(name) not in known}

    def origin(line: int, name: str) -> str | None:
        matches = rows.get(name, order[:0])
        matches = matches[table.lines[firsts[persons[matches]]] == line]
        return table.place(matches[0], answer) if len(matches) else None

    sheet = sheet.noting(
        f"{table.source} was read as a row for each answer, from column {table.header[answer]}."
    )
    booklet = table.find(sheet.options.get("booklet") or "booklet_id")
    sheet, columns = with_blanks(sheet, columns, table.text(booklet).gather(firsts))
    return replace(sheet, table=replace(_people(sheet, persons, firsts).swapping([], columns), origin=origin))


def _person_column(sheet: RawSheet) -> int | None:
    column = sheet.table.first_of(*filter(None, [sheet.options.get("id")]), "id", "person_id")
    return id_column(sheet) if column is None else column


def _in_order(sheet: RawSheet, names: list[str], fullest: Ints) -> list[str]:
    """The items in the order of the person who has most of them or, where the key names none, by name."""
    if sheet.key.named:
        return list(dict.fromkeys([*(names[item] for item in fullest.tolist()), *names]))
    in_order = sorted(names, key=natural)
    # An item that the first person left blank first appears after later ones.
    if sheet.key.given and in_order not in (names, [names[item] for item in fullest.tolist()]):
        raise InputError(
            f"{sheet.table.source} gives its items no clear order. Use a key with the columns item,key."
        )
    return in_order


def _answers(
    sheet: RawSheet, answer: int, rows: Mapping[str, Ints], persons: Ints
) -> tuple[RawSheet, dict[str, EncodedColumn]]:
    """Each item's cells, from its `rows`. Without a key, the sheet gets the one that the scores imply."""
    table = sheet.table

    def cells(column: EncodedColumn, name: str) -> EncodedColumn:
        return EncodedColumn.among(column.texts, column.codes[rows[name]], persons[rows[name]])

    answers = table.encoded(answer)
    columns = {name: cells(answers, name) for name in rows}
    if (points := table.first_of("item_score", *["resp"] * (answer != table.find("resp")))) is None:
        return sheet, columns
    # An item that a marker scored has its score in the column of points, whatever the person wrote.
    scores, scored = table.encoded(points), {fold(entry.name) for entry in sheet.key.entries if entry.scored}
    if sheet.key.given:
        return sheet, columns | {name: cells(scores, name) for name in rows if fold(name) in scored}
    earned = as_numbers(table.text(points))
    unwritten = [name for name in rows if EMPTY_TEXTS.issuperset(map(canonical, columns[name].texts))]
    questions = [Question(n, columns[n], earned=earned[rows[n]]) for n in rows if n not in unwritten]
    found = keyed_by_points(table.source, questions, exact=False)
    entries = {entry.name: entry for entry in found.entries}
    entries |= {name: KeyEntry(table.source, name, ()).as_scored() for name in unwritten}
    key = Key(tuple(entries[name] for name in rows if name in entries), notes=tuple(found.notes))
    columns |= found.columns | {name: cells(scores, name) for name in unwritten}
    return replace(sheet, embedded_key=key), columns


def _numbered(table: Table, column: int) -> tuple[list[str], Ints, Ints]:
    """The different texts as they first appear, which of them each row has, and the first row of each."""
    encoded = table.encoded(column)
    forms, form = np.unique([text.strip() for text in encoded.texts], return_inverse=True)
    if forms[0] == "":
        row = encoded.where(form == 0)[0]
        raise InputError(f"{table.place(row, column)}: the cell is empty. Fill it in, or delete the row.")
    codes = form.take(encoded.codes)
    firsts = np.sort(pl.Series(codes).arg_unique().to_numpy())
    rank = np.empty(len(forms), np.uint32)
    rank[codes[firsts]] = np.arange(len(forms))
    return forms[codes[firsts]].tolist(), rank.take(codes), firsts


def _people(sheet: RawSheet, persons: Ints, firsts: Ints) -> Table:
    """A row for each person, with the columns that describe them."""
    table = sheet.table
    roles = find_roles(table, sheet.options)
    columns = sorted(roles.owners)
    for column in set(columns) - {table.find(sheet.options.get("id") or "")} - set(roles.ignored):
        text = table.text(column)
        if len(others := (text != text.gather(firsts[persons])).arg_true()):
            raise InputError(
                f"{table.place(others[0], column)}: this differs from the same person's row "
                f"{table.lines[firsts[persons[others[0]]]]}. Give each person one value."
            )
    header = tuple(table.header[column] for column in columns)
    cells = tuple(table.raw(column).gather(firsts) for column in columns)
    return Table(table.source, header, cells, table.lines[firsts], table.notes)


def _with_design(sheet: RawSheet, item: int) -> RawSheet:
    """Booklets with positions, as dexter writes them, say in what order people met the items."""
    table = sheet.table
    booklet = table.find(sheet.options.get("booklet") or "booklet_id")
    if booklet is None or (position := table.first_of("item_position", "position")) is None:
        return sheet
    columns = {"booklet": booklet, "position": position, "item": item}
    frame = pl.DataFrame({name: table.text(column) for name, column in columns.items()})
    distinct = frame.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    design = Table(
        table.source, tuple(columns), tuple(frame.filter(distinct)), table.lines[distinct.to_numpy()]
    )
    return sheet.implying(booklet=table.header[booklet], design=design)
