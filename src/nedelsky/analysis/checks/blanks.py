"""Whether the joint model predicts the patterns of blanks.

Each real sheet is compared with replicas that the model draws for the same person. If the model is true,
their difference is as likely to have one sign as the other. So flipping the signs of whole people, or of
whole clusters, gives the null distribution of any statistic, whatever the weights and the booklets.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nedelsky.analysis.checks.blank_patterns import PATTERNS
from nedelsky.analysis.checks.blank_tallies import Tally, row_names, tallied
from nedelsky.analysis.checks.refit import sheets_to_test
from nedelsky.arrays import chosen
from nedelsky.errors import InputError
from nedelsky.fitting.adaptive import is_adaptive
from nedelsky.fitting.result import Fit, model_of
from nedelsky.inference.sampling import ratio
from nedelsky.missing import RULES
from nedelsky.missing.effects import OMIT
from nedelsky.significance import LEVEL, holm, verdicts
from nedelsky.threads import serial_blas

# About this many replicas are drawn in all: several for each of few people, or one each for a sample of many.
REPLICAS, MOST_DRAWS = 40_000, 10
FLIPS = 9999
# The least `rmsd` that matters.
MATTERS = 0.005
# A test that would probably miss an `rmsd` of this size clears nothing.
GROSS = 0.015


@dataclass(frozen=True, eq=False)
class BlankFit:
    """What `nedelsky.blank_fit` found. A figure that is undefined is null.

    Attributes:
        patterns: For each pattern of blanks its `p`, its effect size `rmsd`, and whether it is a `misfit`.
            That is null where there was no test, or one too weak to clear the pattern.
        shares: The observed and expected shares that make up each pattern.
    """

    patterns: pl.DataFrame
    shares: pl.DataFrame

    @property
    def sentence(self) -> str:
        """The result in plain words."""
        missed = self.patterns.filter("misfit").sort("rmsd", descending=True)
        if missed.height:
            worst, rmsd = missed.select("pattern", "rmsd").row(0)
            return (
                f"The model of the blanks misses {missed.height} of the {self.patterns.height} patterns. The "
                f"worst is {PATTERNS[worst].about}, where its shares are out by about {100 * rmsd:.1f} "
                "percentage points. Figures that rest on the blanks may be out by more than their errors."
            )
        if weak := self.patterns["misfit"].null_count():
            return (
                f"No fault was found in the model of the blanks, but these sheets could not have shown one "
                f"in {weak} of the {self.patterns.height} patterns."
            )
        return (
            f"The model predicts all {self.patterns.height} patterns of blanks closely. "
            "No test can show what the blank cells would have held."
        )

    def tables(self) -> dict[str, pl.DataFrame]:
        """Gather the tables for writing.

        Returns:
            Each table, under the stem of its file's name.
        """
        return {"fit_blanks": self.patterns, "fit_blank_shares": self.shares}


def has_blank_model(fit: Fit) -> bool:
    """Whether the fit has a joint rule, and had blanks to apply it to."""
    return RULES[fit.missing].is_joint and OMIT in model_of(fit).parameters


@serial_blas()
def blank_fit(fit: Fit) -> BlankFit:
    """Compare the patterns of blanks with those that the joint model predicts.

    Args:
        fit: A fit under the rule "model", "longford" or "independent", which holds sheets that have blanks.

    Returns:
        The tables `patterns`, with a test for each pattern, and `shares`, with the figures behind each test.
        `sentence` says what they come to.

    Example:
        >>> import nedelsky as nd
        >>> fit = nd.fit(nd.simulate(3000, 20, seed=1, blanks="rounds").responses)
        >>> blank_fit(fit).patterns["misfit"].any()
        True
    """
    data, model, rng = sheets_to_test(fit), model_of(fit), np.random.default_rng(0)
    if not has_blank_model(fit):
        raise InputError(
            'This fit has no model of the blanks to test. That needs blank cells, and `missing="model"`.'
        )
    if data.n_persons > REPLICAS:
        data = data.take(chosen(REPLICAS / data.n_persons, data.n_persons))
    tallies = tallied(model, data, int(np.clip(REPLICAS // data.n_persons, 1, MOST_DRAWS)), rng)
    p, rmsd, detectable = np.array([_tested(each, len(tallies), rng) for each in tallies.values()]).T
    if is_adaptive(data):
        p[:] = np.nan
    patterns = {
        "pattern": list(tallies),
        "p": p,
        "p_adjusted": holm(p),
        "rmsd": rmsd,
        "misfit": verdicts(p, (holm(p) < LEVEL) & (rmsd >= MATTERS), detectable <= GROSS),
    }
    shares = [_shares(name, row_names(PATTERNS[name], model), each) for name, each in tallies.items()]
    return BlankFit(pl.DataFrame(patterns, nan_to_null=True), pl.concat(shares))


def _tested(tally: Tally, n_tests: int, rng: np.random.Generator) -> tuple[float, float, float]:
    """The p-value, the `rmsd`, and the least `rmsd` that the test would probably find."""
    sizes, is_used = tally.could.sum(0), tally.could.any(1)
    # Even if all the units agreed, fewer than these would do so by chance too often.
    fewest = 1 + np.log2(n_tests / LEVEL)
    if is_used.sum() < fewest:
        return np.nan, np.nan, np.nan
    gaps = (tally.real - tally.drawn)[np.ix_(is_used, sizes > 0)] / np.sqrt(sizes[sizes > 0] * sizes.sum())
    products = gaps @ gaps.T
    signs = rng.choice([-1.0, 1.0], (FLIPS, len(products)))
    square, flipped, noise = products.sum(), np.vecdot(signs @ products, signs), np.trace(products)
    # The margin keeps rounding from breaking a tie.
    p = (1 + np.sum(flipped >= square * (1 - 1e-9))) / (1 + FLIPS)
    critical = np.quantile(flipped, 1 - LEVEL / n_tests)
    # Where no sheet and no replica has the pattern there is no noise, but a fault still needs enough cases.
    return p, np.sqrt(max(square - noise, 0.0)), max(np.sqrt(max(critical, 0.0)), fewest / sizes.sum())


def _shares(name: str, rows: list[str], tally: Tally) -> pl.DataFrame:
    sizes, real, drawn = (each.sum(0) for each in tally)
    row, band = np.divmod(np.arange(len(sizes)), PATTERNS[name].n_bands)
    table = {
        "pattern": name,
        "row": pl.Series(rows).cast(pl.String).gather(row),
        "band": band + 1,
        "n": sizes,
        "observed": ratio(real, sizes),
        "expected": ratio(drawn, sizes),
    }
    return pl.DataFrame(table).filter(pl.col("n") > 0)
