"""Observed against expected option counts by rest score, after Orlando and Thissen's (2000) S-X2.

Their expected counts come from the distribution of the rest score, which takes a recursion for each pattern
of blanks. Here each person adds their own chance of each option, given their other answers. That has the
same expectation, and costs the same for each answer whatever the design.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from scipy.special import chdtrc

from nedelsky.analysis.checks.pearson import Bands, Pearson
from nedelsky.analysis.checks.refit import Refit, refitted
from nedelsky.analysis.checks.rest_scores import RestScores, merged
from nedelsky.arrays import Bools, Floats
from nedelsky.fitting.adaptive import is_adaptive
from nedelsky.fitting.result import Fit
from nedelsky.inference.answers import AnswerLists
from nedelsky.inference.hat_matrix import hat_blocks
from nedelsky.inference.leave_one_out import leave_one_out_totals
from nedelsky.inference.sampling import ratio
from nedelsky.inference.weighted_sheets import WeightedSheets
from nedelsky.significance import LEVEL, critical, holm, verdicts
from nedelsky.threads import serial_blas

# An item with n answers has about the cube root of n bands, up to this many.
MOST_BANDS = 10
# Scores are whole numbers, so a band may close once it has this share of its intended size.
FULL = 0.8
# The least `rmsd` that matters.
MATTERS = 0.04
# A test that would probably miss an `rmsd` of this size clears no item.
GROSS = 0.2


@dataclass(frozen=True, eq=False)
class ItemFit:
    """What `nedelsky.item_fit` found. A figure that is undefined is null.

    Attributes:
        items: For each item the test, its effect size `rmsd`, and whether it is a `misfit`. That is
            null where there was no test, or one too weak to clear the item.
        shares: The observed and expected share of each option, in each item's bands of rest score.
    """

    items: pl.DataFrame
    shares: pl.DataFrame

    def tables(self) -> dict[str, pl.DataFrame]:
        """Gather the tables for writing.

        Returns:
            Each table, under the stem of its file's name.
        """
        return {"fit_items": self.items, "fit_shares": self.shares}


def item_fit(fit: Fit) -> ItemFit:
    """Compare the options that people chose with the model's predictions, in bands of rest score.

    Args:
        fit: A fit that holds its sheets.

    Returns:
        The tables `items`, with a test for each item, and `shares`, with the figures behind each test.

    Example:
        >>> import nedelsky as nd
        >>> item_fit(nd.fit(nd.simulate(500, 20, seed=1).responses)).items["misfit"].sum()
        0
    """
    return item_fit_of(refitted(fit))


@serial_blas()
def item_fit_of(refit: Refit) -> ItemFit:
    """`item_fit`, once the model has been refitted."""
    model = refit.model
    answers = AnswerLists.of(refit.data, model.categories)
    rest, weights = RestScores(answers), answers.weights
    tally = rest.tally(weights)
    head_counts, squares = (
        (tally if np.array_equal(each, weights) else rest.tally(each)).sum(2)
        for each in (np.sign(weights), weights**2)
    )
    n = head_counts.sum(1)
    band_of = merged(head_counts, (FULL * n / np.cbrt(n).clip(1, MOST_BANDS)).clip(1))
    # Items by bands by rest scores.
    members = (band_of[:, None] == np.arange(band_of.max() + 1)[:, None]) & (head_counts[:, None] > 0)

    chances = answers.floored(model.probabilities(model.abilities))
    sheets = WeightedSheets(model, refit.data)
    people, evaluation = leave_one_out_totals(sheets, answers, rest.of, band_of)
    counts = members @ tally
    mass = counts.sum(2, keepdims=True)
    # Each band's effective size (Kish's), and its observed and expected shares.
    ratios = (
        ratio(mass**2, members @ squares[..., None])[..., 0],
        ratio(counts, mass),
        ratio(people @ chances.mT, mass),
    )
    sizes, observed, expected = map(np.nan_to_num, ratios)
    bands = Bands(sizes, observed, expected, people)
    pearson = Pearson(bands, partial(hat_blocks, sheets, evaluation, settings=refit.settings))
    chi_square, df = pearson.statistic()
    p = chdtrc(df, chi_square)
    if answers.clusters is not None:
        by_cluster = rest.tally_clusters(band_of, answers.clusters, weights)
        effect = pearson.design_effect(by_cluster)
        p, chi_square = effect.p(p, chi_square, df), chi_square / effect.inflation
        bands = bands._replace(sizes=sizes / np.nan_to_num(effect.inflation, nan=1.0)[:, None])
    if is_adaptive(answers.data):
        p = np.full_like(p, np.nan)
    return ItemFit(
        _items(answers, n, bands, chi_square, df, p),
        _shares(answers, head_counts, members, bands, model.abilities),
    )


def _items(
    answers: AnswerLists, n: Floats, bands: Bands, chi_square: Floats, df: Floats, p: Floats
) -> pl.DataFrame:
    """`rmsd` is an option's root mean square gap between the two shares, less what sampling would give."""
    mass = bands.people.sum(2, keepdims=True)
    gaps = ratio((mass * ((bands.observed - bands.expected) ** 2 - bands.variances)).sum(1), mass.sum(1))
    rmsd = np.sqrt(gaps.max(1).clip(0))
    # A share's variance is at most a quarter, so a gap adds at least this to the statistic.
    has_power = 4 * GROSS**2 * bands.sizes.sum(1) >= critical(p, df) - df
    # Rounding gives a tie, such as an item of two categories always has, to the key.
    worst = answers.labels(np.arange(len(n)), gaps.round(12).argmax(1))
    table = {
        "item": answers.names,
        "n": n.astype(int),
        "chi_square": chi_square,
        "df": df,
        "p": p,
        "p_adjusted": holm(p),
        "rmsd": rmsd,
        "worst_option": worst.scatter(np.flatnonzero(~(rmsd > 0)), None),
        "misfit": verdicts(p, (holm(p) < LEVEL) & (rmsd >= MATTERS), has_power),
    }
    return pl.DataFrame(table, nan_to_null=True)


def _shares(
    answers: AnswerLists, head_counts: Floats, members: Bools, bands: Bands, theta: Floats
) -> pl.DataFrame:
    """`z` is the band's mean ability, going by the other answers, in SDs from the mean of all bands."""
    everyone = bands.people.sum((0, 1))
    theta = (theta - np.average(theta, weights=everyone)) / np.sqrt(np.cov(theta, aweights=everyone, ddof=0))
    at = item, band, category = np.nonzero(bands.expected)
    table = {
        "item": answers.names.gather(item),
        "band": band + 1,
        "rest_low": members.argmax(2)[item, band],
        "rest_high": members.cumsum(2, dtype=np.uint16).argmax(2)[item, band],
        "n": (members @ head_counts[..., None])[item, band, 0].astype(int),
        "z": ratio(bands.people @ theta, bands.people.sum(2))[item, band],
        "option": answers.labels(item, category),
        "is_key": answers.credit[item, category] == 1,
        "observed": bands.observed[at],
        "observed_se": np.sqrt(bands.variances[at]),
        "expected": bands.expected[at],
    }
    return pl.DataFrame(table)
