"""Some of a fitted test's items, and the abilities at which to describe them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.classical.weights import is_pretest
from nedelsky.errors import InputError
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.reporting_scale import ReportingScale
from nedelsky.text import listed

# A curve has this many points, and reaches about this many SDs on either side of the mean.
POINTS, CURVE_REACH = 81, 4


@dataclass(frozen=True, eq=False)
class Subtest:
    """Some of the model's items. Abilities are the model's, except where they are said to be shown.

    Attributes:
        model: The fitted model.
        positions: The items' places in its test.
        counts: Whether each of those adds to the test's figures. A pretest item does only if it was named.
        credited_points: What everyone earns besides, for the items that are credited to all.
    """

    model: FittedModel
    positions: Ints
    counts: Bools
    credited_points: float = 0.0

    @classmethod
    def of(cls, model: FittedModel, items: Iterable[str] | None) -> Subtest:
        """The named items, or else all."""
        places = {item.name: position for position, item in enumerate(model.test)}
        names = list(places if items is None else [items] if isinstance(items, str) else items)
        if unknown := [name for name in names if name not in places]:
            raise InputError(f"The model has no item {listed(unknown)}. It has {listed(list(places))}.")
        if not names:
            raise InputError("`items` is empty. Name some items, or leave it out for all.")
        positions = np.unique([places[name] for name in names])
        if items is not None:
            return cls(model, positions, np.ones(len(positions), np.bool_))
        return cls(
            model, positions, ~is_pretest(model.test), sum(each.points for each in model.codes.credited)
        )

    def abilities(self, theta: ArrayLike | None, scale: ReportingScale) -> tuple[Floats, Floats]:
        """The abilities asked for, or else even steps: as the model has them, and as `scale` shows them."""
        if theta is None:
            mean, sd = self.model.prior
            steps = np.arange(POINTS) - POINTS // 2
            even = np.asarray(round(mean) + steps * max(round(CURVE_REACH * sd), 1) / steps[-1])
            return even, scale.location(even)
        given = np.ravel(theta)
        if not given.size or given.dtype.kind not in "iuf" or not np.isfinite(given).all():
            raise InputError("`theta` must hold one or more finite numbers.")
        return scale.ability(given.astype(float)), given.astype(float)

    def quadrature(self, step: float = 0.15, reach: float = 6.0) -> tuple[Floats, Floats]:
        """Nodes over the prior of the scores, and the share of people at each. The arguments are in SDs."""
        (mean, sd), z = self.model.prior, np.linspace(-reach, reach, round(2 * reach / step) + 1)
        density = np.exp(-(z**2) / 2)
        return mean + sd * z, density / density.sum()

    def item_curves(self, theta: Floats, curves: dict[str, Floats]) -> pl.DataFrame:
        """A row for each item and ability, from arrays of these items by abilities."""
        names = pl.Series([self.model.test[position].name for position in self.positions])
        columns = {name: values.ravel() for name, values in curves.items()}
        item, place = np.divmod(np.arange(len(names) * len(theta)), len(theta))
        return pl.DataFrame({"item": names.gather(item), "theta": theta[place], **columns}, nan_to_null=True)
