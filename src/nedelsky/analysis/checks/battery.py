"""Every test of fit at once."""

from dataclasses import dataclass

import polars as pl

from nedelsky import progress
from nedelsky.analysis.checks.answers import refitted
from nedelsky.analysis.checks.items import ItemFit, item_fit
from nedelsky.analysis.checks.pairs import item_dependence
from nedelsky.analysis.checks.persons import person_fit
from nedelsky.analysis.checks.ratios import option_ratios
from nedelsky.analysis.checks.slopes import SlopeTests, slope_tests
from nedelsky.fitting.result import Fit


@dataclass(frozen=True, eq=False)
class Checks:
    """The result of each test, under its function's name."""

    option_ratios: pl.DataFrame
    slope_tests: SlopeTests
    item_fit: ItemFit
    person_fit: pl.DataFrame
    item_dependence: pl.DataFrame

    @property
    def summary(self) -> pl.DataFrame:
        """For each test, how many rows it could judge and how many it flagged."""
        verdicts = {
            "option_ratios": (self.option_ratios, "violated"),
            "slope_tests": (self.slope_tests.items, "unequal"),
            "item_fit": (self.item_fit.items, "misfit"),
            "person_fit": (self.person_fit, "aberrant"),
            "item_dependence": (self.item_dependence, "dependent"),
        }
        rows = [
            (name, flag, table["p"].count(), table[flag].sum()) for name, (table, flag) in verdicts.items()
        ]
        return pl.DataFrame(rows, ["test", "flag", "tested", "flagged"], orient="row")

    def tables(self) -> dict[str, pl.DataFrame]:
        """Each table, under the stem of its file's name."""
        return {
            "fit_summary": self.summary,
            "fit_ratios": self.option_ratios,
            **self.slope_tests.tables(),
            **self.item_fit.tables(),
            "fit_persons": self.person_fit,
            "fit_pairs": self.item_dependence,
        }


def check(fit: Fit) -> Checks:
    """Run the five tests of fit on the fitted sheets.

    Example:
        >>> import nedelsky as nd
        >>> check(nd.fit(nd.simulate(500, 20, seed=1).responses)).summary["tested"].to_list()
        [60, 20, 20, 500, 190]
    """
    fit = refitted(fit)
    progress.report("Tests of fit", 0.0)
    return Checks(option_ratios(fit), slope_tests(fit), item_fit(fit), person_fit(fit), item_dependence(fit))
