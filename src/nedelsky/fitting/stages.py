"""Finds the optimum in stages, so that only the last few steps pay for everyone on the finest grid."""

from collections.abc import Iterator

from nedelsky.engine.information import THINNED_FROM
from nedelsky.engine.sheets import People
from nedelsky.fitting import hyperparameters
from nedelsky.fitting.estimate import CLOSE, COARSE, CRUDE, FINE, ROUGH, Estimate
from nedelsky.fitting.structure import Structure
from nedelsky.models.shrinkage import Means

# The first sample gives a typical item this many answers. Each later one is this many times as large.
FIRST_SAMPLE, GROWTH = 3000, 12


def estimate(structure: Structure, sheets: People, answers: float, *, shrink: bool) -> Estimate:
    """The posterior mode or, without `shrink`, the maximum likelihood.

    Args:
        structure: The model, at its start values.
        sheets: The people.
        answers: The number of answers that a typical item has.
        shrink: Whether to use the priors, whose hyperparameters are learnt on the way.
    """
    samples = _samples(sheets, answers)
    found = Estimate.starting(structure, next(samples), shrink=shrink)
    is_marginal = structure.means is Means.MARGINAL

    for tolerance in hyperparameters.ROUNDS if is_marginal else ROUGH if shrink else ROUGH[:1]:
        if is_marginal:
            found = hyperparameters.variational_round(found, tolerance)
        else:
            found = found.climbed(tolerance, COARSE)
            found = found.with_learnt_widths() if shrink else found
        if simpler := structure.simplified(found.x):
            return estimate(simpler, sheets, answers, shrink=shrink)
    if is_marginal:
        found = hyperparameters.held(found)
    if second := next(samples, None):
        found = found.on(second).climbed(ROUGH[0], COARSE)
    found = found.informed(CRUDE).climbed(CLOSE, COARSE)
    if simpler := structure.simplified(found.x):
        return estimate(simpler, sheets, answers, shrink=shrink)
    for sample in samples:
        found = found.on(sample)
        # Here a better metric costs about two passes, and saves more.
        if len(sample.weights) > THINNED_FROM:
            found = found.informed(COARSE)
        found = found.climbed(CLOSE, COARSE)
    found = found.climbed(CLOSE, FINE, afresh=True).finished(standardise=shrink)
    # The discounts push the class far from the origin, and its prior holds back a share of each step home.
    return found.standardised().standardised() if is_marginal else found


def _samples(sheets: People, answers: float) -> Iterator[People]:
    share = FIRST_SAMPLE / answers
    while share < 1 / 3:
        yield sheets.sample(share)
        share *= GROWTH
    yield sheets
