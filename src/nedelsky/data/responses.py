"""Answer sheets, at one byte a cell."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data.administrations import Administration, find_administrations, marked
from nedelsky.data.items import Cell, Codes, Item, Section
from nedelsky.data.matching import Match
from nedelsky.data.matrix import KINDS, CellMatrix, credit_table
from nedelsky.data.reading.key_forms import KeySource, read_key
from nedelsky.data.reading.matrix import interpret_matrix
from nedelsky.data.reading.options import MissingCodes, ReadingOptions, TableSource
from nedelsky.data.reading.sheet import interpret
from nedelsky.forks import fork_safe
from nedelsky.readers import read_frame
from nedelsky.text import counted


@dataclass(frozen=True, eq=False, repr=False)
class Responses:
    """Who chose what.

    Attributes:
        items: The scored items, in test order. Each has a key and at least one distractor.
        answers: The `cells`; or, with `shown`, only those of the items that each person was given.
        persons: One row a person, in input order: `id` and, where given, `group`, `booklet`, `cluster` and
            `weight`. A column `flags` has any doubts about a person's row, joined by `;`.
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

    @classmethod
    @fork_safe
    def from_frame(
        cls, frame: Any, key: KeySource | None = None, **options: Unpack[ReadingOptions]
    ) -> "Responses":
        """Read answer sheets from a table in memory.

        Args:
            frame: A pandas, Polars or Arrow frame, with a row for each person.
            key: As for `nedelsky.read`.
            **options: As for `nedelsky.read`.

        Returns:
            The sheets.
        """
        return cls(*interpret(read_frame(frame, "the frame"), read_key(key), options))._compacted()

    @classmethod
    @fork_safe
    def from_array(
        cls,
        choices: ArrayLike,
        key: Iterable[Any] | None = None,
        n_options: ArrayLike | None = None,
        *,
        group: ArrayLike | None = None,
        weight: ArrayLike | None = None,
        booklet: ArrayLike | None = None,
        cluster: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        covariates: Any = None,
        missing_codes: MissingCodes = None,
        replicates: ArrayLike | None = None,
        design: TableSource | None = None,
        elements: TableSource | None = None,
        crossed: ArrayLike | None = None,
        blank: str | None = None,
    ) -> "Responses":
        """Take answers that are already numbered from 0.

        Args:
            choices: Persons by items: an option from 0, or -1 or NaN for a blank.
            key: For each item its right option, a list of them, or "scored". None means all are scored.
            n_options: One number for all items, or one an item. The default is 4. A scored item has the
                number that its question offered, or None; beside raw items, one number is theirs alone.
            group, weight, booklet, cluster, ids: One value a person.
            covariates: A frame, or a mapping from each name to one value a person.
            missing_codes: As for `read`.
            replicates: Persons by replicate weights.
            design, elements: As for `read`. The items are i1, i2 and so on, padded with zeros to one width.
            crossed: Persons by items by options: whether the option was crossed out.
            blank: "unanswered" or "not-administered". Left out, blanks are unanswered, and those in a
                booklet pattern get a note.

        Returns:
            The sheets.
        """
        about = {"id": ids, "group": group, "booklet": booklet, "cluster": cluster, "weight": weight}
        return cls(
            *interpret_matrix(
                choices,
                key,
                n_options,
                blank,
                about,
                covariates,
                missing_codes,
                replicates,
                design,
                elements,
                crossed,
            )
        )._compacted()

    def _compacted(self) -> "Responses":
        """The same sheets, held at the size of what was administered if they come from a large bank."""
        if self.design or self.crossed is not None or self.shown is not None:
            return self
        answers, shown = CellMatrix.of_cells(self.cells)
        return replace(self, answers=answers, shown=shown)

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
        """Whether each of these cells earns full credit."""
        # One comparison for each key is several times as quick as looking every cell up in `credit`.
        keyed, is_key = np.zeros(matrix.answers.shape, dtype=np.bool_), self.credit == 1
        counts = is_key.cumsum(1)
        for rank in range(counts.max()):
            keys = (counts > rank % counts[:, -1:]).argmax(1).astype(np.int8)
            keyed |= matrix.answers == keys[matrix.items]
        return keyed

    @property
    def n_correct(self) -> Ints:
        """How many items each person has full credit for. Pretest items are not counted."""
        sheets = self.without_pretest()
        return np.asarray(sheets.keyed(sheets.matrix).sum(1))

    def without_pretest(self) -> "Responses":
        """The same sheets, as if the pretest items had not been given."""
        if not (is_pretest := np.array([item.status == "pretest" for item in self.items])).any():
            return self
        answers = np.where(is_pretest[self.matrix.items], np.int8(Cell.NOT_ADMINISTERED), self.answers)
        return replace(self, answers=answers, marks=self.marks[~is_pretest[self.marks[:, 1]]])

    def scores_on(self, position: int) -> Floats:
        """Everyone's exact score on the scored item at this position, or NaN where the cell holds none."""
        cells = self.matrix.column(position)
        exact = self.exact_scores.get(position)
        scores = np.take(self.items[position].levels, cells, mode="clip") if exact is None else exact
        return np.where(cells >= 0, scores, np.nan)

    def credit_corrections(self) -> dict[int, Floats]:
        """By position, for items with `exact_scores`: what to add to each person's `credit` to be exact."""
        return {
            at: np.nan_to_num(
                self.scores_on(at) / self.items[at].max_score - self.credit[at, self.matrix.column(at)]
            )
            for at in self.exact_scores
        }

    def with_answers(self, answers: Ints) -> "Responses":
        """The same people and items, with other cells in the shape of `matrix.answers`."""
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

    def take(self, rows: ArrayLike) -> "Responses":
        """Pick some of the people.

        Args:
            rows: Their indices, in the order wanted, or a mask.

        Returns:
            Their sheets, with everything else that is known of them.
        """
        chosen = np.asarray(rows)
        indices = np.arange(self.n_persons)[chosen if chosen.size else []].reshape(-1)
        return replace(
            self,
            **self.matrix.take(indices)._asdict(),
            persons=self.persons[indices],
            covariates=None if self.covariates is None else self.covariates[indices],
            replicates=None if self.replicates is None else self.replicates[indices],
            crossed=None if self.crossed is None else self.crossed[indices],
            marks=_marks_of(self.marks, indices),
            exact_scores={at: scores[indices] for at, scores in self.exact_scores.items()},
        )

    @classmethod
    def joined(cls, parts: Sequence["Responses"]) -> "Responses":
        """The people of all the parts, which have the same items and no crosses, covariates or replicates."""
        firsts = np.cumsum([0, *(part.n_persons for part in parts)])
        return replace(
            parts[0],
            answers=np.vstack([part.cells for part in parts]),
            shown=None,
            exact_scores={
                at: np.concatenate([part.scores_on(at) for part in parts])
                for at in {at for part in parts for at in part.exact_scores}
            },
            persons=pl.concat(part.persons for part in parts),
            marks=np.vstack(
                [part.marks + np.array([first, 0, 0]) for part, first in zip(parts, firsts, strict=False)]
            ),
        )

    def as_test(self, test: tuple[Item, ...]) -> "Responses":
        """The same sheets under another copy of the test: its items, order, options and keys."""
        if test == self.items:
            return self
        match = Match.of(self.items, test)
        matrix, exact_scores = match.rescored(match.matrix(self.matrix), self.scores_on, self.exact_scores)
        return replace(
            self,
            items=test,
            **matrix._asdict(),
            exact_scores=exact_scores,
            design=match.design(self.design),
            marks=match.marks(self.marks),
            crossed=None if self.crossed is None else match.crossed(self.crossed),
        )

    def describe(self, counts: Ints | None = None) -> str:
        """Say what was read.

        Args:
            counts: The `counts` of more people in the same groups, to describe in place of these people's.

        Returns:
            A line each on the people, the items and the blanks.
        """
        totals = (self.counts() if counts is None else counts).sum(axis=0)
        sizes = sorted({len(item.options) for item in self.items})
        options = str(sizes[0]) if len(sizes) == 1 else f"{sizes[0]} to {sizes[-1]}"
        people = "1 person" if totals.sum() == self.n_items else f"{totals.sum() // self.n_items:,} people"
        if "group" in self.persons.columns:
            people += f" in {counted(self.persons['group'].n_unique(), 'group')}"
        items = f"{counted(self.n_items, 'item')} with {options} options"
        if (n_blocks := len({part.block for part in self.design or self.items})) > 1:
            items += f", in {n_blocks} blocks"
        blanks = [
            f"{totals[kind]:,} {kind.name.lower().replace('_', ' ')} ({totals[kind] / totals.sum():.2%})"
            for kind in Cell
            if totals[kind]
        ]
        return "\n".join([people, items, ", ".join(blanks) or "no blanks"])

    def __repr__(self) -> str:
        return f"Responses(n_persons={self.n_persons}, n_items={self.n_items})"


def _marks_of(marks: Ints, persons: Ints) -> Ints:
    """The marks of these people, who may repeat, numbered by their place among them."""
    first, last = np.searchsorted(marks[:, 0], [persons, persons + 1])
    owners = np.repeat(np.arange(len(persons)), last - first)
    rank = np.arange(len(owners)) - np.searchsorted(owners, owners)
    return np.column_stack([owners, marks[first[owners] + rank, 1:]])
