"""The one path from a table of text, wherever it came from, to the parts of `Responses`."""

from collections.abc import Sequence, Set
from dataclasses import replace

from nedelsky.data.items import MAX_ITEMS, Codes, Item
from nedelsky.data.reading.asking import ROLES
from nedelsky.data.reading.blanks import classify_blanks
from nedelsky.data.reading.booklets import find_booklets
from nedelsky.data.reading.codes import declare, item_codes, meanings, with_preset
from nedelsky.data.reading.credited import in_booklets, unless_an_answer, who_was_given
from nedelsky.data.reading.crosses import Crosses, choose_survivors
from nedelsky.data.reading.design import apply_design, read_design
from nedelsky.data.reading.elements import read_elements
from nedelsky.data.reading.fields import ResponseFields
from nedelsky.data.reading.key import Key, is_annulled
from nedelsky.data.reading.keyed_items import keyed_items
from nedelsky.data.reading.labels import KeyEntry
from nedelsky.data.reading.layouts import RawSheet, plain_sheet
from nedelsky.data.reading.marks import ItemColumn, decode
from nedelsky.data.reading.options import ReadingOptions, check_names
from nedelsky.data.reading.persons import read_people
from nedelsky.data.reading.roles import Roles, find_roles
from nedelsky.data.reading.scored import recognise_scored
from nedelsky.data.reading.topics import all_with_topics
from nedelsky.data.reading.unkeyed import unkeyed_items
from nedelsky.errors import InputError
from nedelsky.readers import Table
from nedelsky.text import listed
from nedelsky.threads import in_parallel


def interpret(table: Table, key: Key, options: ReadingOptions) -> ResponseFields:
    check_names(options)
    sheet = plain_sheet(RawSheet(table, key, options, declare(options, key.saved or Codes())))
    table, key, options, codes = sheet.table, sheet.key, sheet.options, sheet.codes
    roles = find_roles(table, options)
    entries, item_columns = _item_columns(table, key.entries, roles, codes)
    # A place in a string of answers is no column of the file, so no option can name it.
    open_roles = [] if codes.positions else [role for role in ROLES if role not in roles.single]
    entries, scored_notes = recognise_scored(table, key.given, entries, item_columns, open_roles)
    entries, topic_notes = all_with_topics(entries)
    crosses = None
    if (source := options.get("crossed")) is not None:
        choices = [entry for entry in entries if not (entry.credited or entry.select_all)]
        crosses = Crosses.read(source, table, roles.single.get("id"), choices, meanings(codes))
    items, item_columns, exact_scores, credited, item_notes = keyed_items(
        table, entries, item_columns, [crosses.labels(entry.name) if crosses else set() for entry in entries]
    )
    if not items:
        raise InputError("The key has no item to score: it is empty, or every item is annulled or credited.")
    codes = replace(codes, credited=tuple(credited))

    names = [*table.header, *key.names]
    if (source := options.get("elements")) is not None:
        items = read_elements(source, items, names)
    design = () if (source := options.get("design")) is None else read_design(source, items, names)

    (cells, shown), empty, marks, mark_notes = decode(
        table, item_columns, items, compact=not (design or crosses)
    )
    crossed = None if crosses is None else crosses.masks(items)
    if crossed is not None:
        marks = choose_survivors(cells, empty, marks, crossed, items)
    people = read_people(
        table, roles, options.get("missing_codes"), item_codes(codes), has_design=bool(design)
    )

    def place(row: int, item: int | None) -> str:
        return table.place(row, None if item is None else item_columns[item].column)

    administrations = apply_design(cells, empty, people.persons, design, place) if design else []
    pattern = None
    if (kind := meanings(codes).get("")) is not None:
        cells[empty] = kind
    elif empty.any():
        classify_blanks(cells, empty, items, codes.blank, administrations, shown)
        if codes.blank is None and not design and shown is None:
            pattern = find_booklets(cells, empty, items, people.persons.get_column("booklet", default=None))
    if pattern and pattern.is_strong:
        raise pattern.error(table.source)
    in_booklet = None
    if credited and (source := options.get("design")) is not None:
        test = [*items, *(Item(each.name, (), ()) for each in credited)]
        places = range(len(items), len(test))
        in_booklet = in_booklets(read_design(source, test, names), places, people.persons["booklet"])
    keyed = {column for name in key.names if (column := table.find(name)) is not None}
    spare = _spare_columns(table, {*roles.owners, *keyed})
    notes = (
        *table.notes,
        *key.notes,
        *scored_notes,
        *topic_notes,
        *item_notes,
        *_left_out(table, key, items, codes, spare),
        *(crosses.table.notes if crosses else ()),
        *mark_notes,
        *([f"{table.source}: {pattern.note}"] if pattern else ()),
        *people.notes,
    )
    fields = ResponseFields(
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
        shown,
        exact_scores,
        who_was_given(list(credited.values()), codes, in_booklet, len(table)),
        unkeyed_items(table, spare, keyed, items, item_codes(codes)),
        "zone" in roles.single,
        is_ordered=key.is_ordered,
    )
    return fields._replace(
        notes=(*fields.notes, *(note for check in sheet.checks for note in check(table, fields)))
    )


def _item_columns(
    table: Table, entries: Sequence[KeyEntry], roles: Roles, codes: Codes
) -> tuple[list[KeyEntry], list[ItemColumn]]:
    """The entries that are not annulled, and their columns."""
    kept = [entry for entry in entries if not is_annulled(entry)]
    if len(kept) > MAX_ITEMS:
        raise InputError(f"The test has {len(kept):,} items, and the limit is {MAX_ITEMS:,}.")
    for entry in filter(is_annulled, entries):
        if (column := table.find(entry.name)) is not None:
            unless_an_answer(entry, ItemColumn(column, table.encoded(column), meanings(codes)))
    owners, columns, declared = roles.owners, [], meanings(codes)
    for entry in kept:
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
    found = [
        ItemColumn(column, encoded, with_preset(declared, codes.preset, entry, encoded.texts))
        for entry, column, encoded in zip(kept, columns, in_parallel(table.encoded, columns), strict=True)
    ]
    return list(map(unless_an_answer, kept, found, strict=True)), found


def _spare_columns(table: Table, known: Set[int]) -> list[int]:
    """Those with a name or a cell, apart from the `known` ones."""
    return [
        column
        for column, name in enumerate(table.header)
        if column not in known and (name or (table.text(column) != "").any())
    ]


def _left_out(table: Table, key: Key, items: Sequence[Item], codes: Codes, spare: Sequence[int]) -> list[str]:
    notes, credited = [], [item.name for item in codes.credited]
    counted = {*credited, *(item.name for item in items)}
    if annulled := [name for name in key.names if name not in counted]:
        notes.append(f"Annulled, and left out of scores: {', '.join(annulled)}.")
    if credited:
        notes.append(f"Credited to everyone: {', '.join(credited)}.")
    if ignored := [table.header[column] or f"column {column + 1}" for column in spare]:
        notes.append(f"{table.source}: ignored columns that the key does not name: {listed(ignored, 8)}.")
    return notes
