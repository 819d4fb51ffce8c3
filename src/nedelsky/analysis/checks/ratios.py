"""The test of monotone option ratios (section 7 of the Nedelsky paper). It needs no fit.

Of those who chose the key or one distractor, the share who chose the key must not fall as the rest score
rises. The paper's rank correlation has no null distribution, so the p-value is that of an isotonic fit.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
from scipy.optimize import isotonic_regression
from scipy.special import chdtri, xlogy

from nedelsky.analysis.checks.refit import sheets_to_test
from nedelsky.analysis.checks.rest_scores import RestScores, cluster_residuals, merged
from nedelsky.arrays import Floats, Ints
from nedelsky.data import Responses
from nedelsky.fitting.adaptive import is_adaptive
from nedelsky.fitting.result import Fit
from nedelsky.inference.answers import AnswerLists
from nedelsky.inference.clusters import DesignEffect
from nedelsky.inference.sampling import counted_sheets, ratio
from nedelsky.models import MODELS
from nedelsky.models.measurement import MeasurementModel
from nedelsky.significance import LEVEL, critical, holm, upper_tail, verdicts

# A band has this many answers, unless that would make fewer or more bands than these.
BAND_SIZE, BANDS = 30, (3, 20)
# The null is drawn in these stages, until this many draws are as extreme as the data (Besag and Clifford).
DRAWS, ENOUGH = (40, 4000), 10
# A test that would probably miss a fall of this much, from the lower half to the upper, clears no option.
GROSS = 0.3


def option_ratios(source: Responses | Fit, *, distractor_pairs: bool = False) -> pl.DataFrame:
    """Test whether the key loses ground to a distractor anywhere as the rest score rises.

    Args:
        source: The sheets, or a fit that holds them.
        distractor_pairs: Also test each distractor against each other, for a share that neither only rises
            nor only falls. The models with one slope an item and no `tau` rule that out.

    Returns:
        A row for each distractor, and for each of an item's several marks against the next above it.
        `violated` is null where there was no test, or one too weak to clear it.

    Example:
        >>> import nedelsky as nd
        >>> option_ratios(nd.simulate(500, 20, seed=1).responses)["violated"].sum()
        0
    """
    data = counted_sheets(sheets_to_test(source))
    items = [replace(item, model=None, modelled_as=()) for item in data.items]
    answers = AnswerLists.of(data, MeasurementModel(MODELS["nedelsky"], items).option_codes)
    # Sampling by ability or group leaves the shares monotone, so weights would only add noise.
    rest = RestScores(answers)
    tally = rest.tally(np.sign(answers.weights)).astype(int)
    item, first, second = np.array(
        [
            (item, *pair)
            for item, size in enumerate(answers.n_categories)
            for pair in combinations(range(size), 2)
            if (pair[1] == pair[0] + 1 if items[item].scores else distractor_pairs or pair[0] == 0)
        ]
    ).T
    chose = tally[item, :, first]
    either = chose + tally[item, :, second]
    n = either.sum(1)
    bands = merged(either, np.clip(BAND_SIZE, n / BANDS[1], n / BANDS[0]).clip(1))
    effect = _design_effect(rest, item, np.stack([first, second], axis=1), bands)
    inflation = np.ones(len(n)) if effect is None else np.nan_to_num(effect.inflation, nan=1.0)
    rng, results, earns_more = np.random.default_rng(0), [], answers.credit[item, first] > 0
    for band_of, top, bottom, must_rise, scale in zip(
        bands, chose, either, earns_more, inflation, strict=True
    ):
        chosen, sizes = np.bincount(band_of, top).astype(int), np.bincount(band_of, bottom).astype(int)
        results.append(_test(chosen, sizes, must_rise, rng, scale))
    correlation, g2, p = np.array(results).T
    if effect is not None:
        # The design effect is itself an estimate. F allows for that, in a chi-square of the same p-value.
        df = bands[:, -1].clip(1).astype(float)
        p = effect.p(p, inflation * chdtri(df, p.clip(1e-300)), df)
    if is_adaptive(data):
        p = np.full_like(p, np.nan)
    adjusted = holm(p)
    table = {
        "item": answers.names.gather(item),
        "option": answers.labels(item, second),
        "against": answers.labels(item, first),
        "n": n,
        "bands": (bands[:, -1] + 1) * (n > 0),
        "rank_correlation": correlation,
        "g2": g2,
        "p": p,
        "p_adjusted": adjusted,
        "violated": verdicts(p, adjusted < LEVEL, GROSS**2 * n / inflation >= critical(p)),
    }
    return pl.DataFrame(table, nan_to_null=True)


def _design_effect(rest: RestScores, items: Ints, pairs: Ints, bands: Ints) -> DesignEffect | None:
    """For each item and pair of categories, that of the test that their shares are constant."""
    if (clusters := rest.answers.clusters) is None:
        return None
    figures, is_counted = np.zeros((3, len(items))), np.sign(rest.answers.weights)
    for pair in np.unique(pairs, axis=0):
        rows, band_of = (pairs == pair).all(1), np.zeros((rest.answers.data.n_items, rest.size), int)
        band_of[items[rows]] = bands[rows]
        counts = rest.tally_clusters(band_of, clusters, is_counted)[..., pair][items[rows]]
        sizes = counts.sum((1, 3))[:, None]
        share = ratio(counts[..., 0].sum((1, 2)), sizes.sum((1, 2)))[:, None, None]
        residuals = cluster_residuals(counts)[..., 0]
        # What a cluster adds to all bands alike only moves the constant.
        residuals -= residuals.sum(2, keepdims=True) * ratio(sizes, sizes.sum(2, keepdims=True))
        totals = np.nan_to_num(ratio(residuals, np.sqrt(sizes * share * (1 - share))))
        figures[:, rows] = DesignEffect.of(totals, counts.sum((2, 3)), bands[rows, -1].astype(float))
    return DesignEffect(*figures)


def _test(
    chose: Ints, sizes: Ints, must_rise: bool, rng: np.random.Generator, inflation: float = 1.0
) -> tuple[float, float, float]:
    """The rank correlation, the deviance from the nearest monotone shares over its `inflation`, and p."""
    if len(sizes) < 2:
        return np.nan, np.nan, np.nan
    shares = chose / sizes
    ranks = np.sign(shares[:, None] - shares).sum(1)
    correlation = np.corrcoef(ranks, np.arange(len(ranks)))[0, 1] if ranks.any() else np.nan
    directions = [chose] if must_rise else [chose, sizes - chose]
    deviance = _deviances(np.array(directions), sizes) / inflation
    p = max(_p_value(g2, each.sum(), sizes, rng) for g2, each in zip(deviance, directions, strict=True))
    return correlation, float(deviance.min()), p


def _deviances(chose: Ints, sizes: Ints) -> Floats:
    """For each row, twice the log-likelihood that is lost by making its shares non-decreasing."""
    # Lifting each row above the last lets one regression serve them all.
    shares, lift = chose / sizes, 2.0 * np.arange(len(chose))[:, None]
    rising = isotonic_regression((shares + lift).ravel(), weights=np.tile(sizes, len(chose))).x
    fitted = (rising.reshape(shares.shape) - lift).clip(0, 1)
    saturated, monotone = (xlogy(chose, each) + xlogy(sizes - chose, 1 - each) for each in (shares, fitted))
    # Rounded, so that equal tables tie.
    return np.asarray(2 * (saturated - monotone).sum(1).clip(0).round(6))


def _p_value(g2: float, n_chose: int, sizes: Ints, rng: np.random.Generator) -> float:
    """The chance of so large a deviance when the share is constant, which is the least favourable case."""
    if g2 == 0:
        return 1.0
    for n_draws in DRAWS:
        null = _deviances(rng.multivariate_hypergeometric(sizes, n_chose, n_draws), sizes)
        if (extreme := (null >= g2).sum()) >= ENOUGH:
            return float((extreme + 1) / (n_draws + 1))
    # Adjusting for hundreds of tests needs smaller p-values than draws can reach.
    mean, sd = null.mean(), null.std()
    return float(upper_tail((g2 - mean) / sd, np.mean((null - mean) ** 3) / sd**3))
