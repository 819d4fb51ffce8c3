"""The one path from a table of text, wherever it came from, to the parts of `Responses`."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from nedelsky.arrays import Bools, Cells, Floats, Ints
from nedelsky.data.blanks import booklet_pattern, check_blank, classify_blanks, unused_in_a_booklet
from nedelsky.data.design import apply_design, read_design
from nedelsky.data.items import Codes, Item, Section
from nedelsky.data.key import Key, is_annulled
from nedelsky.data.labels import Entry, canonical, settle_items
from nedelsky.data.marks import declare, decode, distinct, meanings
from nedelsky.data.options import ReadingOptions, check_names
from nedelsky.data.persons import read_people
from nedelsky.data.roles import Roles, find_roles
from nedelsky.errors import InputError
from nedelsky.readers import Table, listed


class Parts(NamedTuple):
    """The fields of `Responses`."""

    items: tuple[Item, ...]
    cells: Cells
    persons: pl.DataFrame
    codes: Codes
    notes: tuple[str, ...]
    covariates: pl.DataFrame | None
    replicates: Floats | None
    design: tuple[Section, ...]
    marks: Ints


def interpret(table: Table, key: Key, options: ReadingOptions) -> Parts:
    check_names(options)
    codes = declare(options)
    check_blank(codes.blank)
    declared = meanings(codes)
    roles = find_roles(table, options)
    if "id" in roles.single:
        table = _without_empty_rows(table, roles.single["id"])
    if not len(table):
        raise InputError(f"{table.source} has no rows.")

    entries = key.entries if key.named else _name_entries(table, key.entries, roles.owners)
    live = [entry for entry in entries if not is_annulled(entry)]
    columns = _find_columns(table, live, roles)
    texts = distinct(table, columns) if live else []
    items = settle_items(live, [set(map(canonical, found)) - declared.keys() - {""} for found in texts])
    # An item on which every option earns credit is annulled in all but name.
    scored = [number for number, item in enumerate(items) if item.distractors]
    if not scored:
        raise InputError("The key has no item to score: it is empty, or every item is annulled.")
    items, columns, texts = (
        [items[i] for i in scored],
        [columns[i] for i in scored],
        [texts[i] for i in scored],
    )

    cells, empty, marks, mark_notes = decode(table, columns, texts, items, declared)
    people = read_people(table, roles)

    def place(row: int, item: int | None) -> str:
        return table.place(row, None if item is None else columns[item])

    source = options.get("design")
    design = () if source is None else read_design(source, items, [*table.header, *key.names])
    passages = apply_design(cells, empty, people.persons, design, place) if design else []
    if "" not in declared and empty.any():
        classify_blanks(cells, empty, items, codes.blank, passages)
        if codes.blank is None and not design:
            _refuse_booklets(table, cells, empty, items, people.persons)
    left_out = _left_out(table, entries, items, roles.owners)
    notes = (*table.notes, *key.notes, *left_out, *mark_notes, *people.notes)
    return Parts(
        tuple(items), cells, people.persons, codes, notes, people.covariates, people.replicates, design, marks
    )


def _refuse_booklets(
    table: Table, cells: Cells, empty: Bools, items: Sequence[Item], persons: pl.DataFrame
) -> None:
    pattern = booklet_pattern(cells, empty, items)
    if not pattern and "booklet" in persons.columns:
        pattern = unused_in_a_booklet(cells, empty, items, persons["booklet"])
    if pattern:
        raise InputError(
            f"{table.source}: {pattern}, as if people were given different booklets. If an empty cell is "
            "an item that the person was not given, say --blank not-administered; if they could have "
            "answered it, say --blank unanswered; if it can be either, give a --design."
        )


def _without_empty_rows(table: Table, id_column: int) -> Table:
    empty = table.text(id_column) == ""
    if not empty.any():
        return table
    for column in range(len(table.header)):
        empty &= table.text(column) == ""
    return table.filter(~empty.to_numpy())


def _name_entries(table: Table, entries: Sequence[Entry], taken: Collection[int]) -> tuple[Entry, ...]:
    """Pair a bare list of keys with the columns that have no other role."""
    columns = [column for column, name in enumerate(table.header) if name and column not in taken]
    names = [table.header[column] for column in columns]
    answers = {text for column in columns for text in table.columns[column].head(200)}
    # Taking the first person's answers for a header would lose that person.
    if table.header_is_a_row and names and answers.issuperset(names):
        raise InputError(
            f"{table.source}: the header ({listed(table.header)}) looks like a row of answers. "
            "Give each column a name of its own, such as Q1."
        )
    if len(names) != len(entries):
        raise InputError(
            f"The key has {len(entries)} answers, but {table.source} has {len(names)} columns that could be "
            f"items ({listed(names)}). Name the other columns with --id or --group, or use a key with the "
            "columns item,key."
        )
    return tuple(replace(entry, name=name) for entry, name in zip(entries, names, strict=True))


def _find_columns(table: Table, entries: Sequence[Entry], roles: Roles) -> list[int]:
    owners = roles.owners
    columns = []
    for entry in entries:
        if (column := table.find(entry.name)) is None:
            raise InputError(
                f"{entry.place}: item {entry.name} has no column in {table.source}, whose columns are "
                f"{listed(table.header, 8)}. Correct the name in one of the two."
            )
        if column in owners:
            raise InputError(
                f"{entry.place}: item {entry.name} is column {table.header[column]} of {table.source}, "
                f"which is already {owners[column]}. Give each its own column."
            )
        owners[column] = f"item {entry.name}"
        columns.append(column)
    return columns


def _left_out(
    table: Table, entries: Sequence[Entry], items: Sequence[Item], taken: Collection[int]
) -> list[str]:
    notes = []
    scored = {item.name for item in items}
    if annulled := [entry.name for entry in entries if entry.name not in scored]:
        notes.append(f"Annulled, and left out of scores: {', '.join(annulled)}.")
    known = {*taken, *(table.find(entry.name) for entry in entries)}
    if ignored := [name for column, name in enumerate(table.header) if name and column not in known]:
        notes.append(f"{table.source}: ignored columns that the key does not name: {listed(ignored, 8)}.")
    return notes
