"""What a pass mark means under a fitted model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from nedelsky.analysis.precision.expected import shares_within_categories
from nedelsky.analysis.precision.subtest import Subtest
from nedelsky.analysis.precision.totals import Addend, total_chances
from nedelsky.analysis.standard.panel import Panel
from nedelsky.arrays import Floats
from nedelsky.classical.boundaries import DECIMALS
from nedelsky.classical.points import step_size
from nedelsky.fitting.fitted import FittedModel
from nedelsky.inference.choices import choice_probabilities, elimination_probabilities

# In SDs of ability.
STEP, REACH = 0.02, 8.0


@dataclass(frozen=True, eq=False)
class Placement:
    """For people who answer every item. The borderline ability is that whose expected points are the mark."""

    panel: Panel
    model: FittedModel

    @cached_property
    def _curves(self) -> tuple[Floats, Floats, Floats]:
        """Abilities, the share of people at each, and items by abilities: the chance of being right."""
        theta, shares = Subtest.of(self.model, None).quadrature(STEP, REACH)
        return theta, shares, choice_probabilities(self.model, theta)[:, 0]

    @cached_property
    def borderline(self) -> tuple[float, float]:
        """The ability and its standard error. NaN if the expected points never cross the mark."""
        theta, _, right = self._curves
        expected, mark = self.panel.points(right.T), self.panel.mark
        # A miskeyed item can make the curve fall at first, so the last crossing counts.
        crossings = np.flatnonzero((expected[:-1] < mark) & (expected[1:] >= mark))
        if not len(crossings):
            return np.nan, np.nan
        at = crossings[-1]
        slope = (expected[at + 1] - expected[at]) / (theta[at + 1] - theta[at])
        return float(theta[at] + (mark - expected[at]) / slope), float(self.panel.mark_se / slope)

    @property
    def figures(self) -> dict[str, float]:
        """For `accuracy`, a person deserves to pass if their expected points reach the mark."""
        theta, shares, right = self._curves
        (gain, loss), (cut, error) = self.panel.stakes, self.borderline
        unit = step_size(list((gain - loss)[:, None]))
        steps = np.round((gain - loss) / unit).astype(int)
        chances = total_chances(
            [Addend(np.array([step, 0]), np.stack([p, 1 - p])) for step, p in zip(steps, right, strict=True)]
        )
        totals = self.panel.points(np.zeros_like(loss)) + unit * np.arange(len(chances))
        passing = chances[totals.round(DECIMALS) >= round(self.panel.mark, DECIMALS)].sum(0)
        deserving = (self.panel.points(right.T) >= self.panel.mark) * 1.0
        if not np.isnan(cut):
            deserving = ((theta - cut) / (theta[1] - theta[0]) + 0.5).clip(0, 1)
        false_pass, false_fail = shares @ (passing * (1 - deserving)), shares @ ((1 - passing) * deserving)
        return {
            "theta": cut,
            "theta_se": error,
            "pass_rate": float(shares @ passing),
            "accuracy": float(1 - false_pass - false_fail),
            "false_pass": float(false_pass),
            "false_fail": float(false_fail),
            "consistency": float(shares @ (passing**2 + (1 - passing) ** 2)),
        }

    def options(self, counted: pl.DataFrame) -> pl.DataFrame:
        """A borderline candidate's chances of choosing and of ruling out each option of `Fit.options`."""
        categories, theta = self.model.categories, np.array([np.nan_to_num(self.borderline[0])])
        eliminated = elimination_probabilities(self.model, theta)[..., 0]
        item, option = np.nonzero(categories >= 0)
        at, shares = (
            (item, categories[item, option]),
            shares_within_categories(categories, counted)[item, option],
        )
        chosen = choice_probabilities(self.model, theta)[*at, 0] * shares
        return pl.DataFrame({"eliminated_model": eliminated[at], "p_model": chosen}, nan_to_null=True)
