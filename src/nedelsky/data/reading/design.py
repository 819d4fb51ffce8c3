"""Which items each booklet holds, and in what order."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Ints
from nedelsky.data.administrations import Administration, members
from nedelsky.data.items import Cell, Item, Section
from nedelsky.data.reading.numbers import read_numbers
from nedelsky.data.reading.options import TableSource
from nedelsky.data.reading.sources import ItemFinder, filled_columns, read_table
from nedelsky.errors import InputError
from nedelsky.text import fold, listed

_COLUMNS = ("booklet", "block", "position", "item")


def read_design(
    source: TableSource, items: Sequence[Item], unscored: Collection[str] = ()
) -> tuple[Section, ...]:
    """The sections, in the order first named. The design may also name `unscored` items, which it loses."""
    table = read_table(source, "the design", _COLUMNS)
    text, finder = filled_columns(table, _COLUMNS, ("booklet", "item")), ItemFinder(table, items, unscored)
    numbered = table.find("position")
    positions = np.arange(len(table)) if numbered is None else read_numbers(table, numbered)

    sections: dict[tuple[str, str], dict[float, int]] = {}
    spellings: dict[str, str] = {}
    rows: dict[tuple[str, int], int] = {}
    for row, (booklet, name, position) in enumerate(
        zip(text["booklet"], text["item"], positions.tolist(), strict=True)
    ):
        if (item := finder.find(name, row)) is None:
            continue
        if (earlier := rows.setdefault((booklet, item), row)) != row:
            raise InputError(
                f"{table.place(row)}: booklet {booklet} already has item {name}, "
                f"on row {table.lines[earlier]}. Delete one of the two."
            )
        block = text["block"][row] if "block" in text else items[item].block
        section = sections.setdefault((booklet, spellings.setdefault(fold(block), block)), {})
        if (other := section.setdefault(position, item)) != item:
            raise InputError(
                f"{table.place(row, numbered)}: items {items[other].name} and {name} are both at "
                f"position {position:g} of one block of booklet {booklet}. Number them apart."
            )
    if not sections:
        raise InputError(
            f"{table.source} names no item of the key. Give it a row for each item of each booklet."
        )
    return tuple(
        Section(*names, tuple(by_position[at] for at in sorted(by_position)))
        for names, by_position in sections.items()
    )


def apply_design(
    cells: Ints,
    empty: Bools,
    persons: pl.DataFrame,
    design: Sequence[Section],
    place: Callable[[int, int | None], str],
) -> list[Administration]:
    """Make the cells outside each person's booklet not administered, and no longer `empty`.

    `place(person, item)` says where the user can find a cell, or a row.
    """
    if "booklet" not in persons.columns:
        raise InputError("A design needs each person's booklet. Name that column with `booklet`.")
    booklets = persons["booklet"]
    known = list(dict.fromkeys(section.booklet for section in design))
    given = cells != Cell.NOT_ADMINISTERED.value
    if len(strangers := (~booklets.is_in(known) & pl.Series(given.any(axis=1))).arg_true()):
        raise InputError(
            f"{place(strangers[0], None)}: booklet {booklets[strangers[0]]} is not in the design, which has "
            f"{listed(known, 8)}. Spell it the same way in both."
        )
    people = members(booklets)
    administrations = [
        Administration(section, people[section.booklet]) for section in design if section.booklet in people
    ]
    outside = np.ones(cells.shape, np.bool_)
    for administration in administrations:
        outside[administration.index] = False
    if (filled := outside & given & ~empty).any():
        person, item = divmod(int(filled.argmax()), cells.shape[1])
        content, fix = "a mark", "Correct the person's booklet or the design."
        if cells[person, item] in (Cell.OMITTED, Cell.NOT_REACHED):
            content, fix = (
                "the code for an unanswered item",
                "Empty the cell if they were not given it, or else correct the design.",
            )
        raise InputError(
            f"{place(person, item)}: this cell has {content}, but booklet {booklets[person]} does not have "
            f"the item (such cells in all: {filled.sum():,}). {fix}"
        )
    cells[outside] = Cell.NOT_ADMINISTERED
    empty[outside] = False
    return administrations
