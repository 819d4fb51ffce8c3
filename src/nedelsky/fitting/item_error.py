"""What not knowing the items adds to the error of an ability.

The class sets the origin and the unit of its own scale, so those have no error. Two errors remain.
Each item's parameters are uncertain on their own, which widens every score's error by a share. And a pinned
mean, such as that of `tau`, is uncertain for all items at once, which bends the scale: however long the test,
that error stays.
"""

from dataclasses import dataclass, replace

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.engine.likelihood import SMALLEST
from nedelsky.fitting import hyperparameters
from nedelsky.fitting.estimate import COARSE, Estimate
from nedelsky.models.family import fisher_sums
from nedelsky.models.measurement import MEANS

# The abilities at which the errors are found.
ABILITIES = np.linspace(-3.0, 3.0, 25)
# With few answers, a pinned mean's SD is this many between-item SDs. With this many answers to an item, its
# variance is half that. Both were tuned on simulated classes, with other seeds than `class_study.py` uses.
DOUBT, HALVING_ANSWERS = 1.4, 100
TOLERANCE = 0.1
_NO_INFORMATION = 1e-12


@dataclass(frozen=True, eq=False)
class ItemError:
    """The two errors, at each of `ABILITIES` on the grid's scale.

    Attributes:
        inflation: The share that the items' own errors add to the variance of an ML score.
        distortion: The SD that the scale's shape adds. That is how far the score moves when the pinned means
            rise by their SD, joined with how far a typical score moves: a model that is not quite right bends
            the scale by about as much, though not in just the same places.
    """

    inflation: Floats
    distortion: Floats

    @classmethod
    def of(cls, found: Estimate, answers: float) -> ItemError:
        """By the delta method, for a fit whose typical item has this many `answers`."""
        marginal, moved = found.marginal, _with_higher_means(found, answers)
        information, variance, shift = np.zeros((3, len(ABILITIES)))
        covariances = hyperparameters.item_covariances(found)
        for family, covariance in zip(marginal.measurement.exact().families, covariances, strict=True):
            index = family.gather(marginal.layout.positions)
            curves = family.curves(found.x[index], ABILITIES)
            prob, rates, second = family.rates(found.x[index], ABILITIES)
            # The expected fall in the score for ability, for a unit of each parameter.
            cross = np.einsum("ipcq,icq->ipq", curves.dlog, rates)
            information += fisher_sums(prob, rates, second)[0].sum(0)
            variance += (covariance @ cross * cross).sum((0, 1))
            changes = np.log((family.chances(moved[index], ABILITIES) + SMALLEST) / (curves.prob + SMALLEST))
            shift -= (rates * changes).sum((0, 1))
        # The 1 is the information in the population's normal prior.
        distortion, nodes = shift / (information + 1), found.grid.theta.nodes
        mean_square = np.average(
            np.interp(nodes, ABILITIES, distortion) ** 2, weights=found.evaluation.people.sum(0)
        )
        return cls(variance / (information + _NO_INFORMATION), np.sqrt(distortion**2 + mean_square))

    def widened(self, theta: Floats, errors: Floats, prior_sd: float) -> Floats:
        """The `errors` of the scores `theta`, with the items' added.

        A score that is shrunk towards a prior with this SD is inflated only in the share that is not shrunk.
        """
        kept = (1 - (errors / prior_sd) ** 2).clip(0) if np.isfinite(prior_sd) else 1.0
        inflation, distortion = (
            np.interp(theta, ABILITIES, each) for each in (self.inflation, self.distortion)
        )
        return np.asarray(np.sqrt(errors**2 * (1 + kept * inflation) + distortion**2))


def _with_higher_means(found: Estimate, answers: float) -> Floats:
    """The estimates, had each pinned mean been one SD higher."""
    positions, x = found.marginal.layout.positions, found.x.copy()
    for part in found.marginal.measurement.parts:
        for kind, mean in zip(part.varying, positions[part.prefix + MEANS], strict=True):
            if kind.pinned is not None:
                members = positions[part.prefix + kind.name]
                moved = np.r_[mean, members[(members >= 0) & found.marginal.layout.free[members]]]
                x[moved] += DOUBT * kind.between / np.sqrt(1 + answers / HALVING_ANSWERS)
    if np.array_equal(x, found.x):
        return x
    # The copy keeps what the refit learns of the curvature out of the fit's own memory.
    start = replace(found, optimiser=found.optimiser.scaled(1.0, found.priors), evaluation=found.at(x))
    return start.maximised(TOLERANCE, COARSE, afresh=True).standardised().x
