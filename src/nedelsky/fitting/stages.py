"""Finds the optimum in stages, so that only the last few steps pay for everyone on the finest grid."""

from collections.abc import Iterator

from nedelsky.engine.patterns import Patterns
from nedelsky.fitting import hyperparameters
from nedelsky.fitting.estimate import CLOSE, COARSE, FINE, ROUGH, Estimate
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.fitting.settings import Settings
from nedelsky.models.shrinkage import Means

# The first sample gives a typical item this many answers. Each later one is this many times as large, for
# one trait and for two.
FIRST_SAMPLE, GROWTH = 3000, {1: 12, 2: 6}


def estimate(
    marginal: MarginalModel, patterns: Patterns, answers: float, settings: Settings, *, whole: bool = False
) -> Estimate:
    """The posterior mode or, without priors, the maximum likelihood.

    Args:
        marginal: The model, at its start values.
        patterns: The people.
        answers: The number of answers that a typical item has.
        settings: Whether there are priors. Their hyperparameters are learnt on the way.
        whole: Whether to keep even the parts of the model that seem not to be there.
    """
    samples = _samples(patterns, answers, GROWTH[marginal.n_traits])
    found = Estimate.starting(marginal, next(samples), settings)
    is_marginal = marginal.means is Means.MARGINAL
    if is_marginal:
        found = hyperparameters.prepared(found)

    for tolerance in hyperparameters.ROUNDS if is_marginal else ROUGH if settings.priors else ROUGH[:1]:
        if is_marginal:
            found = hyperparameters.variational_round(found, tolerance)
        else:
            found = found.maximised(tolerance, COARSE)
            found = found.with_learnt_widths() if settings.priors else found
        if not whole and (simpler := marginal.simplified(found.x)):
            return _simpler_or_whole(simpler, marginal, patterns, answers, settings)
    if is_marginal:
        found = hyperparameters.held(found)
    for sample in samples:
        found = found.preconditioned().on(sample).maximised(ROUGH[0], COARSE)
    found = found.maximised(CLOSE, COARSE)
    if not whole and (simpler := marginal.simplified(found.x)):
        return _simpler_or_whole(simpler, marginal, patterns, answers, settings)
    found = found.maximised(CLOSE, FINE, afresh=True).finished()
    # The discounts push the class far from the origin, and its prior holds back a share of each step home.
    return found.standardised().standardised() if is_marginal else found


def _simpler_or_whole(
    simpler: MarginalModel, whole: MarginalModel, patterns: Patterns, answers: float, settings: Settings
) -> Estimate:
    """The simpler model's optimum, unless that shows that the dropped part was needed after all."""
    found = estimate(simpler, patterns, answers, settings)
    if simpler.rule.suffices(found.marginal.layout.named(found.x)):
        return found
    return estimate(whole, patterns, answers, settings, whole=True)


def _samples(patterns: Patterns, answers: float, growth: int) -> Iterator[Patterns]:
    share = FIRST_SAMPLE / answers
    while share < 1 / 3:
        yield patterns.sample(share)
        share *= growth
    yield patterns
