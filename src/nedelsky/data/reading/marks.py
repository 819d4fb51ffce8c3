"""From the text in a cell to an option or a `Cell`."""

from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Bools, Ints
from nedelsky.data.items import Cell, Item
from nedelsky.data.matrix import SPARSE, CellMatrix
from nedelsky.data.reading.codes import EMPTY_TEXTS, declaration
from nedelsky.data.reading.labels import canonical, marks_in, position, span
from nedelsky.errors import InputError
from nedelsky.readers import EncodedColumn, Table
from nedelsky.text import listed, shortened
from nedelsky.threads import in_parallel, runs

# Stand-ins, below every `Cell`, for cells that need a second look.
_EMPTY, _STRAY, _UNKNOWN = -5, -6, -7


class ItemColumn(NamedTuple):
    """One item's column.

    Attributes:
        column: Its number in the table.
        encoded: Its cells.
        codes: The codes that hold for it.
        levels: For a scored item, the level of each of the `answers`.
    """

    column: int
    encoded: EncodedColumn
    codes: Mapping[str, Cell]
    levels: Mapping[str, int] | None = None

    @property
    def answers(self) -> list[str]:
        """The texts that are neither codes nor blanks."""
        return [text for text in self.encoded.texts if _blank(text, self.codes) is None]

    def first_of(self, texts: Set[str]) -> tuple[int, str]:
        """The first row that holds one of these texts, and its text."""
        every, codes, rows = self.encoded
        cells = np.flatnonzero(np.array([text in texts for text in every]).take(codes))
        cell = cells[0 if rows is None else rows[cells].argmin()]
        return int(cell if rows is None else rows[cell]), every[codes[cell]]

    @property
    def texts(self) -> dict[str, str]:
        """What people wrote, apart from codes and blanks, by its canonical form."""
        return {canonical(text): text.strip() for text in sorted(self.answers)}

    @property
    def used(self) -> set[str]:
        return set(self.texts)


class DecodedCells(NamedTuple):
    """The items' columns, as numbers.

    Attributes:
        matrix: Each cell's option or `Cell`.
        empty: Which cells had no text. They are `Cell.OMITTED` until they are classified.
        recorded: The multiple marks, as in `Responses.marks`.
        notes: On marks for options that the item does not have.
    """

    matrix: CellMatrix
    empty: Bools
    recorded: Ints
    notes: list[str]


def decode(
    table: Table, columns: Sequence[ItemColumn], items: Sequence[Item], *, compact: bool
) -> DecodedCells:
    """Turn the items' text into cells. With `compact`, a large bank is never laid out in full."""
    anywhere = {canonical(option) for item in items if not item.scored for option in item.options}
    lookups, recorded = [], [np.zeros((0, 3), int)]
    for number, (item, (_, encoded, codes, levels)) in enumerate(zip(items, columns, strict=True)):
        if levels is not None:
            lookups.append(
                np.array([levels.get(text, _blank(text, codes)) for text in encoded.texts], np.int8)
            )
            continue
        if clash := next((label for label in map(canonical, item.options) if label in codes), None):
            raise InputError(
                f"{table.source}, column {item.name}: {declaration(codes[clash], clash)} is also one of "
                f"the item's options, {span(item.options)}. Correct the code or the key's n_options."
            )
        read = [_meaning(text, item, codes, anywhere) for text in encoded.texts]
        cells, bits = np.array(read, int).reshape(-1, 2).T
        lookups.append(cells.astype(np.int8))
        if bits.any():
            persons, options = encoded.where(bits), bits.take(encoded.codes)
            recorded.append(np.column_stack([persons, np.full(len(persons), number), options[options > 0]]))

    def holding(kind: int) -> dict[int, Ints]:
        """The rows that have this stand-in, for each item that has any. The earliest comes first."""
        rows = {
            n: columns[n].encoded.where(lookup == kind) for n, lookup in enumerate(lookups) if kind in lookup
        }
        return dict(sorted(rows.items(), key=lambda each: int(each[1].min())))

    for number, rows in holding(_UNKNOWN).items():
        raise _undeclared(table, int(rows.min()), columns[number].column, items[number])
    notes = []
    if strays := holding(_STRAY):
        number, rows = next(iter(strays.items()))
        notes.append(
            "Marks for an option that the item does not have count as multiple marks: "
            f"{sum(map(len, strays.values())):,} in {listed([items[n].name for n in sorted(strays)])}. "
            f"The first is in {table.place(rows.min(), columns[number].column)}."
        )
    lookups = [np.where(lookup == _STRAY, np.int8(Cell.MULTIPLE), lookup) for lookup in lookups]
    matrix = _assembled([each.encoded for each in columns], lookups, len(table), compact)
    empty = matrix.answers == _EMPTY
    np.copyto(matrix.answers, Cell.OMITTED.value, where=empty)
    marks = np.concatenate(recorded)
    return DecodedCells(matrix, empty, marks[np.argsort(marks[:, 0], kind="stable")], notes)


