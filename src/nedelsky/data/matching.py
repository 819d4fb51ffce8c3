"""Puts sheets in the terms of another copy of the test, such as a fitted model's."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data.items import MAX_OPTIONS, Cell, Item, Section
from nedelsky.data.levels import are_levels, nearest_levels
from nedelsky.data.matrix import CellMatrix
from nedelsky.errors import InputError
from nedelsky.text import fold

_LACKING, _NO_OPTION = -1, MAX_OPTIONS


@dataclass(frozen=True, eq=False)
class Match:
    """Items are matched by name and options by label, never by position.

    Attributes:
        places: For each of the sheets' `items`, its position in `test`.
        options: Items by their options: the position among the options in `test`.
    """

    items: Sequence[Item]
    test: Sequence[Item]
    places: Ints
    options: Ints

    @classmethod
    def of(cls, items: Sequence[Item], test: Sequence[Item]) -> Match:
        column_of = {spell(item.name): column for spell in (fold, str) for column, item in enumerate(items)}
        places, options = np.full(len(items), _LACKING), np.full((len(items), MAX_OPTIONS), _LACKING)
        for place, item in enumerate(test):
            if (column := column_of.get(item.name, column_of.get(fold(item.name)))) is None:
                continue
            if places[column] != _LACKING:
                raise InputError(
                    f"The sheets have one column for the model's items "
                    f"{test[places[column]].name} and {item.name}."
                )
            places[column] = place
            if item.scored and items[column].scored:
                # `rescored` settles these by their values.
                options[column, : len(items[column].options)] = np.arange(len(items[column].options))
                continue
            labels = {spell(label): at for spell in (fold, str) for at, label in enumerate(item.options)}
            for option, label in enumerate(items[column].options):
                options[column, option] = labels.get(label, labels.get(fold(label), _LACKING))
        return cls(items, test, places, options)

    @cached_property
    def lacking(self) -> tuple[str, ...]:
        """The items of the test that the sheets do not have."""
        found = set(self.places.tolist())
        return tuple(item.name for place, item in enumerate(self.test) if place not in found)

    def matrix(self, matrix: CellMatrix) -> CellMatrix:
        kinds = np.tile(sorted(Cell), (len(self.items), 1))
        table = np.hstack([np.where(self.options == _LACKING, _NO_OPTION, self.options), kinds]).astype(
            np.int8
        )
        table[self.places == _LACKING] = Cell.NOT_ADMINISTERED
        answers = matrix.look_up(table)
        if len(strange := np.argwhere(answers == _NO_OPTION)):
            column = np.broadcast_to(matrix.items, answers.shape)[*strange[0]]
            label = self.items[column].options[matrix.answers[*strange[0]]]
            raise self._no_such_option(f"chose {label}", self.places[column])
        if matrix.shown is None:
            columns, kept = np.zeros(len(self.test), int), np.flatnonzero(self.places != _LACKING)
            columns[self.places[kept]] = kept
            cells = np.ascontiguousarray(answers[:, columns])
            cells[:, np.setdiff1d(np.arange(len(self.test)), self.places)] = Cell.NOT_ADMINISTERED
            return CellMatrix(cells, None)
        shown = self.places[matrix.shown]
        order = np.where(answers == Cell.NOT_ADMINISTERED.value, len(self.test), shown).argsort(axis=1)
        return CellMatrix(
            *(np.take_along_axis(each, order, 1) for each in (answers, shown.clip(0).astype(np.uint16)))
        )

    def rescored(
        self, matrix: CellMatrix, scores_on: Callable[[int], Floats], inexact: Collection[int]
    ) -> tuple[CellMatrix, dict[int, Floats]]:
        """Put the scored items of a matched `matrix`, in place, on the levels that they have in the test.

        Args:
            matrix: The result of `matrix`.
            scores_on, inexact: The sheets' `Responses.scores_on`, and the positions of their `exact_scores`.

        Returns:
            The matrix, and its exact scores.
        """
        exact_scores = {}
        for column in np.flatnonzero(self.places != _LACKING).tolist():
            place = int(self.places[column])
            old, new = self.items[column], self.test[place]
            if not (old.scored and new.scored) or (old.levels == new.levels and column not in inexact):
                continue
            scores = scores_on(column)
            if (highest := np.nanmax(scores, initial=0.0)) > new.max_score:
                raise InputError(
                    f"Someone scored {highest:g} on item {new.name}, "
                    f"but its maximum in the model is {new.max_score:g}."
                )
            matrix.set_column(
                place, np.where(np.isnan(scores), matrix.column(place), nearest_levels(new, scores))
            )
            if not are_levels(new, scores):
                exact_scores[place] = scores
        return matrix, exact_scores

    def crossed(self, crossed: Ints) -> Ints:
        result = np.zeros((len(crossed), len(self.test)), np.uint16)
        for column in np.flatnonzero(self.places != _LACKING).tolist():
            place, options = self.places[column], self.options[column].tolist()
            for option, label in enumerate(self.items[column].options):
                is_out = (crossed[:, column] >> option & 1).astype(np.uint16)
                if options[option] != _LACKING:
                    result[:, place] |= is_out << options[option]
                elif is_out.any():
                    raise self._no_such_option(f"crossed out {label}", place)
        return result

    def design(self, design: Sequence[Section]) -> tuple[Section, ...]:
        places = (self.places[list(section.items)] for section in design)
        kept = (tuple(each[each != _LACKING].tolist()) for each in places)
        return tuple(
            section._replace(items=items) for section, items in zip(design, kept, strict=True) if items
        )

    def marks(self, marks: Ints) -> Ints:
        """A mark on an option that the test lacks stays multiple, but is no longer recorded."""
        persons, columns, bits = marks.T
        is_marked, options = (bits[:, None] >> np.arange(MAX_OPTIONS)) % 2 == 1, self.options[columns]
        moved = np.column_stack([persons, self.places[columns], (is_marked << options.clip(0)).sum(axis=1)])
        kept: Ints = moved[~(is_marked & (options == _LACKING)).any(axis=1)]
        return kept

    def _no_such_option(self, act: str, place: int) -> InputError:
        item = self.test[place]
        return InputError(
            f"Someone {act} on item {item.name}, but the model's options are {', '.join(item.options)}."
        )
