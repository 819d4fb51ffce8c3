"""Every test of fit at once."""

from dataclasses import dataclass
from math import comb

import polars as pl

from nedelsky import progress
from nedelsky.analysis.checks.blanks import BlankFit, blank_fit, has_blank_model
from nedelsky.analysis.checks.items import ItemFit, item_fit_of
from nedelsky.analysis.checks.pairs import item_dependence_of
from nedelsky.analysis.checks.persons import person_fit_of
from nedelsky.analysis.checks.ratios import option_ratios
from nedelsky.analysis.checks.refit import refitted
from nedelsky.analysis.checks.slopes import SlopeTests, slope_tests
from nedelsky.fitting.adaptive import is_adaptive
from nedelsky.fitting.result import Fit, sheets_of

ADAPTIVE = "not valid where the choice of items follows ability"


@dataclass(frozen=True, eq=False)
class Checks:
    """What `nedelsky.check` found: the result of each test, under the name of its function.

    Attributes:
        option_ratios: Whether the key gains on each distractor as ability rises.
        slope_tests: Whether the items share one slope.
        item_fit: Whether the model predicts the share of each item's options.
        person_fit: Whether each person's answers are probable together.
        item_dependence: Whether pairs of items go together beyond ability.
        is_adaptive: Whether the choice of items followed ability. If so, no test has a verdict.
        blank_fit: Whether the joint model predicts the patterns of blanks. None if the fit has no such model.
    """

    option_ratios: pl.DataFrame
    slope_tests: SlopeTests
    item_fit: ItemFit
    person_fit: pl.DataFrame
    item_dependence: pl.DataFrame
    is_adaptive: bool = False
    blank_fit: BlankFit | None = None

    @property
    def summary(self) -> pl.DataFrame:
        """For each test, how many rows it `tested` and `flagged`, and how many it says nothing about.

        A row is `untested` if it has no p-value, and `inconclusive` if its test was too weak to clear it.
        Pairs that too few answered to have a row count as untested. Sheets with no answer do not count.
        """
        verdicts = {
            "option_ratios": (self.option_ratios, "violated"),
            "slope_tests": (self.slope_tests.items, "unequal"),
            "item_fit": (self.item_fit.items, "misfit"),
            "person_fit": (self.person_fit.filter(pl.col("n_answers") > 0), "aberrant"),
            "item_dependence": (self.item_dependence, "dependent"),
        }
        if self.blank_fit:
            verdicts["blank_fit"] = (self.blank_fit.patterns, "misfit")
        rows = []
        for name, (table, flag) in verdicts.items():
            tested = table["p"].count()
            in_all = comb(self.item_fit.items.height, 2) if name == "item_dependence" else table.height
            rows.append(
                (name, flag, tested, table[flag].sum(), in_all - tested, tested - table[flag].count())
            )
        columns = ["test", "flag", "tested", "flagged", "untested", "inconclusive"]
        summary = pl.DataFrame(rows, columns, orient="row")
        return summary.with_columns(note=pl.lit(ADAPTIVE)) if self.is_adaptive else summary

    def tables(self) -> dict[str, pl.DataFrame]:
        """Gather the tables for writing.

        Returns:
            Each table, under the stem of its file's name.
        """
        return {
            "fit_summary": self.summary,
            "fit_ratios": self.option_ratios,
            **self.slope_tests.tables(),
            **self.item_fit.tables(),
            "fit_persons": self.person_fit,
            "fit_pairs": self.item_dependence,
            **(self.blank_fit.tables() if self.blank_fit else {}),
        }


def check(fit: Fit) -> Checks:
    """Run the tests of fit on the fitted sheets.

    Args:
        fit: A fit that holds its sheets.

    Returns:
        Each test's result, and their `summary`.

    Example:
        >>> import nedelsky as nd
        >>> check(nd.fit(nd.simulate(500, 20, seed=1).responses)).summary["tested"].to_list()
        [60, 20, 20, 500, 190]
    """
    refit = refitted(fit)
    progress.report("Tests of fit", 0.0)
    return Checks(
        option_ratios(refit.data),
        slope_tests(fit),
        item_fit_of(refit),
        person_fit_of(refit.model, sheets_of(fit)),
        item_dependence_of(refit),
        is_adaptive(refit.data),
        blank_fit(fit) if has_blank_model(fit) else None,
    )
