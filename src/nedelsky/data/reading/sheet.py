"""The one path from a table of text, wherever it came from, to the parts of `Responses`."""

from collections.abc import Sequence

from nedelsky.data.items import MAX_ITEMS, Codes, Item
from nedelsky.data.reading.blanks import classify_blanks
from nedelsky.data.reading.booklets import find_booklets
from nedelsky.data.reading.codes import declare, item_codes, meanings, with_preset
from nedelsky.data.reading.crosses import Crosses, choose_survivors
from nedelsky.data.reading.design import apply_design, read_design
from nedelsky.data.reading.elements import read_elements
from nedelsky.data.reading.fields import ResponseFields
from nedelsky.data.reading.key import Key, is_annulled
from nedelsky.data.reading.labels import KeyEntry, settle_items, with_texts_as_options
from nedelsky.data.reading.layouts import RawSheet, plain_sheet
from nedelsky.data.reading.marks import ItemColumn, decode
from nedelsky.data.reading.options import ReadingOptions, check_names
from nedelsky.data.reading.persons import read_people
from nedelsky.data.reading.roles import Roles, find_roles
from nedelsky.data.reading.scored import recognise_scored
from nedelsky.data.reading.scores import read_scores
from nedelsky.errors import InputError
from nedelsky.readers import Table
from nedelsky.text import listed
from nedelsky.threads import in_parallel


def interpret(table: Table, key: Key, options: ReadingOptions) -> ResponseFields:
    check_names(options)
    sheet = plain_sheet(RawSheet(table, key, options, declare(options, key.saved or Codes())))
    table, key, options, codes = sheet.table, sheet.key, sheet.options, sheet.codes
    roles = find_roles(table, options)
    entries = [entry for entry in key.entries if not is_annulled(entry)]
    item_columns = _item_columns(table, entries, roles, codes)
    entries, scored_notes = recognise_scored(table, key.given, entries, item_columns)
    entries = [
        with_texts_as_options(entry, each.texts) for entry, each in zip(entries, item_columns, strict=True)
    ]
    used, crosses = [each.used for each in item_columns], None
    if (source := options.get("crossed")) is not None:
        crosses = Crosses.read(source, table, roles.single.get("id"), entries, meanings(codes))
        used = [labels | crosses.labels(entry.name) for entry, labels in zip(entries, used, strict=True)]
    items = settle_items(entries, used)
    # An item on which every option earns credit is annulled in all but name.
    item_columns = [each for each, item in zip(item_columns, items, strict=True) if item.distractors]
    if not (items := [item for item in items if item.distractors]):
        raise InputError("The key has no item to score: it is empty, or every item is annulled.")

    exact_scores, by_name = {}, {entry.name: entry for entry in entries}
    for at, item in enumerate(items):
        if item.scored:
            items[at], item_columns[at], exact = read_scores(
                table, by_name[item.name], item, item_columns[at]
            )
            if exact is not None:
                exact_scores[at] = exact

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
        raise InputError(f"{table.source}: {pattern.question}")
    notes = (
        *table.notes,
        *key.notes,
        *scored_notes,
        *_left_out(table, key, items, roles),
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
    )
    for check in sheet.checks:
        check(table, fields)
    return fields


def _item_columns(table: Table, entries: Sequence[KeyEntry], roles: Roles, codes: Codes) -> list[ItemColumn]:
    if len(entries) > MAX_ITEMS:
        raise InputError(f"The test has {len(entries):,} items, and the limit is {MAX_ITEMS:,}.")
    owners, columns, declared = roles.owners, [], meanings(codes)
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
    return [
        ItemColumn(column, encoded, with_preset(declared, codes.preset, entry, encoded.texts))
        for entry, column, encoded in zip(entries, columns, in_parallel(table.encoded, columns), strict=True)
    ]


def _left_out(table: Table, key: Key, items: Sequence[Item], roles: Roles) -> list[str]:
    notes = []
    scored = {item.name for item in items}
    if annulled := [name for name in key.names if name not in scored]:
        notes.append(f"Annulled, and left out of scores: {', '.join(annulled)}.")
    known = {*roles.owners, *map(table.find, key.names)}
    ignored = [
        name or f"column {column + 1}"
        for column, name in enumerate(table.header)
        if column not in known and (name or (table.text(column) != "").any())
    ]
    if ignored:
        notes.append(f"{table.source}: ignored columns that the key does not name: {listed(ignored, 8)}.")
    return notes
