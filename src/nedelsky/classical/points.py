"""Points, and who passes."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Floats
from nedelsky.data import Cell, Item, Responses
from nedelsky.data.matrix import KINDS, CellMatrix
from nedelsky.errors import InputError

GUESSING = "guessing"
# Thirds of a point do not add up exactly, and rounding must not fail anyone.
DECIMALS = 9


@dataclass(frozen=True)
class MarkScheme:
    """A key earns its item's points. A blank or a multiple mark neither earns nor loses any.

    Attributes:
        negative_marking: The share of an item's points that a wrong option loses; or "guessing", for the
            share at which a blind guess gains nothing.
        pass_mark: The fewest points that pass; or a percentage, such as "60%", of those that the person
            could have earned.
    """

    negative_marking: float | str = 0.0
    pass_mark: float | str | None = None

    def __post_init__(self) -> None:
        if not self._is_guessing and not 0 <= _number(self.negative_marking) <= 1:
            raise InputError(
                f"`negative_marking` is {self.negative_marking}, but must be the share of an item's points "
                f"that a wrong answer loses, from 0 to 1 (such as 0.25 or 1/3), or {GUESSING}."
            )
        if self.pass_mark is not None and not 0 <= self.needed(1.0) <= (1 if self.is_share else np.inf):
            raise InputError(
                f"`pass_mark` is {self.pass_mark}, but must be points, such as 24, or a share, such as 60%."
            )

    def penalty(self, item: Item) -> float:
        """What a wrong answer costs.

        Args:
            item: The item that was answered.

        Returns:
            The points lost, as a number of 0 or more.
        """
        if self._is_guessing:
            return item.points * item.blind_chance / (1 - item.blind_chance)
        return item.points * _number(self.negative_marking)

    def worth(self, item: Item) -> Floats:
        """What each of an item's options is worth.

        Args:
            item: The item.

        Returns:
            For each option, its `Item.credit` in points or, if it has none, minus the `penalty`.
        """
        credit = np.array(item.credit)
        return np.where(credit > 0, item.points * credit, 0.0 if item.scores else -self.penalty(item))

    def needed(self, available: float | Floats) -> Floats:
        """The pass mark in points.

        Args:
            available: The points that a person could have earned, or an array of those.

        Returns:
            The fewest points that pass, in the same shape.
        """
        mark = _number(str(self.pass_mark).strip().removesuffix("%"))
        return np.round(mark * available / 100 if self.is_share else np.full_like(available, mark), DECIMALS)

    def apply(self, data: Responses, present: Bools | None = None) -> pl.DataFrame:
        """Mark the sheets.

        Args:
            data: The sheets.
            present: Who sat the exam. The default is those who marked anything on these sheets.

        Returns:
            Each person's `points` and the `max_points` of the items given to them. With a pass mark, also
            whether they `passed`, which is null for an absentee.
        """
        worth, available = np.zeros((2, data.n_items, KINDS))
        for number, item in enumerate(data.items):
            worth[number, : len(item.options)] = self.worth(item)
            available[number] = item.points
        available[:, Cell.NOT_ADMINISTERED] = 0.0

        def add_up(_: slice, matrix: CellMatrix) -> Floats:
            at = matrix.places()
            return np.stack([worth.take(at).sum(1), available.take(at).sum(1)])

        # Adding 0 turns the -0.0 that rounding can leave into 0.0.
        totals = np.hstack(list(data.matrix.each_chunk(add_up)))
        for position, corrections in data.credit_corrections().items():
            totals[0] += data.items[position].points * corrections
        points, most = totals.round(DECIMALS) + 0.0
        table = pl.DataFrame({"points": points, "max_points": most})
        if self.pass_mark is None:
            return table
        present = data.present if present is None else present
        if present.any() and self.needed(most).min() > most.max():
            raise InputError(
                f"The pass mark is {self.pass_mark}, but the test has only {most.max():g} points. "
                "For a percentage, add %."
            )
        passed = pl.Series((points >= self.needed(most)) & (most > 0))
        return table.with_columns(passed=pl.when(pl.Series(present)).then(passed))

    @property
    def _is_guessing(self) -> bool:
        return str(self.negative_marking).strip().lower() == GUESSING

    @property
    def is_share(self) -> bool:
        """Whether the pass mark is a percentage, rather than points."""
        return str(self.pass_mark).strip().endswith("%")


def _number(text: float | str) -> float:
    """NaN unless it is a number or a fraction."""
    top, _, bottom = str(text).replace(",", ".").partition("/")
    try:
        return float(top) / float(bottom or 1)
    except (ValueError, ZeroDivisionError):
        return np.nan
