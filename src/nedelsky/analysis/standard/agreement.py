"""Whether judges agree better than chance."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.significance import LEVEL

SHUFFLES = 999
# With this many pairs of ratings, a correlation of 0.25 between judges is found four times in five.
ENOUGH_PAIRS = 100
WEAK = 0.1


class Agreement(NamedTuple):
    """The pooled `correlation` of two judges' ratings, and its permutation test. NaN if undefined."""

    correlation: float
    p: float
    n_pairs: int

    @classmethod
    def of(cls, ratings: Floats) -> Agreement:
        """From judges by things rated, with NaN for no rating. Chance shuffles each judge's own ratings."""
        is_rated = ~np.isnan(ratings)
        means = np.nansum(ratings, 1) / is_rated.sum(1).clip(1)
        centred, n = np.nan_to_num(ratings - means[:, None]).round(12), is_rated.sum(0)
        n_pairs, most = int(n @ (n - 1) // 2), (centred**2).sum(0) @ (n - 1)
        if most <= 0:
            return cls(np.nan, np.nan, n_pairs)
        rng, totals = np.random.default_rng(0), np.zeros((SHUFFLES, len(n)))
        for own, seen in zip(centred, is_rated, strict=True):
            totals[:, seen] += rng.permuted(np.tile(own[seen], (SHUFFLES, 1)), axis=1)
        observed = (centred.sum(0) ** 2).sum()
        p = (1 + np.sum((totals**2).sum(1) >= observed - 1e-9)) / (1 + SHUFFLES)
        return cls(float((observed - (centred**2).sum()) / most), float(p), n_pairs)

    def notes(self) -> Iterator[str]:
        advice = "Have them discuss the borderline candidate, and rate again, before you use this mark."
        if np.isnan(self.p) and self.n_pairs:
            yield "Whether the judges agree cannot be told, because no judge's ratings vary."
        elif not self.p <= LEVEL and self.n_pairs < ENOUGH_PAIRS:
            yield "There are too few judges or items to tell whether the judges agree better than chance."
        elif self.p > LEVEL:
            yield f"The judges agree no better than chance (p = {self.p:.2f}). {advice}"
        elif self.correlation < WEAK:
            yield f"The judges agree only slightly better than chance. {advice}"
