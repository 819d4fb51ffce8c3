"""Points, and who passes."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import gcd, lcm

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Floats
from nedelsky.classical.boundaries import (
    DECIMALS,
    Boundaries,
    Grades,
    boundaries_of,
    check_fit,
    graded,
    in_points,
    is_mark,
    is_percentage,
    is_zero,
    number,
)
from nedelsky.classical.scaled_scores import range_of, scaled_scores
from nedelsky.data import Item, Responses
from nedelsky.data.matrix import KINDS, CellMatrix
from nedelsky.errors import InputError
from nedelsky.text import listed

GUESSING = "guessing"
# Totals are counted in at most this many steps.
MOST_STEPS = 5000


@dataclass(frozen=True)
class MarkScheme:
    """A key earns its item's points. A blank or a multiple mark neither earns nor loses any.

    A bonus item adds to `points` and not to `max_points`, and a pretest item to neither. A credited item is
    earned by everyone present who was given it. Only a wrong choice on a counted item can lose points.

    Attributes:
        negative_marking: The share of an item's points that a wrong option loses; or "guessing", for the
            share at which a blind guess gains nothing.
        pass_mark: The fewest points that pass; or a percentage, such as "60%", of those that the person
            could have earned.
        grades: Each grade's lowest points or percentage, from the highest grade down: a mapping, or text such
            as "A=70%,B=60%,C=24,F=0". A grade at 0 takes negative totals too. Without one, those below
            every boundary are "ungraded".
        scaled_range: The scaled scores of no points, the pass mark and full marks. The default is
            "100/150/200". With two numbers, or no pass mark, the scale is one straight line.
    """

    negative_marking: float | str = 0.0
    pass_mark: float | str | None = None
    grades: Grades | None = None
    scaled_range: str | None = None

    def __post_init__(self) -> None:
        if not self._is_guessing and not 0 <= number(self.negative_marking) <= 1:
            raise InputError(
                f"`negative_marking` is {self.negative_marking}, but must be the share of an item's points "
                f"that a wrong answer loses, from 0 to 1 (such as 0.25 or 1/3), or {GUESSING}."
            )
        if self.pass_mark is not None and not is_mark(self.pass_mark):
            raise InputError(
                f"`pass_mark` is {self.pass_mark}, but must be points, such as 24, or a share, such as 60%."
            )
        range_of(self.scaled_range)
        # One form, so that equal schemes compare equal and can be saved.
        object.__setattr__(self, "grades", boundaries_of(self.grades) or None)

    @property
    def boundaries(self) -> Boundaries:
        """Each grade and its mark, from the highest down. A mark is points, or text such as "60%"."""
        return boundaries_of(self.grades)

    @property
    def penalty_rule(self) -> float | str:
        """`negative_marking` as a number or "guessing", however it was written."""
        return GUESSING if self._is_guessing else number(self.negative_marking)

    def penalty(self, item: Item) -> float:
        """What a wrong answer costs.

        Args:
            item: The item that was answered.

        Returns:
            The points lost, as a number of 0 or more.
        """
        if not _can_lose(item):
            return 0.0
        if self._is_guessing:
            _refuse_doubtful_options([item])
            return item.points * item.blind_chance / (1 - item.blind_chance)
        return item.points * number(self.negative_marking)

    def worth(self, item: Item) -> Floats:
        """What each of an item's options is worth.

        Args:
            item: The item.

        Returns:
            For each option, its `Item.credit` in points or, if it has none, minus the `penalty`.
        """
        credit = np.array(item.credit)
        return np.where(credit > 0, item.points * (item.status != "pretest") * credit, -self.penalty(item))

    def worth_of_cells(self, data: Responses) -> Floats:
        """`worth` for a whole test.

        Args:
            data: The sheets.

        Returns:
            Items by kinds of cell, as in `Responses.counts`.
        """
        worth = np.zeros((data.n_items, KINDS))
        for row, item in zip(worth, data.items, strict=True):
            row[: len(item.options)] = self.worth(item)
        return worth

    def scaled(self, points: Floats, available: Floats) -> Floats:
        """Put points on the `scaled_range`.

        Args:
            points, available: What each person earned, and could have earned.

        Returns:
            Their scaled scores, rounded down. NaN where no points were available.
        """
        needed = None if self.pass_mark is None else self.needed(available)
        return scaled_scores(self.scaled_range, points, available, needed)

    def needed(self, available: float | Floats) -> Floats:
        """The pass mark in points.

        Args:
            available: The points that a person could have earned, or an array of those.

        Returns:
            The fewest points that pass, in the same shape.
        """
        return in_points(self.pass_mark, available)

    def apply(self, data: Responses, present: Bools | None = None) -> pl.DataFrame:
        """Mark the sheets.

        Args:
            data: The sheets.
            present: Who sat the exam. The default is those who marked anything on these sheets.

        Returns:
            Each person's `points` and the `max_points` of the items given to them. With a pass mark, also
            whether they `passed`, and with grades their `grade`. Both are null for an absentee.
        """
        self._check(data)
        points, most = self.totals(data, present)
        table = pl.DataFrame({"points": points, "max_points": most})
        if self.pass_mark is None and not self.grades:
            return table
        present = data.present if present is None else present
        decisions = {}
        if self.pass_mark is not None:
            decisions["passed"] = self._passed(points, most, present)
        if self.grades:
            check_fit(self.boundaries, most[present])
            decisions["grade"] = graded(self.boundaries, points, most)
        return table.with_columns(
            pl.when(pl.Series(present)).then(column).alias(name) for name, column in decisions.items()
        )

    def _passed(self, points: Floats, most: Floats, present: Bools) -> pl.Series:
        if present.any() and self.needed(most).min() > most.max():
            raise InputError(
                f"The pass mark is {self.pass_mark}, but the test has only {most.max():g} points. "
                "For a percentage, add %."
            )
        return pl.Series((points >= self.needed(most)) & (most > 0))

    def totals(self, data: Responses, present: Bools | None = None, topic: str | None = None) -> Floats:
        """Add up the points.

        Args:
            data, present: As for `apply`.
            topic: Count only the items of this topic.

        Returns:
            Two rows: the points that each person earned, and those that were available to them.
        """
        totals = self._on_items(data, topic)
        if credited := data.codes.credited:
            present = data.present if present is None else present
            worth = np.array([item.points * (topic in (None, item.topic)) for item in credited])
            totals[0] += data.given_credited @ worth * present
            totals[1] += data.given_credited @ (worth * [not item.is_bonus for item in credited])
        # Adding 0 turns the -0.0 that rounding can leave into 0.0.
        return totals.round(DECIMALS) + 0.0

    def _on_items(self, data: Responses, topic: str | None) -> Floats:
        """The points that each person earned on `data.items`, and those that were available to them."""
        worth = self.worth_of_cells(data) * [[topic in (None, item.topic)] for item in data.items]
        full = worth.max(1)
        available = full * [item.status == "counted" for item in data.items]
        is_all_or_nothing = ((worth == 0) | (data.credit == 1)).all()

        def add_up(_: slice, matrix: CellMatrix) -> Floats:
            # The short cuts are several times as quick as looking every cell up.
            if is_all_or_nothing:
                earned = matrix.sum_by_person(data.keyed(matrix), full)
            else:
                earned = worth.take(matrix.places()).sum(1)
            if matrix.is_complete:
                return np.stack([earned, np.full(len(earned), available.sum())])
            return np.stack([earned, matrix.sum_by_person(matrix.administered, available)])

        totals = np.hstack(list(data.matrix.each_chunk(add_up)))
        for position, corrections in data.credit_corrections().items():
            totals[0] += full[position] * corrections
        return totals

    def _check(self, data: Responses) -> None:
        """Stop where these sheets could be marked in two ways."""
        if self._is_guessing:
            _refuse_doubtful_options(list(filter(_can_lose, data.items)), data)
        lacking = lacking_items(data)
        if lacking and self.pass_mark is not None and not self.is_share:
            raise InputError(
                f"The pass mark of {self.pass_mark} points is for the whole test, but the sheets lack item "
                f"{listed(lacking)}. Add what they lack, or give `pass_mark` as a percentage, such as 60%."
            )
        if lacking and not all(is_percentage(mark) or is_zero(mark) for _, mark in self.boundaries):
            raise InputError(
                f"Grades in points are for the whole test, but the sheets lack item {listed(lacking)}. "
                "Add what they lack, or give `grades` as percentages."
            )

    @property
    def _is_guessing(self) -> bool:
        return str(self.negative_marking).strip().lower() == GUESSING

    @property
    def is_share(self) -> bool:
        """Whether the pass mark is a percentage, rather than points."""
        return is_percentage(self.pass_mark)


def step_size(amounts: Sequence[Floats]) -> float:
    """The largest step of which all that each item can add are multiples, or else a small one."""
    fractions = [Fraction(amount).limit_denominator(1000) for amount in set(np.concatenate(amounts).tolist())]
    scale = lcm(*(fraction.denominator for fraction in fractions))
    exact = gcd(*(int(fraction * scale) for fraction in fractions)) / scale
    return max(exact, float(sum(map(max, amounts))) / max(MOST_STEPS, 2 * len(amounts))) or 1.0


def lacking_items(data: Responses) -> list[str]:
    """The items that count, and that these sheets do not have."""
    return [item.name for item in data.items if item.name in data.lacking and item.status == "counted"]


def _can_lose(item: Item) -> bool:
    """Whether it counts, and is a single choice: on the sheets, or before it was scored right or wrong."""
    is_written = item.has_marker and not item.n_options
    return item.status == "counted" and not (item.scores or item.select_all or is_written)


def _refuse_doubtful_options(items: Sequence[Item], data: Responses | None = None) -> None:
    if not (doubtful := [item for item in items if not item.options_known]):
        return
    first = doubtful[0]
    size, n_keys = len(first.options), len(first.keys)
    chosen = [] if data is None else np.flatnonzero(data.counts()[data.items.index(first), :size]).tolist()
    shown, most = max(*first.keys, n_keys, *chosen) + 1, max(len(item.options) for item in items)
    other = shown if shown < size else max(most, size + 1)
    raise InputError(
        f'Under `negative_marking="{GUESSING}"` the penalty depends on the number of options, which is in '
        f"doubt for item {listed([item.name for item in doubtful])}. A wrong answer to {first.name} loses "
        f"{Fraction(n_keys, size - n_keys)} of its points if it has {size} options, and "
        f"{Fraction(n_keys, other - n_keys)} if it has {other}. Give the key a column n_options."
    )