def _assembled(
    columns: Sequence[EncodedColumn], lookups: Sequence[Ints], n_persons: int, compact: bool
) -> CellMatrix:
    sizes = [len(column.codes) for column in columns]
    if compact and sum(sizes) <= SPARSE * n_persons * len(columns):
        persons = np.concatenate(
            [np.arange(n_persons) if each.rows is None else each.rows for each in columns]
        )
        cells = np.concatenate(
            [lookup.take(each.codes) for lookup, each in zip(lookups, columns, strict=True)]
        )
        order, items = (
            np.argsort(persons, kind="stable"),
            np.arange(len(columns), dtype=np.uint16).repeat(sizes),
        )
        return CellMatrix.of_list(persons[order], items[order], cells[order], n_persons, len(columns))
    by_item, cells = (
        np.empty((len(columns), n_persons), np.int8),
        np.empty((n_persons, len(columns)), np.int8),
    )

    def look_up(item: int) -> None:
        _, codes, rows = columns[item]
        if rows is not None:
            by_item[item] = Cell.NOT_ADMINISTERED
        by_item[item, slice(None) if rows is None else rows] = lookups[item].take(codes)

    list(in_parallel(look_up, range(len(columns))))
    list(in_parallel(lambda persons: np.copyto(cells[persons], by_item[:, persons].T), runs(*cells.shape)))
    return CellMatrix(cells, None)


def _blank(text: str, codes: Mapping[str, Cell]) -> int | None:
    """The cell that a code or an empty text stands for."""
    if (text := canonical(text)) and text in codes:
        return codes[text]
    return _EMPTY if text in EMPTY_TEXTS else None


def _meaning(text: str, item: Item, codes: Mapping[str, Cell], anywhere: Set[str]) -> tuple[int, int]:
    """The cell and, if it is a multiple mark that names the item's options, a bit for each of them."""
    if (option := position(text, item.options)) is not None:
        return option, 0
    if (blank := _blank(text, codes)) is not None:
        return blank, 0
    text = canonical(text)
    if text in anywhere:
        return _STRAY, 0
    marks = marks_in(text)
    if not (1 < len(marks) == len(set(marks)) and anywhere >= set(marks)):
        return _UNKNOWN, 0
    options = [option for mark in marks if (option := position(mark, item.options)) is not None]
    return Cell.MULTIPLE, sum(1 << option for option in options) if len(options) == len(marks) else 0


def ways_to_declare(text: str) -> str:
    """Advice on a cell that may hold a code."""
    *others, last = (declaration(kind, _as_code(text)) for kind in Cell)
    return f"If it is a code, declare it with {', '.join(others)} or {last}."


def _as_code(text: str) -> str:
    shown = shortened(text, 30)
    return canonical(shown) if canonical(shown).isdigit() else shown


def _undeclared(table: Table, row: int, column: int, item: Item) -> InputError:
    code = _as_code(text := table.text(column)[row])
    return InputError(
        f"{table.place(row, column)}: {code if code.isalnum() else repr(code)} is not one of the options "
        f"{span(item.options)}. {ways_to_declare(text)} If it is an option, give the key a column n_options "
        "or options."
    )
