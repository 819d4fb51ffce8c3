"""The cells of answer sheets, stored densely or, for a large bank, only as far as they were administered.

Nothing outside `data` needs to know which.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

from nedelsky.arrays import Bools, Floats, Ints, distinct_rows
from nedelsky.data.items import MAX_OPTIONS, Cell, Item
from nedelsky.threads import in_parallel, runs

KINDS = MAX_OPTIONS + len(Cell)
"""The columns of `Responses.counts`."""

# Sheets are stored sparsely if nobody was given more than this share of the items,
SPARSE = 1 / 8
# and the items were selected in more ways than this. With fewer, the selections are booklets.
MANY_SELECTIONS = 200
_CHUNK = 2**22
_NOT_GIVEN = Cell.NOT_ADMINISTERED.value


def credit_table(items: Sequence[Item]) -> Floats:
    """Items by kinds of cell: the `Item.credit` of each option, and 0 for a blank."""
    table = np.zeros((len(items), KINDS))
    for row, item in zip(table, items, strict=True):
        row[: len(item.options)] = item.credit
    return table


class CellMatrix(NamedTuple):
    """Persons by columns: the cells, and the item that each is of.

    Stored densely, column i is item i and `shown` is None. Stored sparsely (the ELLPACK format), a person's
    items ascend along their row, and their spare columns are not administered and may name any item.
    """

    answers: Ints
    shown: Ints | None

    @classmethod
    def of_cells(cls, cells: Ints) -> CellMatrix:
        """From persons by items, in whichever form suits them."""
        most = SPARSE * cells.shape[1]
        if len(cells) <= MANY_SELECTIONS or np.count_nonzero(cells[0] != _NOT_GIVEN) > most:
            return cls(cells, None)
        flat = cells.ravel()
        starts = range(0, len(flat), _CHUNK)
        places = np.concatenate([at + np.flatnonzero(flat[at : at + _CHUNK] != _NOT_GIVEN) for at in starts])
        return cls.of_list(*np.divmod(places, cells.shape[1]), flat[places], *cells.shape)

    @classmethod
    def of_list(cls, persons: Ints, items: Ints, cells: Ints, n_persons: int, n_items: int) -> CellMatrix:
        """From the administered cells, sorted by person and item, in whichever form suits them."""
        lengths = np.bincount(persons, minlength=n_persons)
        is_used = np.arange(lengths.max(initial=1)) < lengths[:, None]
        answers, shown = np.full(is_used.shape, _NOT_GIVEN, np.int8), np.zeros(is_used.shape, np.uint16)
        answers[is_used], shown[is_used] = cells, items
        matrix = cls(answers, shown)
        if lengths.max() <= SPARSE * n_items and len(distinct_rows(shown)[0]) > MANY_SELECTIONS:
            return matrix
        return cls(matrix.to_dense(n_items), None)

    @property
    def items(self) -> Ints:
        """The item of each cell, in a shape that broadcasts against `answers`."""
        return np.arange(self.answers.shape[1])[None] if self.shown is None else self.shown

    @property
    def administered(self) -> Bools:
        """Whether each cell is of an item that the person was given."""
        return np.asarray(self.answers != _NOT_GIVEN)

    @property
    def is_complete(self) -> bool:
        """Whether everyone was given every item."""
        return self.shown is None and bool(self.administered.all())

    def column(self, item: int) -> Ints:
        """Everyone's cell for one item."""
        if self.shown is None:
            return self.answers[:, item]
        return np.asarray(np.where(self.shown == item, self.answers, _NOT_GIVEN).max(1))

    def set_column(self, item: int, cells: Ints) -> None:
        """Overwrite one item's cells, for the people who were given it, from everyone's `cells`."""
        if self.shown is None:
            self.answers[:, item] = cells
        else:
            np.copyto(self.answers, cells[:, None], where=(self.shown == item) & self.administered)

    def item_at(self, persons: Ints, columns: Ints) -> Ints:
        """The item of each of these cells."""
        return columns if self.shown is None else self.shown[persons, columns]

    def sum_by_person(self, mask: Bools, of_items: Floats) -> Floats:
        """For each person, add up `of_items` over their cells that are in the `mask`."""
        if self.shown is None:
            return np.asarray(np.einsum("ni,i->n", mask, of_items))
        return np.asarray(np.einsum("ni,ni->n", mask, of_items[self.shown]))

    def sum_by_item(self, values: Floats | Bools, n_items: int) -> Floats:
        """Add up `values`, which has one for each cell, over the people who were given each item."""
        given = np.where(self.administered, values, 0.0)
        if self.shown is None:
            return np.asarray(given.sum(0))
        return np.asarray(np.bincount(self.shown.ravel(), given.ravel(), n_items))

    def sum_by_class_and_item(self, values: Floats, classes: Ints, shape: tuple[int, int]) -> Floats:
        """`sum_by_item` within each class of people. `shape` is the result's: classes by items."""
        given = values * self.administered
        if self.shown is None:
            return np.asarray((classes == np.arange(shape[0])[:, None]) @ given)
        places = classes[:, None] * shape[1] + self.shown
        return np.asarray(np.bincount(places.ravel(), given.ravel(), shape[0] * shape[1]), float).reshape(
            shape
        )

    def split_by_item(self, values: Ints, n_items: int) -> list[tuple[Ints, Ints]]:
        """For each item, the people who were given it and their `values`, which has one for each cell."""
        given = self.administered
        if self.shown is None:
            everyone = np.arange(len(given), dtype=np.uint32)
            return [
                (everyone, column) if takers.all() else (everyone[takers], column[takers])
                for column, takers in zip(values.T, np.ascontiguousarray(given.T), strict=True)
            ]
        items = self.shown[given]
        order, ends = np.argsort(items, kind="stable"), np.bincount(items, minlength=n_items).cumsum()[:-1]
        persons, cells = (np.split(each[order], ends) for each in (np.nonzero(given)[0], values[given]))
        return list(zip(persons, cells, strict=True))

    def items_given(self, n_items: int) -> Bools:
        """Whether each item was administered to anyone."""
        if self.shown is None:
            return np.asarray(self.administered.any(0))
        return np.bincount(self.shown[self.administered], minlength=n_items) > 0

    def item_sets(self, mask: Bools, n_items: int) -> tuple[Any, Ints]:
        """The sets of items that `mask` picks among people's cells.

        Returns:
            A dense or sparse matrix of sets by items, and each person's row of it.
        """
        if self.shown is None:
            firsts, rows = distinct_rows(mask)
            return mask[firsts], rows
        places = np.nonzero(mask)[0], self.shown[mask]
        return csr_array((np.ones(mask.sum()), places), (len(mask), n_items)), np.arange(len(mask))

    def products(self, of_persons: Floats, of_items: Floats) -> Floats:
        """For each cell, its item's matrix times its person's vector: persons by columns by matrix rows."""
        if self.shown is None:
            flat = of_persons @ of_items.reshape(-1, of_items.shape[2]).T
        else:
            flat = (
                of_items[self.shown].reshape(len(of_persons), -1, of_items.shape[2]) @ of_persons[..., None]
            )
        return flat.reshape(*self.answers.shape, -1)

    def take(self, persons: slice | Ints) -> CellMatrix:
        return CellMatrix(self.answers[persons], None if self.shown is None else self.shown[persons])

    def each_chunk[Result](
        self, use: Callable[[slice, CellMatrix], Result], least: int = 0
    ) -> Iterator[Result]:
        """`use(persons, their cells)` for runs of people, in order, each with at least `least` cells."""
        n_persons, width = self.answers.shape
        return in_parallel(lambda persons: use(persons, self.take(persons)), runs(n_persons, width, least))

    def places(self, classes: Ints | int = 0, n_classes: int = 1) -> Ints:
        """Each cell's place in a flat array of items by classes by kinds."""
        kinds = self.answers + np.int8(KINDS) * (self.answers < 0)
        return np.asarray((self.items.astype(np.intp) * n_classes + classes) * KINDS + kinds)

    def column_of(self, persons: Ints, items: Ints) -> Ints:
        return items if self.shown is None else (self.shown[persons] == items[:, None]).argmax(1)

    def look_up(self, table: Ints) -> Ints:
        """`table[item, cell]` for every cell. A `Cell` is negative, so its columns are the last."""
        if self.shown is not None:
            return table[self.shown, self.answers]
        # An item at a time, so that no index is wider than the cells.
        found = np.empty(self.answers.shape[::-1], table.dtype)
        for row, column, out in zip(table, np.ascontiguousarray(self.answers.T), found, strict=True):
            row.take(column, out=out, mode="wrap")
        return found.T

    def to_dense(self, n_items: int) -> Ints:
        """Persons by items."""
        if self.shown is None:
            return self.answers
        cells = np.full((len(self.answers), n_items), _NOT_GIVEN, np.int8)
        persons, columns = np.nonzero(self.answers != _NOT_GIVEN)
        cells[persons, self.shown[persons, columns]] = self.answers[persons, columns]
        return cells
