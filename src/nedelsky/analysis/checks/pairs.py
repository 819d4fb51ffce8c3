"""Residual dependence between pairs of items: Yen's Q3, adjusted for the estimation of ability.

Residuals about estimated abilities correlate negatively even when the model holds. Averaging their product
over each person's posterior removes that bias: it adds the covariance of the two expected credits.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl

from nedelsky.analysis.checks.refit import Refit, refitted
from nedelsky.arrays import Ints
from nedelsky.fitting.adaptive import is_adaptive
from nedelsky.fitting.result import Fit
from nedelsky.inference.answers import AnswerLists
from nedelsky.inference.clusters import DesignEffect, leverage_correction
from nedelsky.inference.residual_products import PairSums, ResidualProducts, pair_counts
from nedelsky.inference.sampling import ratio
from nedelsky.significance import LEVEL, critical, holm, upper_tail, verdicts
from nedelsky.threads import serial_blas

# A pair is tested if this many people answered both items.
FEWEST = 20
# The least `q3` that matters.
MATTERS = 0.1
# A test that would probably miss a `q3` of this size clears no pair.
GROSS = 0.3


def item_dependence(fit: Fit) -> pl.DataFrame:
    """Test whether pairs of items go together more than ability explains.

    Args:
        fit: A fit that holds its sheets.

    Returns:
        A row for each pair that at least 20 people answered, with the correlation `q3` of its residuals.
        `dependent` is null where there was no test, or one too weak to clear the pair.

    Example:
        >>> import nedelsky as nd
        >>> item_dependence(nd.fit(nd.simulate(500, 20, seed=1).responses)).height
        190
    """
    return item_dependence_of(refitted(fit))


@serial_blas()
def item_dependence_of(refit: Refit) -> pl.DataFrame:
    """`item_dependence`, once the model has been refitted."""
    answers = AnswerLists.of(refit.data, refit.model.categories)
    first, second, n = _tested_pairs(answers)
    products = ResidualProducts(refit.model, answers, first, second)
    sums = products.total()
    variance, squares = sums.variance, sums.first_square * sums.second_square
    z, q3 = ratio(sums.product, np.sqrt(variance)), ratio(sums.product, np.sqrt(squares)).clip(-1, 1)
    p = upper_tail(z, ratio(sums.third_cumulant, variance**1.5))
    if answers.clusters is not None:
        effect = _design_effect(products.by_cluster(answers.clusters), sums)
        p, z = effect.p(p, z**2, sides=1), z / np.sqrt(effect.inflation)
        variance = variance * effect.inflation
    if is_adaptive(answers.data):
        p = np.full_like(p, np.nan)
    adjusted, has_power = holm(p), GROSS**2 * squares >= critical(p) * variance
    table = {
        "item": answers.names.gather(first),
        "other_item": answers.names.gather(second),
        "n": n,
        "q3": q3,
        "z": z,
        "p": p,
        "p_adjusted": adjusted,
        "dependent": verdicts(p, (adjusted < LEVEL) & (q3 >= MATTERS), has_power),
    }
    return pl.DataFrame(table, nan_to_null=True)


def _tested_pairs(answers: AnswerLists) -> tuple[Ints, Ints, Ints]:
    """The two items of each pair to test, and how many people answered both."""
    counts = pair_counts(answers)
    first, second = np.nonzero(counts >= FEWEST)
    return first, second, counts[first, second].astype(int)


def _design_effect(clusters: Iterable[PairSums], everyone: PairSums) -> DesignEffect:
    """From the scatter of the clusters' sums about their shares of the total."""
    scatter, squared_shares = np.zeros((2, len(everyone.product)))
    for cluster in clusters:
        share = ratio(cluster.variance, everyone.variance)
        scatter += (cluster.product - share * everyone.product) ** 2 * leverage_correction(share)
        squared_shares += share**2 * leverage_correction(share)
    return DesignEffect(ratio(scatter, everyone.variance), ratio(np.ones(1), squared_shares).clip(1))
