"""A row for each answer, as in the Item Response Warehouse and dexter. An absent pair was not given."""

from dataclasses import replace

import numpy as np
import polars as pl

from nedelsky.arrays import Ints
from nedelsky.data.reading.key import Key
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.exports import Question, keyed_by_points
from nedelsky.data.reading.numbers import as_numbers
from nedelsky.data.reading.roles import find_roles
from nedelsky.data.reading.sources import require_rows
from nedelsky.errors import InputError
from nedelsky.readers import EncodedColumn, Table
from nedelsky.text import fold, natural


def long(sheet: RawSheet) -> RawSheet | None:
    table = sheet.table
    item, answer = table.first_of("item", "item_id"), table.first_of("resp_raw", "response", "resp")
    person = table.first_of(*filter(None, [sheet.options.get("id")]), "id", "person_id")
    if item is None or answer is None or person is None:
        return None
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
    if not sheet.key.named and (in_order := sorted(names, key=natural)) != names:
        if sheet.key.given:
            raise InputError(
                f"{table.source} gives its items no clear order. Use a key with the columns item,key."
            )
        names = in_order

    texts, codes, _ = table.encoded(answer)
    columns = {name: EncodedColumn.among(texts, codes[rows[name]], persons[rows[name]]) for name in names}
    if not (known := set(map(fold, names))).isdisjoint(map(fold, sheet.key.names)):
        nobody = EncodedColumn([], codes[:0], persons[:0])
        columns |= {name: nobody for name in sheet.key.names if fold(name) not in known}

    def origin(line: int, name: str) -> str | None:
        matches = rows.get(name, order[:0])
        matches = matches[table.lines[firsts[persons[matches]]] == line]
        return table.place(matches[0], answer) if len(matches) else None

    sheet = _with_design(sheet.implying(id=table.header[person]), item)
    points = table.first_of("item_score", *["resp"] * (answer != table.find("resp")))
    if points is not None and not sheet.key.given:
        earned = as_numbers(table.text(points))
        questions = [Question(name, columns[name], earned=earned[rows[name]]) for name in names]
        entries, columns, notes = keyed_by_points(table.source, questions, exact=False)
        sheet = replace(sheet, embedded_key=Key(tuple(entries), notes=tuple(notes)))
    people = _people(sheet, persons, firsts)
    note = f"{table.source} was read as a row for each answer, from column {table.header[answer]}."
    return replace(sheet, table=replace(people.swapping([], columns), origin=origin)).noting(note)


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
