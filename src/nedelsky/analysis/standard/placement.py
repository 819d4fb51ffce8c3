"""What a pass mark means under a fitted model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from nedelsky.analysis.precision.expected import shares_within_categories
from nedelsky.analysis.precision.subtest import Subtest
from nedelsky.analysis.precision.totals import Addend, total_chances
from nedelsky.arrays import Floats
from nedelsky.classical.boundaries import DECIMALS
from nedelsky.classical.points import MarkScheme, step_size
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.points_curve import category_worth
from nedelsky.inference.choices import choice_probabilities, elimination_probabilities

# In SDs of ability.
STEP, REACH = 0.02, 8.0


@dataclass(frozen=True, eq=False)
class Placement:
    """For people who answer every item. The borderline ability is that whose expected points are the mark."""

    model: FittedModel
    scheme: MarkScheme
    mark: float
    mark_se: float

    @cached_property
    def _worth(self) -> tuple[Floats, float]:
        """The points for each category of each item, and those that everyone is credited with."""
        return category_worth(self.model, self.scheme), sum(item.points for item in self.model.codes.credited)

    @cached_property
    def _curves(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Abilities, the share of people at each, the chances of the categories, and the expected points."""
        (theta, shares), (worth, for_all) = Subtest.of(self.model, None).quadrature(STEP, REACH), self._worth
        chances = choice_probabilities(self.model, theta)
        return theta, shares, chances, np.einsum("ic,icq->q", worth, chances) + for_all

    @cached_property
    def borderline(self) -> tuple[float, float]:
        """The ability and its standard error. NaN if the expected points never cross the mark."""
        (theta, _, _, expected), mark = self._curves, self.mark
        # A miskeyed item can make the curve fall at first, so the last crossing counts.
        crossings = np.flatnonzero((expected[:-1] < mark) & (expected[1:] >= mark))
        if not len(crossings):
            return np.nan, np.nan
        at = crossings[-1]
        slope = (expected[at + 1] - expected[at]) / (theta[at + 1] - theta[at])
        return float(theta[at] + (mark - expected[at]) / slope), float(self.mark_se / slope)

    @property
    def figures(self) -> dict[str, float]:
        """For `accuracy`, a person deserves to pass if their expected points reach the mark."""
        (theta, shares, of_items, expected), (worth, for_all) = self._curves, self._worth
        above, (cut, error) = worth - worth.min(1, keepdims=True), self.borderline
        unit = step_size(list(above))
        addends = []
        for steps, of_item in zip(np.round(above / unit).astype(int), of_items, strict=True):
            distinct = np.unique(steps)
            addends.append(Addend(distinct, (distinct[:, None] == steps) @ of_item))
        chances = total_chances(addends)
        totals = worth.min(1).sum() + for_all + unit * np.arange(len(chances))
        passing = chances[totals.round(DECIMALS) >= round(self.mark, DECIMALS)].sum(0)
        deserving = (expected >= self.mark) * 1.0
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

    @property
    def items(self) -> pl.DataFrame:
        """The share of each item's marks that a borderline candidate earns."""
        chances = choice_probabilities(self.model, np.array([self.borderline[0]]))[..., 0]
        earned = (self.model.answers_only().credit * chances).sum(1)
        return pl.DataFrame({"item": [item.name for item in self.model.test], "p_model": earned})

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
