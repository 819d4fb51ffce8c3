"""Learns the items' population with each item's own parameters integrated out.

At the joint mode, a population scores well if it lets its items fit noise. With few people to an item that
reward outweighs the data, and the population's means run away. Integrating over each item's parameters
removes the reward. The means so found are then held while the items go to their mode.
"""

from dataclasses import replace

from nedelsky.arrays import Floats
from nedelsky.engine.arrow import Arrow
from nedelsky.engine.optimise import LBFGS
from nedelsky.fitting.estimate import COARSE, Estimate
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.models import shrinkage
from nedelsky.models.shrinkage import Means
from nedelsky.models.variational import AveragedFamily

# The joint mode serves if a typical item has this many answers, and there are this many people to an item,
MANY_ANSWERS, PEOPLE_AN_ITEM = 200, 8
# unless a typical sheet has this many answers. Abilities are then so precise that a pinned mean would visibly
# bend their scale.
LONG_SHEET = 100
# Tolerances, as in `ROUGH`. The items' posteriors and the priors' widths are renewed before each.
ROUNDS = (3.0, 1.0, 0.3, 0.1)


def suited(answers_an_item: float, answers_a_sheet: float) -> Means:
    """How to find the means of the items' population, for a design with these typical numbers of answers."""
    is_ample = answers_an_item >= max(MANY_ANSWERS, PEOPLE_AN_ITEM * answers_a_sheet)
    return Means.JOINT if is_ample and answers_a_sheet < LONG_SHEET else Means.MARGINAL


def item_covariances(found: Estimate) -> list[Floats]:
    """For each family, its items' posterior covariances given the abilities and the shared parameters."""
    marginal = found.marginal
    terms = [*found.evaluation.information, *(prior.blocks for prior in found.priors)]
    posterior, positions = Arrow(marginal.sparsity, terms), marginal.layout.positions
    return [
        posterior.conditional_covariance(family.gather(positions)) for family in marginal.measurement.families
    ]


def _averaged(found: Estimate) -> list[AveragedFamily]:
    return list(
        map(AveragedFamily.of, found.marginal.measurement.families, item_covariances(found), strict=True)
    )


def prepared(found: Estimate) -> Estimate:
    """The start values, with the priors' SDs already learnt if any is that of a slope.

    Such an SD implies a unit of ability. If it is far out, the first round warps the abilities to suit it.
    """
    kinds = (kind for part in found.marginal.measurement.parts for kind in part.model.parameters)
    return found.with_learnt_widths().with_learnt_widths() if any(kind.is_slope for kind in kinds) else found


def variational_round(found: Estimate, tolerance: float) -> Estimate:
    """Renew the items' posterior covariances, and move their means and the hyperparameters to suit.

    Few people hardly fix the origin and unit of the scale, which the approximation's error could then drag
    anywhere. So the means are restrained within a round, and the scale is restored after it.
    """
    marginal = found.marginal
    averaged = replace(
        found,
        marginal=replace(marginal, measurement=marginal.measurement.with_families(_averaged(found))),
        priors=[*found.priors, *shrinkage.restraint(marginal.measurement, marginal.layout, found.x)],
    )
    averaged = averaged.moved(found.x).maximised(tolerance, COARSE)
    priors = averaged.with_learnt_widths().priors[: len(found.priors)]
    if not marginal.held:
        priors = shrinkage.stretched(marginal.measurement, priors, averaged.reference_moments()[1])
    return replace(averaged, marginal=marginal, priors=priors).standardised()


def held(found: Estimate) -> Estimate:
    """The same point, with the hyperparameters and the discounts from averaging held as they now are."""
    measurement, positions, theta = (
        found.marginal.measurement,
        found.marginal.layout.positions,
        found.grid.theta.nodes,
    )
    families = [each.frozen(found.x[each.gather(positions)], theta) for each in _averaged(found)]
    found = _under(
        found, replace(found.marginal, measurement=measurement.with_families(families), means=Means.HELD)
    )
    return found.moved(found.x)


def for_errors(found: Estimate) -> Estimate:
    """The same point, with the reference group free if the means are held.

    Were both held, the origin and the unit of the scale would seem to be known better than the people show.
    """
    if found.marginal.means is not Means.HELD:
        return found
    return _under(found, replace(found.marginal, means=Means.SET_SCALE))


def _under(found: Estimate, marginal: MarginalModel) -> Estimate:
    learnt = {prior.pool: prior.learnt for prior in found.priors}
    priors = [replace(prior, learnt=learnt[prior.pool]) for prior in marginal.priors(found.settings)]
    return replace(found, marginal=marginal, priors=priors, optimiser=LBFGS(marginal.sparsity))
