"""The one path from a table of text, wherever it came from, to the parts of `Responses`."""

from collections.abc import Collection, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from nedelsky.arrays import Bools, Cells, Floats, Ints
from nedelsky.data.blanks import booklet_pattern, check_blank, classify_blanks, unused_in_a_booklet
from nedelsky.data.crosses import Crosses, choose_survivors
from nedelsky.data.design import apply_design, read_design
from nedelsky.data.elements import read_elements
from nedelsky.data.items import Codes, Item, Section
from nedelsky.data.key import Key, is_annulled
from nedelsky.data.labels import Entry, canonical, settle_items
from nedelsky.data.marks import declare, decode, distinct, meanings
from nedelsky.data.options import ReadingOptions, check_names
from nedelsky.data.persons import read_people
from nedelsky.data.roles import Roles, find_roles
from nedelsky.data.scored import looks_scored, refuse_unscored, taken_as_scored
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
    crossed: Ints | None


def interpret(table: Table, key: Key, options: ReadingOptions) -> Parts:
    check_names(options)
    codes = declare(options)
    check_blank(codes.blank)
    declared = meanings(codes)
    roles = find_roles(table, options)
    if "id" in roles.single:
        table = table.without_empty_rows(roles.single["id"])
    if not len(table):
        raise InputError(f"{table.source} has no rows.")

    entries = key.entries if key.named else _name_entries(table, key, roles.owners)
    live = [entry for entry in entries if not is_annulled(entry)]
    columns = _find_columns(table, live, roles)
    texts = distinct(table, columns) if live else []
    used = [set(map(canonical, found)) - declared.keys() - {""} for found in texts]
    live, scored_notes = _recognise_scored(table, key, live, columns, used)
    crosses = None
    if (source := options.get("crossed")) is not None:
        crosses = Crosses.read(source, table, roles.single.get("id"), live, declared)
        used = [labels | crosses.labels(entry.name) for entry, labels in zip(live, used, strict=True)]
    items = settle_items(live, used)
    # An item on which every option earns credit is annulled in all but name.
    scored = [number for number, item in enumerate(items) if item.distractors]
    if not scored:
        raise InputError("The key has no item to score: it is empty, or every item is annulled.")
    items, columns, texts = (
        [items[i] for i in scored],
        [columns[i] for i in scored],
        [texts[i] for i in scored],
    )

    names = [*table.header, *key.names]
    if (source := options.get("elements")) is not None:
        items = read_elements(source, items, names)

    cells, empty, marks, mark_notes = decode(table, columns, texts, items, declared)
    crossed = None if crosses is None else crosses.masks(items)
    if crossed is not None:
        marks = choose_survivors(cells, empty, marks, crossed, items)
    people = read_people(table, roles)

    def place(row: int, item: int | None) -> str:
        return table.place(row, None if item is None else columns[item])

    source = options.get("design")
    design = () if source is None else read_design(source, items, names)
    passages = apply_design(cells, empty, people.persons, design, place) if design else []
    if "" not in declared and empty.any():
        classify_blanks(cells, empty, items, codes.blank, passages)
        if codes.blank is None and not design:
            _refuse_booklets(table, cells, empty, items, people.persons)
    left_out = _left_out(table, entries, items, roles.owners)
    notes = (
        *table.notes,
        *key.notes,
        *scored_notes,
        *left_out,
        *(crosses.table.notes if crosses else ()),
        *mark_notes,
        *people.notes,
    )
    return Parts(
        tuple(items),
        cells,
        people.persons,
        codes,
        notes,
        people.covariates,
        people.replicates,
        design,
        marks,
        crossed,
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


def _recognise_scored(
    table: Table, key: Key, entries: list[Entry], columns: Sequence[int], used: Sequence[Set[str]]
) -> tuple[list[Entry], list[str]]:
    """The entries, and a note if they are scored without the key having said so."""
    if key.given and not looks_scored(entries, used):
        return entries, []
    refuse_unscored(table, columns, used)
    advice = (
        "If 0 and 1 are options that people chose, give the key a column options with 0/1."
        if key.given
        else "If one of them is not an item, name it with --ignore, --group or --covariate."
    )
    note = f"{taken_as_scored([entry.name for entry in entries])} {advice}"
    return [entry.as_scored() for entry in entries], [note]


def _name_entries(table: Table, key: Key, taken: Collection[int]) -> tuple[Entry, ...]:
    """Pair a bare list of keys, or none, with the columns that have no other role."""
    columns = [column for column, name in enumerate(table.header) if name and column not in taken]
    names = [table.header[column] for column in columns]
    answers = {text for column in columns for text in table.columns[column].head(200)}
    # Taking the first person's answers for a header would lose that person.
    if table.header_is_a_row and names and answers.issuperset(names):
        raise InputError(
            f"{table.source}: the header ({listed(table.header)}) looks like a row of answers. "
            "Give each column a name of its own, such as Q1."
        )
    if not key.given:
        if not names:
            raise InputError(f"{table.source} has no column left for items. Give each a column with a name.")
        return tuple(Entry(table.source, name, ()).as_scored() for name in names)
    entries = key.entries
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
