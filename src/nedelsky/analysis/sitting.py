"""Who sat the exam, what they scored, and how reliable those scores are. Absentees are in no figure."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl
from scipy.special import fdtri

from nedelsky.analysis.borderline import borderline, dividing_marks
from nedelsky.analysis.precision import of_points
from nedelsky.analysis.precision.reliability import model_reliability
from nedelsky.analysis.precision.subtest import Subtest
from nedelsky.arrays import Floats, Ints
from nedelsky.classical.boundaries import DECIMALS
from nedelsky.classical.consistency import Parts, upper_lower
from nedelsky.classical.figures import counted, counts_of_present, without_absentees
from nedelsky.classical.points import MarkScheme
from nedelsky.classical.weights import has_several_marks, is_pretest
from nedelsky.data import Cell, Item, Responses
from nedelsky.fitting.cluster import Distributed
from nedelsky.fitting.result import Fit, classical_of, internals, model_of, reporting_scale, sheets_of

GRADES = {0.9: "excellent", 0.8: "good", 0.7: "adequate", 0.6: "low", -np.inf: "poor"}


@dataclass(frozen=True, eq=False)
class Sitting:
    """Counts and scores are of everyone, even when the fit is on a cluster and holds only some sheets.

    Attributes:
        fit: The fit whose sheets are described.
        sample: The fit with fewer sheets, from which the model's reliability is worked out.
    """

    fit: Fit
    sample: Fit

    @property
    def _distributed(self) -> Distributed | None:
        return internals(self.fit).distributed

    @property
    def _scheme(self) -> MarkScheme:
        return internals(self.fit).scheme or MarkScheme()

    @cached_property
    def marks(self) -> pl.DataFrame:
        """`MarkScheme.apply` for those present, their `id` and `flags`, and whether alpha `counted` them."""
        mark = partial(_marks, self._scheme, model_of(self.fit).test)
        return self._distributed.rows(mark) if self._distributed else mark(sheets_of(self.fit))

    @cached_property
    def counts(self) -> Ints:
        """`Responses.counts` of those who were present."""
        if self._distributed is None:
            return counts_of_present(sheets_of(self.fit))
        by_file = self._distributed.rows(_counts).to_numpy()
        return np.asarray(by_file.reshape(-1, *classical_of(self.fit).totals.shape).sum(0))

    @property
    def n_present(self) -> int:
        """How many people marked anything."""
        return len(self.marks)

    @property
    def n_absent(self) -> int:
        """How many people marked nothing."""
        n_sheets = self._distributed.counts()[0].sum() if self._distributed else sheets_of(self.fit).n_persons
        return int(n_sheets) - self.n_present

    @property
    def n_passed(self) -> int | None:
        """How many people passed, or None without a pass mark."""
        return int(self.marks["passed"].sum()) if "passed" in self.marks.columns else None

    def n_flagged(self, flag: str) -> int:
        """Count the people whose row raised a doubt when it was read.

        Args:
            flag: The doubt, such as "repeated_id".

        Returns:
            How many of those who were present have it.
        """
        return int(self.marks["flags"].str.contains(flag, literal=True).sum())

    @cached_property
    def out_of(self) -> float | None:
        """The most points that could be earned; or None unless everyone had the same items that count."""
        not_given = self.counts[~is_pretest(model_of(self.fit).test), Cell.NOT_ADMINISTERED]
        is_common = np.isin(not_given, (0, self.n_present)).all() and self.marks["max_points"].n_unique() == 1
        return float(self.marks["max_points"][0]) if is_common else None

    @cached_property
    def scores(self) -> Floats:
        """Points, or per cent if people had different items."""
        return self._in_unit(self.marks["points"].to_numpy(), self.marks["max_points"].to_numpy())

    def _in_unit(self, points: Floats, most: Floats) -> Floats:
        return np.asarray(points if self.out_of is not None else 100 * points / most.clip(1e-9))

    @cached_property
    def by_scoring(self) -> pl.DataFrame:
        """The model's reliability under each way of scoring."""
        sheets = without_absentees(sheets_of(self.sample))
        subtest = Subtest.of(model_of(self.sample), None)
        return model_reliability(subtest, sheets, reporting_scale(self.fit)).drop_nulls("marginal")

    @cached_property
    def reliability(self) -> float | None:
        """The reliability of the points, by the method that `coefficient` names. None if they do not vary."""
        if self.out_of is None:
            return float(self.by_scoring["marginal"][-1])
        if self._has_several_marks:
            return of_points.with_unequal_items(model_of(self.fit), self._parts)
        return self.alpha

    @property
    def alpha(self) -> float | None:
        """Cronbach's alpha of the points. None unless everyone had the same items, and the points vary."""
        return None if self.out_of is None else self._parts.alpha(self._parts.n_parts)

    @cached_property
    def _parts(self) -> Parts:
        figures = classical_of(self.fit)
        return Parts.of(figures.data, figures.totals, self._scheme)

    @property
    def coefficient(self) -> str:
        """What `reliability` is, in words."""
        if self.out_of is None:
            return "the model's, for the marks on the items that each candidate was given"
        if self._has_several_marks:
            return "that of the points: the lower of Feldt and Raju's coefficient and the model's figure"
        return "Cronbach's alpha"

    @property
    def _has_several_marks(self) -> bool:
        return bool(has_several_marks(model_of(self.fit).test).any())

    @property
    def reliability_interval(self) -> tuple[float, float] | None:
        """Feldt's 95% interval, if everyone had the same items."""
        if self.out_of is None or self.reliability is None:
            return None
        df = int(self.marks["counted"].sum()) - 1
        low, high = 1 - (1 - self.reliability) * fdtri(df, df * (self._parts.n_parts - 1), [0.975, 0.025])
        return float(low), float(high)

    @property
    def grade(self) -> str:
        """The reliability in a word, from "poor" to "excellent", or "unknown"."""
        if self.reliability is None:
            return "unknown"
        return next(word for low, word in GRADES.items() if round(self.reliability, 2) >= low)

    @property
    def sem(self) -> float | None:
        """The standard error of measurement of the `scores`. None unless the reliability is 0 or more."""
        scores = self.scores[self.marks["counted"].to_numpy()]
        if self.reliability is None or self.reliability < 0 or len(scores) < 2:
            return None
        return float(scores.std(ddof=1) * np.sqrt(max(1 - self.reliability, 0.0)))

    @property
    def margin(self) -> float | None:
        """A score is within this of the person's true one 19 times in 20."""
        return None if self.sem is None else 1.96 * self.sem

    @property
    def unit(self) -> str:
        """That of the `scores`: "points" or "percent"."""
        return "percent" if self.out_of is None else "points"

    @cached_property
    def statistics(self) -> pl.DataFrame:
        """The board's figures: each `statistic`, its `value` and its `unit`."""
        scores = pl.Series(self.scores)
        rows = [
            ("n_present", self.n_present, "people"),
            ("n_absent", self.n_absent, "people"),
            ("n_passed", self.n_passed, "people"),
            ("max_points", self.out_of, "points"),
            ("mean", scores.mean(), self.unit),
            ("sd", scores.std(), self.unit),
            ("median", scores.median(), self.unit),
            ("alpha", self.alpha, None),
            ("reliability", self.reliability, None),
            ("sem", self.sem, self.unit),
        ]
        return pl.DataFrame(
            rows, {"statistic": pl.String, "value": pl.Float64, "unit": pl.String}, orient="row"
        )

    @cached_property
    def item_statistics(self) -> pl.DataFrame:
        """For each item, `alpha_without` it and its `upper_lower` index."""
        data = classical_of(self.fit).data
        without = np.full(data.n_items, np.nan) if self.out_of is None else self._parts.alpha_without
        index = upper_lower(data, self._in_unit(*self._scheme.totals(data)).round(DECIMALS))
        return pl.DataFrame({"alpha_without": without, "upper_lower": index}, nan_to_null=True)

    @cached_property
    def borderline(self) -> pl.DataFrame | None:
        """Those within one `sem` of the pass mark or a grade's boundary. None without those, or a `sem`."""
        if not (boundaries := dividing_marks(self._scheme)) or (sem := self.sem) is None:
            return None
        most = self.marks["max_points"].to_numpy()
        in_points = sem * most / 100 if self.out_of is None else np.full(len(most), sem)
        return borderline(self.marks, boundaries, in_points)


def _marks(scheme: MarkScheme, test: tuple[Item, ...], data: Responses) -> pl.DataFrame:
    flags = data.persons["flags"] if "flags" in data.persons.columns else pl.lit("")
    marks = scheme.apply(data.as_test(test)).with_columns(
        id=data.persons["id"], counted=counted(data), flags=flags
    )
    return marks.filter(data.present)


def _counts(data: Responses) -> pl.DataFrame:
    return pl.DataFrame(counts_of_present(data), orient="row")
