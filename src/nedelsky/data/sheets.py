"""What answer sheets hold, at one byte a cell, and what follows from that."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data.administrations import Administration, find_administrations, marked
from nedelsky.data.items import Cell, Codes, Item, Section
from nedelsky.data.matrix import KINDS, CellMatrix, credit_table
from nedelsky.text import counted


@dataclass(frozen=True, eq=False, repr=False)
class Sheets:
    """The contents of `Responses`, which adds the ways to make them.

    Attributes:
        items: The scored items, in test order. Each has a key and at least one distractor.
        answers: The `cells`; or, with `shown`, only those of the items that each person was given.
        persons: One row a person, in input order: `id` and, where given, `group`, `booklet`, `cluster`,
            `room` and `weight`. A column `flags` has any doubts about a person's row, joined by `;`.
        codes: The codes that were declared when reading.
        notes: What was left out or repaired when reading.
        covariates: One row a person, if any were named: numbers as Float64, and anything else as text.
            A missing value is null.
        replicates: Persons by replicate weights, if any were named.
        design: Each booklet's blocks and order, where those are not the key's.
        marks: The multiple marks whose options are known, by person: (person, item, a bit for each option).
        crossed: Persons by items, if it was given: a bit for each option that was crossed out.
        shown: For sheets from a large bank, the item of each of the `answers`. See `CellMatrix`.
        exact_scores: By position, for each item with finer scores than levels: everyone's score, or NaN.
        credited: Persons by `codes.credited`: whether they were given the item. None if everyone was.
        unkeyed: The columns of the sheet that look like items, and that the key lacks.
        has_zones: Whether the `replicates` were built from jackknife zones, one for each.
        is_ordered: Whether the key stated each item's position.
        lacking: Under another copy of the test, its items for which the sheets have no column.
    """

    items: tuple[Item, ...]
    answers: Ints
    persons: pl.DataFrame
    codes: Codes = field(default_factory=Codes)
    notes: tuple[str, ...] = ()
    covariates: pl.DataFrame | None = None
    replicates: Floats | None = None
    design: tuple[Section, ...] = ()
    marks: Ints = field(default_factory=lambda: np.zeros((0, 3), int))
    crossed: Ints | None = None
    shown: Ints | None = None
    exact_scores: Mapping[int, Floats] = field(default_factory=dict)
    credited: Bools | None = None
    unkeyed: tuple[str, ...] = ()
    has_zones: bool = False
    is_ordered: bool = False
    lacking: tuple[str, ...] = ()

    @property
    def matrix(self) -> CellMatrix:
        return CellMatrix(self.answers, self.shown)

    @cached_property
    def cells(self) -> Ints:
        """Persons by items: a position in the item's options, or a `Cell`."""
        return self.matrix.to_dense(self.n_items)

    @property
    def n_persons(self) -> int:
        return len(self.answers)

    @property
    def n_items(self) -> int:
        return len(self.items)

    @property
    def correct(self) -> Bools:
        """Persons by items: whether the cell is a key."""
        return self.keyed(CellMatrix(self.cells, None))

    @cached_property
    def present(self) -> Bools:
        """Whether each person marked anything. The others were absent, however their blanks are written."""
        present = np.concatenate(list(self.matrix.each_chunk(lambda _, part: marked(part.answers).any(1))))
        return present if self.crossed is None else present | self.crossed.any(1)

    @cached_property
    def declared_absent(self) -> Bools:
        """Whether each person was given no item at all, as a file says of those whom it knows were absent."""
        return np.asarray((self.answers == Cell.NOT_ADMINISTERED.value).all(1))

    @property
    def is_from_bank(self) -> bool:
        """Whether people were each given their own few items of a large bank, and so no common booklets."""
        return self.shown is not None

    @cached_property
    def credit(self) -> Floats:
        """Items by kinds of cell, as in `counts`: the share of the item's points that the cell earns."""
        return credit_table(self.items)

    def keyed(self, matrix: CellMatrix) -> Bools:
        """Mark cells right or wrong.

        Args:
            matrix: Some people's part of `matrix`.

        Returns:
            Whether each cell earns full credit.
        """
        # One comparison for each key is several times as quick as looking every cell up in `credit`.
        keyed, is_key = np.zeros(matrix.answers.shape, dtype=np.bool_), self.credit == 1
        counts = is_key.cumsum(1)
        for rank in range(counts.max()):
            keys = (counts > rank % counts[:, -1:]).argmax(1).astype(np.int8)
            keyed |= matrix.answers == keys[matrix.items]
        return keyed

    @property
    def n_correct(self) -> Ints:
        """How many items each person has full credit for. Credited items count, and pretest items do not."""
        return self.count_correct(self.present)

    def count_correct(self, present: Bools) -> Ints:
        """Count the items on which each person has full credit.

        Args:
            present: Who sat the exam, and so earns the items that are credited to everyone.

        Returns:
            What `n_correct` would then be.
        """
        is_counted = np.array([item.status != "pretest" for item in self.items], float)
        counts = self.matrix.each_chunk(lambda _, part: part.sum_by_person(self.keyed(part), is_counted))
        return np.asarray(np.concatenate(list(counts)).astype(int) + self.given_credited.sum(1) * present)

    @property
    def given_credited(self) -> Bools:
        """Persons by `codes.credited`: whether they were given the item."""
        if self.credited is not None:
            return self.credited
        given = np.ones((self.n_persons, len(self.codes.credited)), np.bool_)
        return given & ~self.declared_absent[:, None] if given.size else given

    def without_pretest(self) -> Self:
        """Set the pretest items aside.

        Returns:
            The same sheets, as if those items had not been given.
        """
        if not (is_pretest := np.array([item.status == "pretest" for item in self.items])).any():
            return self
        answers = np.where(is_pretest[self.matrix.items], np.int8(Cell.NOT_ADMINISTERED), self.answers)
        return replace(self, answers=answers, marks=self.marks[~is_pretest[self.marks[:, 1]]])

    def scores_on(self, position: int) -> Floats:
        """Look up a marker's scores.

        Args:
            position: A scored item's place in `items`.

        Returns:
            Everyone's exact score, or NaN where the cell holds none.
        """
        cells = self.matrix.column(position)
        exact = self.exact_scores.get(position)
        scores = np.take(self.items[position].levels, cells, mode="clip") if exact is None else exact
        return np.where(cells >= 0, scores, np.nan)

    def credit_corrections(self) -> dict[int, Floats]:
        """Find how far the levels are from the `exact_scores`.

        Returns:
            By each such item's position, what to add to each person's `credit` to make it exact.
        """
        return {
            at: np.nan_to_num(
                self.scores_on(at) / self.items[at].max_score - self.credit[at, self.matrix.column(at)]
            )
            for at in self.exact_scores
        }

    def with_answers(self, answers: Ints) -> Self:
        """Replace the cells.

        Args:
            answers: The new ones, in the shape of `matrix.answers`.

        Returns:
            The same people and items, with those cells.
        """
        return replace(self, answers=answers)

    @cached_property
    def administrations(self) -> tuple[Administration, ...]:
        """Who was given which items, block by block and in what order."""
        booklets = self.persons.get_column("booklet", default=None)
        return tuple(find_administrations(self.matrix, self.items, booklets, self.design))

    @cached_property
    def blocks(self) -> list[str]:
        return list(dict.fromkeys(administration.section.block for administration in self.administrations))

    def counts(self) -> Ints:
        """Count the cells, without weights.

        Returns:
            Items by kinds of cell, to be read as `counts()[item, option]` or `counts()[item, Cell.OMITTED]`.
        """
        size = self.n_items * KINDS
        parts = self.matrix.each_chunk(
            lambda _, part: np.bincount(part.places().ravel(), minlength=size), 4 * size
        )
        counts = sum(parts, np.zeros(size, int)).reshape(self.n_items, KINDS)
        counts[:, Cell.NOT_ADMINISTERED] += self.n_persons - counts.sum(1)
        return counts

    def describe(self, counts: Ints | None = None) -> str:
        """Say what was read.

        Args:
            counts: The `counts` of more people in the same groups, to describe in place of these people's.

        Returns:
            A line each on the people, the items and the blanks.
        """
        totals = (self.counts() if counts is None else counts).sum(axis=0)
        sizes = sorted({len(item.options) for item in self.items if not item.scores})
        people = "1 person" if totals.sum() == self.n_items else f"{totals.sum() // self.n_items:,} people"
        if "group" in self.persons.columns:
            people += f" in {counted(self.persons['group'].n_unique(), 'group')}"
        n_marked = sum(bool(item.scores) for item in self.items)
        kinds = [f"{counted(n_marked, 'item')} with several marks"] * bool(n_marked)
        if sizes:
            options = str(sizes[0]) if len(sizes) == 1 else f"{sizes[0]} to {sizes[-1]}"
            kinds.insert(0, f"{counted(self.n_items - n_marked, 'item')} with {options} options")
        items = " and ".join(kinds)
        if (n_blocks := len({part.block for part in self.design or self.items})) > 1:
            items += f", in {n_blocks} blocks"
        blanks = [
            f"{totals[kind]:,} {kind.name.lower().replace('_', ' ')} ({totals[kind] / totals.sum():.2%})"
            for kind in Cell
            if totals[kind]
        ]
        return "\n".join([people, items, ", ".join(blanks) or "no blanks"])
