"""The points that people of each ability earn on one exam, under its mark scheme and with its blanks."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.polynomial import Polynomial

from nedelsky.arrays import Floats
from nedelsky.classical.points import MarkScheme, step_size
from nedelsky.data import Cell, Responses
from nedelsky.fitting.fitted import FittedModel

# The model's curve is used at these abilities, in units of the grid, which anchored exams share.
NODES = np.linspace(-6.0, 6.0, 241)
# The curve needs three coefficients from the sheets, which this many settle.
MOST_SHEETS = 20_000
# The regression's bend is shrunk as if this many more people showed none.
STRAIGHT_SHEETS = 60
# Saved counts cannot tell blanks from booklets. They are taken for blanks if every item has this share.
MOSTLY_ANSWERED = 0.8


@dataclass(frozen=True, eq=False)
class PointsCurve:
    """The test characteristic curve in points. With booklets, it is their average.

    No ability expects less than guessing earns. So, as is usual in true-score equating, the curve goes on
    in a straight line from there to the lowest possible total, and likewise to the highest.

    Attributes:
        model, scheme: The exam's model, and how it gives points.
        given: For each item, the share of people who were given it.
        n_persons: How many sat it.
        available: Their mean `max_points`.
        for_all: Their mean points from credited items.
        is_uniform: Whether `max_points` was the same for everyone.
        as_earned: From the model's points for a full sheet to those that people earned.
    """

    model: FittedModel
    scheme: MarkScheme
    given: Floats
    n_persons: int
    available: float
    for_all: float
    is_uniform: bool = True
    as_earned: Polynomial = field(default_factory=Polynomial.identity)

    @classmethod
    def of(cls, model: FittedModel, scheme: MarkScheme, data: Responses) -> PointsCurve:
        """From the sheets of people who sat the exam.

        Blanks earn nothing, and the less able leave more. So the points earned are regressed on the model's,
        over each person's posterior. That holds under every blank rule.
        """
        n_persons = data.n_persons
        if n_persons > MOST_SHEETS:
            data = data.take(np.sort(np.random.default_rng(0).choice(n_persons, MOST_SHEETS, replace=False)))
        points, most = scheme.totals(data)
        given = 1 - data.counts()[:, Cell.NOT_ADMINISTERED] / data.n_persons
        for_all = data.given_credited.mean(0) @ np.array([item.points for item in data.codes.credited])
        full = cls(model, scheme, given, n_persons, most.mean(), float(for_all), bool(np.ptp(most) == 0))
        earned = points * np.divide(most.mean(), most, out=np.ones_like(most), where=most > 0)
        return replace(full, as_earned=_regression(model, data, earned, full.moments(model.abilities)[0]))

    @classmethod
    def of_counts(cls, model: FittedModel, scheme: MarkScheme, options: pl.DataFrame) -> PointsCurve | None:
        """From a saved model's `options`, as if blanks cost everyone alike. None if it may have booklets."""
        answers = options.group_by("item", maintain_order=True).agg(pl.sum("count"))["count"].to_numpy()
        answers = answers[[item.status != "pretest" for item in model.test]]
        if not answers.any() or answers.min() < MOSTLY_ANSWERED * answers.max():
            return None
        credited, n_persons = model.codes.credited, int(answers.max())
        available = sum(item.points for item in model.test if item.status == "counted")
        available += sum(item.points for item in credited if not item.is_bonus)
        for_all = sum(item.points for item in credited)
        full = cls(model, scheme, np.ones(len(model.test)), n_persons, available, for_all)
        earned = options["count"].to_numpy() @ np.concatenate(list(map(scheme.worth, model.test))) / n_persons
        (mean, sd), density = model.prior, np.exp(-(NODES**2) / 2)
        expected = np.average(full.moments(mean + sd * NODES)[0], weights=density)
        return replace(full, as_earned=Polynomial([earned + for_all - expected, 1]))

    def moments(self, theta: Floats) -> tuple[Floats, Floats]:
        """The model's mean and variance of the total, for people of these abilities who leave no blank."""
        worth, chances = (
            category_worth(self.model, self.scheme),
            self.model.answers_only().probabilities(theta),
        )
        mean, square = (np.einsum("ic,icq->iq", worth**power, chances) for power in (1, 2))
        return self.given @ mean + self.for_all, self.given @ (square - mean**2).clip(0)

    @cached_property
    def step(self) -> float:
        """The gap between neighbouring totals."""
        credited = np.array([0.0, *(item.points for item in self.model.codes.credited)])
        return step_size([*(np.abs(self.scheme.worth(item)) for item in self.model.test), credited])

    @cached_property
    def _table(self) -> tuple[Floats, Floats]:
        """Abilities, and points that rise strictly with them."""
        worth = list(map(self.scheme.worth, self.model.test))
        lowest, highest = (self.given @ np.array(list(map(end, worth))) + self.for_all for end in (min, max))
        points = self.as_earned(self.moments(self.model.scale * NODES)[0])
        # A miskeyed item can make the curve fall in a tail, where it is then held level.
        middle = len(NODES) // 2
        points[middle:] = np.maximum.accumulate(points[middle:])
        points[middle::-1] = np.minimum.accumulate(points[middle::-1])
        points = np.r_[lowest, points.clip(lowest, highest), highest]
        theta = self.model.scale * np.r_[NODES[0] - 1, NODES, NODES[-1] + 1]
        return theta, points + 1e-12 * np.arange(len(points))

    def points(self, theta: float) -> float:
        return float(np.interp(theta, *self._table))

    def ability(self, points: float) -> float:
        return float(np.interp(points, *self._table[::-1]))

    def is_modelled(self, theta: float) -> bool:
        """Whether this is an ability, rather than a place on one of the straight ends."""
        return bool(abs(theta) <= self.model.scale * NODES[-1])

    def leverage(self, theta: float) -> float:
        """How much wider the error of a line through these people is at this ability than at their mean."""
        mean, sd = self.model.prior
        return float(np.hypot(1, min(abs(theta - mean) / sd, 3.0)))

    def error(self, theta: float) -> float:
        """The error in `points` that comes from estimating the items, as for a regression on ability."""
        variance = self.moments(np.array([theta]))[1][0]
        return float(np.sqrt(variance / self.n_persons)) * self.leverage(theta)


def category_worth(model: FittedModel, scheme: MarkScheme) -> Floats:
    """Items by the categories of `model.answers_only()`: the points that each adds."""
    stakes = [(item.points * (item.status != "pretest"), -scheme.penalty(item)) for item in model.test]
    (gain, loss), credit = np.array(stakes).T[..., None], model.answers_only().credit
    return np.asarray(np.where(credit > 0, gain * credit, loss))


def _regression(model: FittedModel, data: Responses, earned: Floats, expected: Floats) -> Polynomial:
    """The quadratic in the points `expected` at each node that best gives those `earned`."""
    centre, spread = float(earned.mean()), max(float(earned.std()), 1e-6)
    powers = ((expected - centre) / spread) ** np.arange(5)[:, None]
    runs = model.posteriors(data, lambda run: run.probabilities @ powers.T, by_group=True)
    moments = np.vstack(list(runs))
    normal = moments.sum(0)[np.add.outer(range(3), range(3))] + np.diag([0, 1e-9, STRAIGHT_SHEETS])
    coefficients = np.linalg.solve(normal, earned @ moments[:, :3])
    return Polynomial(coefficients, domain=[centre - spread, centre + spread])
