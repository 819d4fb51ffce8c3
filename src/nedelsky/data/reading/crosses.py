"""The options that people crossed out, as a bit for each option."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from nedelsky.arrays import Bools, Ints
from nedelsky.data.items import MAX_OPTIONS, Cell, Item
from nedelsky.data.reading.codes import EMPTY_TEXTS
from nedelsky.data.reading.labels import KeyEntry, canonical, span
from nedelsky.data.reading.listing import labels_listed, options_listed
from nedelsky.data.reading.options import TableSource
from nedelsky.data.reading.sources import read_table
from nedelsky.errors import InputError
from nedelsky.readers import Table
from nedelsky.text import listed

N_BITS = np.array([bits.bit_count() for bits in range(2**MAX_OPTIONS)], np.int8)
"""The number of options in each set of them."""


@dataclass(frozen=True)
class Crosses:
    """A table laid out like the sheet.

    Attributes:
        rows: The table's row for each person.
        texts: For each item that has a column, the different texts in it that are not blanks or codes.
    """

    table: Table
    rows: Ints
    texts: dict[str, list[str]]

    @classmethod
    def read(
        cls,
        source: TableSource,
        sheet: Table,
        id_column: int | None,
        entries: Sequence[KeyEntry],
        codes: Collection[str],
    ) -> Crosses:
        table = read_table(source, "the crosses", [entry.name for entry in entries])
        columns = {entry.name: column for entry in entries if (column := table.find(entry.name)) is not None}
        if absent := [entry.name for entry in entries if entry.name not in columns and not entry.scored]:
            raise InputError(
                f"{table.source} has no column for item {listed(absent)}. Lay it out like {sheet.source}."
            )
        crosses_id = None if id_column is None else table.find(sheet.header[id_column])
        if id_column is None or crosses_id is None:
            rows = _in_order(table, sheet)
        else:
            table = table.without_empty_rows()
            rows = _by_id(table, table.text(crosses_id), sheet, sheet.text(id_column))
        found = (table.encoded(column).texts for column in columns.values())
        blanks = {*EMPTY_TEXTS, *codes}
        texts = ([text for text in column if canonical(text) not in blanks] for column in found)
        return cls(table, rows, dict(zip(columns, texts, strict=True)))

    def labels(self, name: str) -> set[str]:
        """The labels crossed out on an item. A sheet of crosses alone shows its options nowhere else."""
        return {label for text in self.texts.get(name, ()) for label in labels_listed(text)}

    def masks(self, items: Sequence[Item]) -> Ints:
        crossed = np.zeros((len(self.rows), len(items)), np.uint16)
        for number, item in enumerate(items):
            if (column := self.table.find(item.name)) is not None and (texts := self.texts[item.name]):
                bits = [self._bits(text, item, column) for text in texts]
                cells = self.table.raw(column).replace_strict(texts, bits, default=0)
                crossed[:, number] = cells.to_numpy()[self.rows]
        return crossed

    def _bits(self, text: str, item: Item, column: int) -> int:
        options = options_listed(item, text)
        if item.scored or options is None:
            place = self.table.place((self.table.raw(column) == text).arg_true()[0], column)
            if item.scored:
                raise InputError(f"{place}: a scored item has no options to cross out. Empty the column.")
            raise InputError(
                f"{place}: {text[:30]} is not a list of the options {span(item.options)}. "
                "Write those crossed out like AC or 1;3, or leave the cell empty."
            )
        return sum(1 << option for option in options)


def masks_of_array(crossed: ArrayLike, n_persons: int, items: Sequence[Item]) -> Ints:
    """Pack booleans, persons by items by options, into a bit for each option."""
    sizes = np.array([0 if item.scored else len(item.options) for item in items])
    shape = (n_persons, len(items), max(len(item.options) for item in items))
    try:
        is_crossed = np.asarray(crossed)
    except ValueError as error:
        raise InputError(f"crossed must have shape {shape}: pad shorter items with False.") from error
    if is_crossed.shape != shape or not (is_crossed.dtype.kind == "b" or np.isin(is_crossed, (0, 1)).all()):
        raise InputError(
            f"crossed must be True or False for each person, item and option, with shape {shape}, "
            f"not {is_crossed.dtype} of shape {is_crossed.shape}."
        )
    masks = np.zeros(shape[:2], np.uint16)
    for option in range(shape[2]):
        masks |= is_crossed[..., option].astype(np.uint16) << option
    if len(bad := np.argwhere(masks >= 1 << sizes)):
        raise InputError(
            f"crossed[{bad[0, 0]}, {bad[0, 1]}] crosses out an option that the item does not have, "
            "or the item is already scored. Make it False, or correct n_options."
        )
    return masks


def choose_survivors(cells: Ints, empty: Bools, marks: Ints, crossed: Ints, items: Sequence[Item]) -> Ints:
    """Read a cell with crosses and no choice as a mark of the options that are left.

    `cells` and `empty` change in place. The result is `marks`, with the multiple marks that this adds.
    """
    persons, columns = np.nonzero((crossed > 0) & ((cells == Cell.OMITTED) | (cells == Cell.NOT_REACHED)))
    left = np.array([2 ** len(item.options) - 1 for item in items])[columns] - crossed[persons, columns]
    # Below a lone bit there are as many bits as its option's number.
    cells[persons, columns] = np.where(N_BITS[left] == 1, N_BITS[left - 1], Cell.MULTIPLE)
    empty[persons, columns] = False
    marks = np.concatenate([marks, np.column_stack([persons, columns, left])[N_BITS[left] > 1]])
    return marks[np.argsort(marks[:, 0], kind="stable")]


def _in_order(table: Table, sheet: Table) -> Ints:
    if len(table) != len(sheet):
        raise InputError(
            f"{table.source} has {len(table):,} rows, but {sheet.source} has {len(sheet):,}. "
            "Give both a row for each person, and an id column."
        )
    return np.arange(len(sheet))


def _by_id(table: Table, crossed_ids: pl.Series, sheet: Table, ids: pl.Series) -> Ints:
    if crossed_ids.equals(ids):
        return np.arange(len(sheet))
    for here, names, there, others in ((table, crossed_ids, sheet, ids), (sheet, ids, table, crossed_ids)):
        if len(repeats := (~names.is_first_distinct()).arg_true()):
            raise InputError(
                f"{here.place(repeats[0])}: id {names[repeats[0]]} is repeated, so its crosses cannot be "
                "matched. Make the ids differ, or give both tables the same rows in the same order."
            )
        if len(strangers := (~names.is_in(others.implode())).arg_true()):
            raise InputError(
                f"{here.place(strangers[0])}: id {names[strangers[0]]} is not in {there.source}. "
                "Give each person a row in both, even if they crossed nothing out."
            )
    return ids.replace_strict(crossed_ids, np.arange(len(crossed_ids))).to_numpy()
