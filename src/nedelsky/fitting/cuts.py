"""A standard as abilities, which any exam on the same scale can turn into its own points."""

from dataclasses import dataclass, replace
from math import ceil, hypot

from nedelsky.classical.boundaries import DECIMALS, Mark, in_points, is_percentage
from nedelsky.fitting.points_curve import PointsCurve
from nedelsky.models.base import SCALE


@dataclass(frozen=True)
class Cut:
    """The pass mark, or where a grade begins. Abilities are on the model's own scale.

    Attributes:
        grade: The grade that begins here, or None for the pass mark.
        mark: Its points on the latest exam that it was set on or carried to.
        theta, theta_se: The ability that expects the mark, and its error.
        edge: The ability that expects to be halfway between the lowest total that reached the mark and the
            highest that missed it. Totals come in steps, so this is what divided the people.
    """

    grade: str | None
    mark: float
    theta: float
    theta_se: float
    edge: float

    @classmethod
    def of(cls, grade: str | None, mark: Mark, curve: PointsCurve) -> Cut:
        """From points to abilities."""
        edge = points = float(in_points(mark, curve.available))
        if curve.is_uniform or not is_percentage(mark):
            edge = rounded_up(points, curve.step) - curve.step / 2
        theta = curve.ability(points)
        error = curve.error(theta)
        spread = (curve.ability(points + error) - curve.ability(points - error)) / 2
        return cls(grade, points, theta, spread, curve.ability(edge))

    @property
    def is_lowest_grade(self) -> bool:
        """Whether it takes everyone below the next grade, and so stays at 0 on every exam."""
        return self.grade is not None and self.mark == 0

    def carried(self, curve: PointsCurve, link_error: float) -> Cut:
        """From abilities to the points of another exam, whose link adds to the error."""
        if self.is_lowest_grade:
            return self
        # The link's unit is uncertain as well as its origin, unless the items share one slope.
        widening = 1.0 if SCALE in curve.model.parameters else curve.leverage(self.theta)
        error = hypot(self.theta_se, link_error * widening)
        return replace(self, mark=curve.points(self.theta), theta_se=error)

    def mark_se(self, curve: PointsCurve) -> float:
        """The error of the mark that was `carried` to this curve."""
        spread = (curve.points(self.theta + self.theta_se) - curve.points(self.theta - self.theta_se)) / 2
        return hypot(spread, curve.error(self.theta))


def own_cuts(curve: PointsCurve) -> tuple[Cut, ...]:
    """Those of the exam's mark scheme."""
    scheme = curve.scheme
    passing = [] if scheme.pass_mark is None else [Cut.of(None, scheme.pass_mark, curve)]
    return (*passing, *(Cut.of(grade, mark, curve) for grade, mark in scheme.boundaries))


def merged(own: tuple[Cut, ...], carried: tuple[Cut, ...]) -> tuple[Cut, ...]:
    """An exam's own pass mark replaces the one carried to it, and its own grades replace all of those."""
    kinds = {cut.grade is None for cut in own}
    cuts = (*own, *(cut for cut in carried if (cut.grade is None) not in kinds))
    return tuple(sorted(cuts, key=lambda cut: cut.grade is not None))


def rounded_up(points: float, step: float) -> float:
    """The lowest multiple of `step` that reaches these points."""
    return round(ceil(round(points / step, DECIMALS - 3)) * step, DECIMALS)
