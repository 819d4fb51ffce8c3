"""Some of a fitted test's items, and the abilities at which to describe them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from nedelsky import population
from nedelsky.arrays import Floats, Ints
from nedelsky.errors import InputError
from nedelsky.fitting.fitted import FittedModel
from nedelsky.models.elimination import Elimination
from nedelsky.models.family import Family
from nedelsky.text import listed

# A curve has this many points, and reaches about this many SDs on either side of the mean.
POINTS, CURVE_REACH = 81, 4


@dataclass(frozen=True, eq=False)
class Form:
    """The items at `positions`, in the population that scores use as their prior.

    Every ability here is on the reported scale.
    """

    fit: FittedModel
    positions: Ints

    @classmethod
    def of(cls, fit: FittedModel, items: Iterable[str] | None) -> "Form":
        """The named items, or else all."""
        places = {item.name: position for position, item in enumerate(fit.test)}
        names = list(places if items is None else [items] if isinstance(items, str) else items)
        if unknown := [name for name in names if name not in places]:
            raise InputError(f"The model has no item {listed(unknown)}. It has {listed(list(places))}.")
        if not names:
            raise InputError("`items` is empty. Name some items, or leave it out for all.")
        return cls(fit, np.unique([places[name] for name in names]))

    @cached_property
    def prior(self) -> tuple[float, float]:
        """The mean and SD of ability."""
        pooled = population.pooled(self.fit.parameters, self.fit.group_shares)
        mean, log_sd = pooled[population.MEAN][0, 0], pooled[population.LOG_SD][0, 0]
        return float(self.fit.scale * mean), float(self.fit.scale * np.exp(log_sd))

    def line(self, theta: ArrayLike | None) -> Floats:
        """The abilities asked for, or else even steps between two whole numbers."""
        if theta is None:
            mean, sd = self.prior
            steps = np.arange(POINTS) - POINTS // 2
            return np.asarray(round(mean) + steps * max(round(CURVE_REACH * sd), 1) / steps[-1])
        given = np.ravel(theta)
        if not given.size or given.dtype.kind not in "iuf" or not np.isfinite(given).all():
            raise InputError("`theta` must hold one or more finite numbers.")
        return given.astype(float)

    def nodes(self, step: float = 0.15, reach: float = 6.0) -> tuple[Floats, Floats]:
        """Abilities, and the share of people at each. Both arguments are in SDs."""
        (mean, sd), z = self.prior, np.linspace(-reach, reach, round(2 * reach / step) + 1)
        density = np.exp(-(z**2) / 2)
        return mean + sd * z, density / density.sum()

    def option_chances(self, theta: Floats) -> Iterator[tuple[Family, Floats]]:
        """For all the test's families, the chances of the key and of each distractor."""
        for family in self.fit.measurement.families:
            values = family.values(family.gather(self.fit.parameters))
            yield family, family.model.option_chances(values, theta / self.fit.scale)

    def slot_chances(self, theta: Floats) -> Floats:
        """The same as one array, of all the test's items by slots by abilities."""
        chances = np.zeros((len(self.fit.test), self.fit.measurement.option_codes.max() + 1, len(theta)))
        for family, own in self.option_chances(theta):
            chances[family.items, : own.shape[1]] = own
        return chances

    def eliminated(self, theta: Floats) -> Floats:
        """In that shape, the chance of ruling the option out. NaN where the model has no such thing."""
        chances = np.full(
            (len(self.fit.test), self.fit.measurement.option_codes.max() + 1, len(theta)), np.nan
        )
        for family in self.fit.measurement.families:
            if isinstance(family.model, Elimination):
                values = family.values(family.gather(self.fit.parameters))
                own = family.model.eliminated(values, theta / self.fit.scale)[1]
                chances[family.items, 1 : 1 + own.shape[1]] = own
        return chances

    def item_curves(self, theta: Floats, curves: dict[str, Floats]) -> pl.DataFrame:
        """A row for each item and ability, from arrays of these items by abilities."""
        names = pl.Series([self.fit.test[position].name for position in self.positions])
        columns = {name: values.ravel() for name, values in curves.items()}
        item, place = np.divmod(np.arange(len(names) * len(theta)), len(theta))
        return pl.DataFrame({"item": names.gather(item), "theta": theta[place], **columns}, nan_to_null=True)
