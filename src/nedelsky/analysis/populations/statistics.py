"""The figures that describe one distribution of abilities, and each person's influence on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
lazy from scipy.special import ndtri

from nedelsky.arrays import Floats
from nedelsky.errors import InputError

PERCENTILES = (5, 10, 25, 50, 75, 90, 95)


@dataclass(frozen=True)
class Statistics:
    """The mean and SD, these percentiles, and the shares that reach and lie between these `cuts`."""

    percentiles: tuple[float, ...] = ()
    cuts: tuple[float, ...] = ()

    @classmethod
    def of(cls, percentiles: Sequence[float], levels: str | Sequence[float]) -> Statistics:
        """From what a user gave. The levels may be written as "400,475"."""
        if not all(0 < each < 100 for each in percentiles):
            raise InputError("`percentiles` must lie between 0 and 100.")
        try:
            cuts = np.array(levels.split(",") if isinstance(levels, str) else levels, float).ravel()
        except ValueError:
            cuts = np.array([np.nan])
        if not np.isfinite(cuts).all() or (np.diff(cuts) <= 0).any():
            raise InputError(f"`levels` needs rising scores, such as 400,475,550,625, and is {levels}.")
        return cls(tuple(dict.fromkeys(percentiles)), tuple(cuts.tolist()))

    @property
    def names(self) -> list[str]:
        return [
            *("mean", "sd"),
            *(f"percentile_{each:g}" for each in self.percentiles),
            *(f"reaching_{cut:g}" for cut in self.cuts),
            *(f"below_{cut:g}" for cut in self.cuts[:1]),
            *(f"from_{low:g}_to_{high:g}" for low, high in pairwise(self.cuts)),
        ]

    def linearised(self, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The figures, and persons by figures. Under other weights, a figure moves by its column's mean."""
        if not weights.any() or np.isnan(values).any():
            return np.full(len(self.names), np.nan), np.full((len(values), len(self.names)), np.nan)
        shares, cuts = weights / weights.sum(), np.array(self.cuts)
        deviations = values - (mean := shares @ values)
        sd = np.sqrt(shares @ deviations**2)
        quantiles, of_quantiles = self._quantiles(values, shares)
        bands = np.searchsorted(cuts, values, "right")[:, None]
        members = np.hstack([bands > np.arange(len(cuts)), bands == np.arange(len(cuts))])
        influences = np.column_stack([deviations, deviations**2 / (2 * sd or np.nan), of_quantiles, members])
        return np.r_[mean, sd, quantiles, shares @ members], influences - shares @ influences

    def _quantiles(self, values: Floats, shares: Floats) -> tuple[Floats, Floats]:
        """A quantile errs as the share above it does, over the density there (Woodruff, 1952).

        A jackknife of the quantile itself would not be consistent. The density's bandwidth is Bofinger's.
        """
        if not self.percentiles:
            return np.zeros(0), np.zeros((len(values), 0))
        chances = np.array(self.percentiles) / 100
        z = ndtri(chances)
        width = (4.5 * (shares @ shares) * np.exp(-2 * z**2) / (2 * np.pi * (2 * z**2 + 1)) ** 2) ** 0.2
        around = np.array([chances - width, chances, chances + width]).clip(0, 1)
        low, quantiles, high = np.quantile(values, around, weights=shares, method="inverted_cdf")
        return quantiles, (values[:, None] > quantiles) * (high - low) / (around[2] - around[0])
