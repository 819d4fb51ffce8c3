"""From the text in a cell to an option or a `Cell`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Cells, Ints
from nedelsky.data.items import Cell, Codes, Item
from nedelsky.data.labels import canonical, span, split_marks
from nedelsky.data.options import Code, ReadingOptions
from nedelsky.errors import InputError
from nedelsky.readers import Table, listed

_FLAGS = {Cell.OMITTED: "--omitted", Cell.NOT_REACHED: "--not-reached", Cell.MULTIPLE: "--multiple"}
# How R, pandas, databases and Excel write an empty cell.
NOTHING = {"", "NA", "N/A", "#N/A", "<NA>", "NAN", "NULL"}
# Stand-ins, below every `Cell`, for cells that need a second look.
_EMPTY, _STRAY, _UNKNOWN = -5, -6, -7


class Marks(NamedTuple):
    """Persons by items. `empty` cells had no text; unless that is a declared code, they are `Cell.OMITTED`
    until they are classified. `recorded` is `Responses.marks`.
    """

    cells: Cells
    empty: Bools
    recorded: Ints
    notes: list[str]


class _Meaning(NamedTuple):
    """A cell and, if it is a multiple mark that names the item's options, a bit for each of them."""

    cell: int
    options: int = 0


def declare(options: ReadingOptions) -> Codes:
    def texts(code: Code) -> tuple[str, ...]:
        if isinstance(code, Iterable) and not isinstance(code, str):
            return tuple(str(one).strip() for one in code)
        return () if code is None else (str(code).strip(),)

    return Codes(
        texts(options.get("omitted")),
        texts(options.get("not_reached")),
        texts(options.get("multiple")),
        options.get("blank"),
    )


def meanings(codes: Codes) -> dict[str, Cell]:
    """The kind of cell that each canonical code stands for."""
    kinds: dict[str, Cell] = {}
    for kind, texts in zip(_FLAGS, (codes.omitted, codes.not_reached, codes.multiple), strict=True):
        for text in texts:
            if (other := kinds.setdefault(canonical(text), kind)) != kind:
                raise InputError(
                    f"The code {text} is given to both {_FLAGS[other]} and {_FLAGS[kind]}. Choose one."
                )
    return kinds


def distinct(table: Table, columns: Sequence[int]) -> list[list[str]]:
    """The different texts in each column. There are few, so Python can afford to look at each."""
    found = _frame(table, columns).select(pl.all().unique().drop_nulls().implode())
    return list(found.row(0))


def decode(
    table: Table,
    columns: Sequence[int],
    texts: Sequence[Sequence[str]],
    items: Sequence[Item],
    declared: Mapping[str, Cell],
) -> Marks:
    """Read each item's column, given the `distinct` texts in it."""
    anywhere = {canonical(option) for item in items if not item.scored for option in item.options}
    lookups, options_marked = [], []
    for item, found in zip(items, texts, strict=True):
        labels = [canonical(option) for option in item.options]
        if clash := next((label for label in labels if label in declared), None):
            raise InputError(
                f"{table.source}, column {item.name}: {_FLAGS[declared[clash]]} {clash} is also one of the "
                f"item's options, {span(item.options)}. Correct the code or the key's n_options."
            )
        strays = set() if item.scored else anywhere
        read = [_meaning(canonical(text), labels, declared, strays) for text in (*found, "")]
        lookups.append(np.array([meaning.cell for meaning in read], dtype=np.int8))
        options_marked.append(np.array([meaning.options for meaning in read]))

    indices = _frame(table, columns).select(
        pl.nth(item).cast(pl.Enum(found)).to_physical().cast(pl.UInt32).fill_null(len(found))
        for item, found in enumerate(texts)
    )
    by_item = np.stack(
        [lookup.take(index.to_numpy()) for lookup, index in zip(lookups, indices, strict=True)]
    )
    cells = np.ascontiguousarray(by_item.T)

    notes = []
    met = set(np.concatenate(lookups).tolist())
    if _UNKNOWN in met:
        row, item_number = _first(cells == _UNKNOWN)
        raise _undeclared(table, row, columns[item_number], items[item_number])
    if _STRAY in met:
        stray = cells == _STRAY
        row, item_number = _first(stray)
        names = [items[column].name for column in np.flatnonzero(stray.any(axis=0)).tolist()]
        notes.append(
            f"Marks for an option that the item does not have count as multiple marks: {stray.sum():,} in "
            f"{listed(names)}. The first is in {table.place(row, columns[item_number])}."
        )
        cells[stray] = Cell.MULTIPLE
    empty = cells == _EMPTY
    cells[empty] = declared.get("", Cell.OMITTED)
    return Marks(cells, empty, _recorded(indices, options_marked), notes)


def _recorded(indices: pl.DataFrame, options_marked: Sequence[Ints]) -> Ints:
    """`indices` says which of its item's texts each cell holds, and `options_marked` what each text marks."""
    found = [np.zeros((0, 3), int)]
    for item, (lookup, index) in enumerate(zip(options_marked, indices, strict=True)):
        if lookup.any():
            options = lookup.take(index.to_numpy())
            persons = np.flatnonzero(options)
            found.append(np.column_stack([persons, np.full(len(persons), item), options[persons]]))
    marks = np.concatenate(found)
    return marks[np.argsort(marks[:, 0], kind="stable")]


def _frame(table: Table, columns: Sequence[int]) -> pl.DataFrame:
    return pl.DataFrame({str(column): table.columns[column] for column in columns})


def _meaning(text: str, labels: Sequence[str], declared: Mapping[str, Cell], anywhere: set[str]) -> _Meaning:
    if text in labels:
        return _Meaning(labels.index(text))
    if text and text in declared:
        return _Meaning(declared[text])
    if text in NOTHING:
        return _Meaning(_EMPTY)
    if text in anywhere:
        return _Meaning(_STRAY)
    marks = [canonical(mark) for mark in split_marks(text)]
    # Digits that run together must rise, as a scanner writes them; 10 and 98 are more likely codes.
    if len(marks) == 1 and (text.isalpha() or list(text) == sorted(text)):
        marks = list(text)
    if not (1 < len(marks) == len(set(marks)) and anywhere.issuperset(marks)):
        return _Meaning(_UNKNOWN)
    are_options = set(marks) <= set(labels)
    return _Meaning(Cell.MULTIPLE, sum(1 << labels.index(mark) for mark in marks) if are_options else 0)


def _first(mask: Bools) -> tuple[int, int]:
    return divmod(int(mask.argmax()), int(mask.shape[1]))


def _undeclared(table: Table, row: int, column: int, item: Item) -> InputError:
    text = table.text(column)[row]
    shown = text if len(text) <= 30 else text[:30] + "..."
    code = canonical(shown) if canonical(shown).isdigit() else shown
    argument = code if code.isalnum() else repr(code)
    otherwise = (
        "A scored item can only be right or wrong."
        if item.scored
        else "If it is an option, give the key a column n_options or options."
    )
    return InputError(
        f"{table.place(row, column)}: {argument} is not one of the options {span(item.options)}. "
        f"If it is a code, declare it with --omitted {argument}, --not-reached {argument} or "
        f"--multiple {argument}. {otherwise}"
    )
