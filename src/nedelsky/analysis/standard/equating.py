"""`nedelsky.equate`: an earlier exam's pass mark and grade boundaries, in this one's points."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from math import floor

import numpy as np
import polars as pl

from nedelsky.arrays import Floats, distinct_rows
from nedelsky.classical.boundaries import DECIMALS, Mark, in_points
from nedelsky.classical.points import MarkScheme
from nedelsky.data import Cell, Responses
from nedelsky.errors import InputError
from nedelsky.fitting.cuts import Cut, merged, own_cuts, rounded_up
from nedelsky.fitting.points_curve import PointsCurve
from nedelsky.fitting.result import (
    Fit,
    error_from_anchor,
    has_standard,
    internals,
    model_of,
    reporting_scale,
    sitters_of,
    standard_of,
    with_internals,
)
from nedelsky.forks import fork_safe
from nedelsky.text import listed

PASS = "pass mark"
# Booklets are compared if there are at most so many, and each was sat by so many people.
MOST_BOOKLETS, FEWEST_IN_BOOKLET = 12, 20


@dataclass(frozen=True, eq=False)
class Equating:
    """An earlier standard, carried to this exam.

    Attributes:
        table: A row for the pass mark and for each grade's boundary.
        figures: `equated_pass_mark` and `equated_pass_mark_se`, if the earlier exam had a pass mark.
        notes: Any doubts about the marks, and where the fit's own differ from them.
    """

    table: pl.DataFrame
    figures: dict[str, float]
    notes: tuple[str, ...]
    _fit: Fit = field(repr=False)
    _proposed: tuple[tuple[str | None, Mark], ...] = field(repr=False)

    def adopted(self) -> Fit:
        """Decide with each `proposed_mark`, where the fit has no pass mark or no grades of its own.

        Returns:
            The same fit, whose scores have `passed` and `grade`. It hands on the standard without rounding.

        Raises:
            InputError: If this exam's points cannot hold the marks, as when two boundaries coincide.
        """
        scheme = internals(self._fit).scheme or MarkScheme()
        grades = [(grade, mark) for grade, mark in self._proposed if grade is not None]
        pass_mark = dict(self._proposed).get(None) if scheme.pass_mark is None else scheme.pass_mark
        try:
            scheme = replace(scheme, pass_mark=pass_mark, grades=scheme.grades or grades)
        except InputError:
            marks = ", ".join(f"{grade or PASS} {mark}" for grade, mark in self._proposed)
            raise InputError(
                f"The equated marks cannot be used, since one is below 0 or two grades coincide: {marks}. "
                "Set `pass_mark` and `grades` yourself."
            ) from None
        return with_internals(self._fit, scheme=scheme)


@fork_safe
def equate(fit: Fit) -> Equating:
    """Carry the anchor's pass mark and grade boundaries to this exam, by true-score equating.

    Each mark becomes the ability that expects it on the earlier exam, and then the points that this ability
    expects here. Each exam counts points by its own mark scheme, with its own blanks.

    Args:
        fit: One that was fitted with `anchor`, and then `marked` if it has negative marking.

    Returns:
        The marks, with their errors and the shares who reach them.

    Raises:
        InputError: If there is no anchor, or no standard in it.
    """
    if (anchor := internals(fit).anchor) is None:
        raise InputError("Equated marks need the earlier exam. Fit this one with `anchor`.")
    if not (earlier := standard_of(anchor)):
        raise InputError(why_not_equated(anchor))
    scheme, data = internals(fit).scheme or MarkScheme(), sitters_of(fit)
    curve = PointsCurve.of(model_of(fit), scheme, data)
    carried = tuple(cut.carried(curve, error_from_anchor(fit)) for cut in earlier)
    dividing = [(old, new) for old, new in zip(earlier, carried, strict=True) if not old.is_lowest_grade]
    totals = scheme.totals(data)
    table = pl.DataFrame([_row(old, new, curve, totals) for old, new in dividing], _COLUMNS, orient="row")
    figures = {}
    for _, cut in dividing:
        if cut.grade is None:
            figures = {"equated_pass_mark": cut.mark, "equated_pass_mark_se": cut.mark_se(curve)}
    cuts = [new for _, new in dividing]
    notes = (*_doubts(anchor, cuts, curve), *_on_own_marks(cuts, curve), *_on_booklets(cuts, curve, data))
    return Equating(
        reporting_scale(fit).table(table),
        figures,
        notes,
        with_internals(fit, standard=merged(own_cuts(curve), carried)),
        tuple((cut.grade, _proposed(cut, curve)) for cut in carried),
    )


def why_not_equated(anchor: Fit) -> str:
    """For an anchor that gives no `standard_of`."""
    lack = "does not record its blanks and booklets" if has_standard(anchor) else "has no pass mark or grades"
    return (
        f"No marks are equated, because the anchor {lack}. Analyse the earlier exam again, with its "
        "`pass_mark` or `grades`."
    )


_COLUMNS = {"boundary": pl.String} | dict.fromkeys(
    (
        *("earlier_mark", "theta", "theta_se", "equated_mark", "equated_mark_se"),
        *("whole_mark", "whole_share", "proposed_mark", "proposed_share"),
    ),
    pl.Float64,
)


def _row(old: Cut, new: Cut, curve: PointsCurve, totals: Floats) -> tuple[str | float | None, ...]:
    (points, most), whole, proposed = totals, rounded_up(new.mark, 1.0), _proposed(new, curve)
    return (
        new.grade or PASS,
        old.mark,
        *((new.theta, new.theta_se) if curve.is_modelled(new.theta) else (None, None)),
        new.mark,
        new.mark_se(curve),
        whole,
        float(np.mean(points >= (whole * most / curve.available).round(DECIMALS))),
        float(in_points(proposed, curve.available)),
        float(np.mean(points >= in_points(proposed, most))),
    )


def _proposed(cut: Cut, curve: PointsCurve) -> Mark:
    """The total that divides people as the earlier mark did. Where maxima differ, it is a percentage."""
    if cut.is_lowest_grade:
        return 0.0
    edge = curve.points(cut.edge)
    if not curve.is_uniform:
        return f"{100 * edge / curve.available:.1f}%"
    # Down, so that 12.66 stands for two thirds.
    return floor(round(1000 * rounded_up(edge, curve.step), 3)) / 1000


def _doubts(anchor: Fit, cuts: list[Cut], curve: PointsCurve) -> Iterator[str]:
    earlier = internals(anchor)
    if beyond := [cut.grade or PASS for cut in cuts if not curve.is_modelled(cut.theta)]:
        yield (
            f"No ability expects the earlier mark for {listed(beyond)}: it is below what guessing earns, or "
            "above what the ablest do. It keeps its place between that and the end of the range of points."
        )
    if not earlier.standard and earlier.data is None:
        yield (
            "The anchor's marks were saved without their abilities, so its blanks are taken to have cost "
            "everyone alike. If it had many, analyse the earlier exam again."
        )
    had, has = (
        any(map(each.penalty, curve.model.test)) for each in (earlier.scheme or MarkScheme(), curve.scheme)
    )
    if had and not has:
        yield "The anchor had `negative_marking`. This exam has none, and its equated marks are for that."
    if not curve.is_uniform:
        yield (
            f"People had different maxima, so the equated marks are out of the mean, {curve.available:.2f} "
            "points. They are proposed and adopted as percentages."
        )


def _on_own_marks(cuts: list[Cut], curve: PointsCurve) -> Iterator[str]:
    """A mark that was given is used, however far it is from the standard."""
    own: dict[str | None, Mark | None] = {None: curve.scheme.pass_mark, **dict(curve.scheme.boundaries)}
    for cut in cuts:
        if (mark := own.get(cut.grade)) is None:
            continue
        points, error = float(in_points(mark, curve.available)), cut.mark_se(curve)
        is_proposed = rounded_up(points, curve.step) == rounded_up(curve.points(cut.edge), curve.step)
        if abs(points - cut.mark) > error and not is_proposed:
            name = "The pass mark" if cut.grade is None else f"The boundary of grade {cut.grade}"
            yield (
                f"{name}, {points:g} points, is used as given, but is "
                f"{'harder' if points > cut.mark else 'easier'} to reach than the earlier exam's. "
                f"The equated mark is {cut.mark:.2f} (SE {error:.2f})."
            )


def _on_booklets(cuts: list[Cut], curve: PointsCurve, data: Responses) -> Iterator[str]:
    """One mark for booklets of unequal difficulty is unfair to some, so give each one's."""
    if data.is_from_bank or not cuts:
        return
    counts = [item.status != "pretest" for item in data.items]
    firsts, booklet = distinct_rows((data.cells != Cell.NOT_ADMINISTERED.value) & counts)
    large = np.flatnonzero(np.bincount(booklet) >= FEWEST_IN_BOOKLET)
    if not 1 < len(large) <= MOST_BOOKLETS:
        return
    cut, names = cuts[0], data.persons.get_column("booklet", default=None)
    marks, gaps = [], []
    for at in large:
        own = PointsCurve.of(curve.model, curve.scheme, data.take(booklet == at))
        first = int(firsts[at])
        name = f"one sat by {np.sum(booklet == at):,}" if names is None else names[first]
        marks.append(f"{own.points(cut.theta):.1f} of {own.available:g} for {name}")
        gap = abs(own.points(cut.theta) - cut.mark * own.available / curve.available)
        gaps.append(gap > max(curve.step / 2, 2 * own.error(cut.theta)))
    if any(gaps):
        yield (
            "The booklets differ in difficulty, and the equated marks are for their average. Booklet by "
            f"booklet, {'the pass mark' if cut.grade is None else f'grade {cut.grade}'} is at "
            f"{'; '.join(marks)}."
        )
