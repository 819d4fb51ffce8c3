"""The judges' pass mark."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from nedelsky.analysis.standard.rated import Rated
from nedelsky.analysis.standard.ratings import Ratings
from nedelsky.arrays import Bools, Floats
from nedelsky.classical.points import MarkScheme
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.data.matrix import credit_table
from nedelsky.inference.sampling import ratio


@dataclass(frozen=True, eq=False)
class Panel:
    """`values` is judges by items: the share of the marks that a borderline candidate earns, or NaN."""

    ratings: Rated
    scheme: MarkScheme
    values: Floats

    @cached_property
    def stakes(self) -> Floats:
        """For each item, the points for a right answer, and those for a wrong one."""
        return np.array(
            [(worth.max(), worth.min()) for worth in map(self.scheme.worth, self.ratings.items)]
        ).T

    @property
    def max_points(self) -> float:
        """As in `MarkScheme.apply`, which leaves out bonus and pretest items."""
        counted = sum(item.points for item in self.ratings.items if item.status == "counted")
        return counted + sum(item.points for item in self.ratings.credited if not item.is_bonus)

    def points(self, right: Floats) -> Floats:
        """The expected total, from chances whose last axis is the item."""
        for_all = sum(item.points for item in self.ratings.credited)
        return np.asarray(right @ self.stakes[0] + (1 - right) @ self.stakes[1] + for_all)

    @cached_property
    def mark(self) -> float:
        return float(self.points(np.nanmean(self.values, 0)))

    @cached_property
    def _departures(self) -> Floats:
        """Judges by items: points above the panel's mean, and 0 where there is no rating."""
        above: Floats = np.nan_to_num(self.values - np.nanmean(self.values, 0))
        return np.asarray(above * (self.stakes[0] - self.stakes[1]))

    @property
    def mark_se(self) -> float:
        """The SE over panels of this size. With complete ratings, the judges' SD over root n."""
        influences, n = (self._departures / self.ratings.rated.sum(0)).sum(1), len(self.values)
        return float(np.sqrt(n / (n - 1) * (influences**2).sum())) if n > 1 else np.nan

    @property
    def judges(self) -> pl.DataFrame:
        rated, values = self.ratings.rated, self.values
        others = ratio(np.nansum(values, 0) - values, rated.sum(0) - 1)
        pairs = (
            pl.DataFrame([judge, rest], ["judge", "rest"], orient="col").drop_nans()
            for judge, rest in zip(values, others, strict=True)
        )
        columns = {
            "judge": self.ratings.judges,
            "n_items": rated.sum(1),
            "pass_mark": self.mark + self._departures.sum(1),
            "correlation": pl.concat(pair.select(pl.corr("judge", "rest")) for pair in pairs).to_series(),
        }
        return pl.DataFrame(columns).fill_nan(None)

    @property
    def items(self) -> pl.DataFrame:
        n, mean = self.ratings.rated.sum(0), np.nanmean(self.values, 0)
        error = np.sqrt(ratio(np.nansum((self.values - mean) ** 2, 0), n * (n - 1)))
        names = [item.name for item in self.ratings.items]
        return pl.DataFrame(
            {"item": names, "n_judges": n, "p_judges": mean, "p_judges_se": error}, nan_to_null=True
        )


@dataclass(frozen=True, eq=False)
class Guessing:
    """In Nedelsky's method, a borderline candidate guesses evenly among the options that are left."""

    ratings: Ratings

    @cached_property
    def exists(self) -> Bools:
        """Items by options."""
        return np.arange(MAX_OPTIONS) < np.array([[len(item.options)] for item in self.ratings.items])

    @cached_property
    def is_key(self) -> Bools:
        return np.asarray(credit_table(self.ratings.items)[:, :MAX_OPTIONS] == 1)

    @cached_property
    def chances(self) -> Floats:
        """Judges by items by options: the chance of choosing it. NaN where the judge gave no rating."""
        left = self.exists & ~self.ratings.eliminated
        return ratio(left * 1.0, left.sum(2, keepdims=True) * self.ratings.rated[..., None])

    @cached_property
    def values(self) -> Floats:
        """Judges by items: the chance of being right."""
        return np.asarray((self.chances * self.is_key).sum(2))

    @property
    def votes(self) -> Floats:
        """Judges by distractors: 1 if ruled out, 0 if not, and NaN without a rating."""
        votes = np.where(self.ratings.rated[..., None], self.ratings.eliminated, np.nan)
        return votes[:, self.exists & ~self.is_key]

    @property
    def agreement(self) -> dict[str, float]:
        """How often two judges say the same of a distractor, and Fleiss's kappa for that."""
        is_distractor = self.exists & ~self.is_key
        yes = self.ratings.eliminated.sum(0)[is_distractor]
        n = np.broadcast_to(self.ratings.rated.sum(0)[:, None], is_distractor.shape)[is_distractor]
        agreement = ratio((yes * (yes - 1) + (n - yes) * (n - yes - 1)).sum(), (n * (n - 1)).sum())
        by_chance = (yes.sum() / n.sum()) ** 2 + (1 - yes.sum() / n.sum()) ** 2
        return {"agreement": float(agreement), "kappa": float(ratio(agreement - by_chance, 1 - by_chance))}

    @property
    def options(self) -> pl.DataFrame:
        items, rated = self.ratings.items, self.ratings.rated
        return pl.DataFrame(
            {
                "item": [item.name for item in items for _ in item.options],
                "option": [label for item in items for label in item.options],
                "is_key": self.is_key[self.exists],
                "eliminated_judges": (self.ratings.eliminated.sum(0) / rated.sum(0)[:, None])[self.exists],
                "p_judges": np.nanmean(self.chances, 0)[self.exists],
            }
        )
