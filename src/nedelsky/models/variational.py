"""Item curves averaged over the uncertainty in the items' parameters, for variational Bayes.

Give each item's parameters a normal posterior, and put the posterior mean of each log probability in place of
its value at one point. The likelihood then no longer rewards an item for fitting noise, and maximising it
finds the posterior means (Blei, Kucukelbir and McAuliffe, 2017).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.engine.factors import Curves
from nedelsky.engine.likelihood import SMALLEST
from nedelsky.models.base import Values
from nedelsky.models.family import Family

# Averaging changes a log curve smoothly, so the change is found at these shares of the way from the middle
# of the grid to its ends, and interpolated.
KNOTS = np.array([-0.7, -0.4, -0.22, -0.07, 0.07, 0.22, 0.4, 0.7])
# The width, in ability, of the curve that replaces each corner.
ROUNDING = 0.2

CurvesOf = Callable[[Values, Floats], Curves]


@dataclass(frozen=True, eq=False)
class AveragedFamily(Family):
    """A family whose chances are geometric means over its posterior, and so add up to less than 1.

    Attributes:
        offsets: Points by items by parameters: the sigma points of the unscented transform, less the
            posterior mean. The first is the mean itself.
    """

    offsets: Floats

    @classmethod
    def of(cls, family: Family, covariances: Floats) -> AveragedFamily:
        """`covariances` is items by parameters by parameters."""
        variances, axes = np.linalg.eigh(covariances)
        # Unlike Cholesky's, the symmetric root does not depend on the order of an item's options.
        roots = axes * np.sqrt(variances.clip(0) * variances.shape[1])[:, None] @ axes.mT
        offsets = np.concatenate([np.zeros_like(roots[:, :1]), roots, -roots], axis=1).swapaxes(0, 1)
        return cls(family.model, family.prefix, family.items, family.shape, family.constants, offsets)

    def curves(self, gathered: Floats, theta: Floats) -> Curves:
        return self._averaged(self.model.curves, gathered, theta)

    def knowing(self, gathered: Floats, theta: Floats) -> Curves:
        return self._averaged(self.model.knowing, gathered, theta)

    def frozen(self, gathered: Floats, theta: Floats) -> DiscountedFamily:
        """With the change that averaging makes at these parameters, on a grid with these nodes."""
        knots = _knots(theta)
        log_discounts, _ = self._changes(self.model.curves, gathered, knots)
        family = self.model, self.prefix, self.items, self.shape, self.constants
        return DiscountedFamily(*family, knots, log_discounts)

    def _averaged(self, curves_of: CurvesOf, gathered: Floats, theta: Floats) -> Curves:
        knots, centre = _knots(theta), curves_of(self.values(gathered), theta)
        of_logs, of_dlog = (
            _between(knots, each, theta) for each in self._changes(curves_of, gathered, knots)
        )
        return Curves(centre.prob * np.exp(of_logs), centre.dlog + of_dlog)

    def _changes(self, curves_of: CurvesOf, gathered: Floats, knots: Floats) -> tuple[Floats, Floats]:
        """What averaging adds to the log probabilities, and to their derivatives."""
        n_points = len(self.offsets)
        weights = np.r_[1 - n_points, np.ones(n_points - 1)] / (n_points - 1)

        def change(at_points: Floats) -> Floats:
            return np.reshape(
                weights @ at_points.reshape(n_points, -1), (len(gathered), *at_points.shape[1:])
            )

        constants = {name: np.concatenate([each] * n_points) for name, each in self.constants.items()}
        points = curves_of({**self.values(np.concatenate(gathered + self.offsets)), **constants}, knots)
        return change(np.log(points.prob + SMALLEST)), change(points.dlog)


@dataclass(frozen=True, eq=False)
class DiscountedFamily(Family):
    """A family whose chances are lowered by a fixed share, greatest where its curves are least known.

    Far from everyone else, a person could have the items bent to suit their sheet at almost no cost. The
    discount takes that reward away as averaging does, and needs only one evaluation of the curves.

    Attributes:
        knots: Abilities.
        log_discounts: Items by categories by those knots.
    """

    knots: Floats
    log_discounts: Floats

    def curves(self, gathered: Floats, theta: Floats) -> Curves:
        return self._discounted(super().curves(gathered, theta), theta)

    def knowing(self, gathered: Floats, theta: Floats) -> Curves:
        return self._discounted(super().knowing(gathered, theta), theta)

    def _discounted(self, curves: Curves, theta: Floats) -> Curves:
        log_discounts = _between(self.knots, self.log_discounts[:, : curves.prob.shape[1]], theta)
        return Curves(curves.prob * np.exp(log_discounts), curves.dlog)


def _knots(theta: Floats) -> Floats:
    return np.asarray((theta[0] + theta[-1]) / 2 + (theta[-1] - theta[0]) / 2 * KNOTS)


def _between(knots: Floats, values: Floats, theta: Floats) -> Floats:
    """Interpolate the last axis of `values` linearly, with rounded corners, and level beyond the ends.

    A polynomial would swing between the knots, and sharp corners make the quadrature depend on the grid.
    """
    ramps = ROUNDING * np.logaddexp(0.0, (theta - knots[:, None]) / ROUNDING)
    steps = -np.diff(ramps, axis=0) / np.diff(knots)[:, None]
    weights = -np.diff(steps, axis=0, prepend=1.0, append=0.0)
    return np.reshape(values.reshape(-1, len(knots)) @ weights, (*values.shape[:-1], len(theta)))
