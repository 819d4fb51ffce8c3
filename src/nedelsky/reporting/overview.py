"""The test as a whole: its scores, their reliability, and a verdict."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from nedelsky.analysis.precision.reliability import reliability
from nedelsky.analysis.review import Review
from nedelsky.arrays import Bools, Floats
from nedelsky.classical.findings import Finding
from nedelsky.classical.points import MarkScheme
from nedelsky.classical.tally import is_key
from nedelsky.data import Cell
from nedelsky.reporting.chart import COLOURS, Chart, Series, tick_step

GRADES = {0.9: "excellent", 0.8: "good", 0.7: "adequate", 0.6: "low", -np.inf: "poor"}
ADEQUATE = 0.7
# These can make scores wrong. The last ones only waste a little of the candidates' time.
URGENT, MINOR = (
    ("miskey", "second_answer", "none_correct"),
    ("unanswered", "all_correct", "unused_distractor"),
)
MOST_BARS = 50
FEW_PERSONS = 100


@dataclass(frozen=True, eq=False)
class Overview:
    """Of those who answered something. Scores are points, or per cent if people had different items."""

    review: Review

    @cached_property
    def present(self) -> Bools:
        return np.asarray(self.review.fit.sheets().answers.max(1) >= 0)

    @cached_property
    def marks(self) -> pl.DataFrame:
        return (self.review.fit.scheme or MarkScheme()).apply(self.review.fit.sheets()).filter(self.present)

    @cached_property
    def out_of(self) -> float | None:
        """None unless everyone was given the same items."""
        unseen = self.review.fit.classical.totals[:, Cell.NOT_ADMINISTERED]
        absentees = (self.review.fit.sheets().answers == Cell.NOT_ADMINISTERED.value).all(1).sum()
        is_common = np.isin(unseen, (absentees, len(self.present))).all()
        return float(self.marks["max_points"][0]) if is_common else None

    @cached_property
    def scores(self) -> Floats:
        points, most = (self.marks[name].to_numpy() for name in ("points", "max_points"))
        return np.asarray(points if self.out_of is not None else 100 * points / most.clip(1e-9))

    @property
    def pass_rate(self) -> float | None:
        return float(self.marks["passed"].to_numpy().mean()) if "passed" in self.marks.columns else None

    @cached_property
    def by_scoring(self) -> pl.DataFrame:
        return reliability(self.review.sample).drop_nulls("marginal")

    @cached_property
    def reliability(self) -> float | None:
        """Cronbach's alpha; or, if people had different items, the model's figure for right/wrong scoring."""
        fit = self.review.fit
        if self.out_of is None:
            return float(self.by_scoring["marginal"][-1])
        data, worth = fit.sheets(), np.array([item.points for item in fit.test])
        totals = MarkScheme().apply(data)["points"].to_numpy()[self.present] if fit.scheme else self.scores
        right = (fit.classical.totals * is_key(data)).sum(1) / len(totals)
        if data.n_items < 2 or totals.var() < 1e-12:
            return None
        alpha = data.n_items / (data.n_items - 1) * (1 - worth**2 @ (right * (1 - right)) / totals.var())
        return max(float(alpha), 0.0)

    @property
    def grade(self) -> str:
        return (
            "unknown"
            if self.reliability is None
            else next(w for low, w in GRADES.items() if round(self.reliability, 2) >= low)
        )

    @property
    def margin(self) -> float | None:
        """A score is within this of the person's true one 19 times in 20."""
        return (
            None
            if self.reliability is None
            else 1.96 * float(self.scores.std()) * (1 - self.reliability) ** 0.5
        )

    @property
    def attention(self) -> list[Finding]:
        return [finding for finding in self.review.findings if finding.flag not in MINOR]

    @property
    def minor(self) -> list[Finding]:
        return [finding for finding in self.review.findings if finding.flag in MINOR]

    @property
    def verdict(self) -> tuple[str, str, str]:
        """A tone, a headline and a sentence."""
        urgent = sum(finding.flag in URGENT for finding in self.attention)
        others = len(self.attention) - urgent
        rest = f"Reliability is {self.grade}."
        if others:
            rest += (
                f" {others} {'other ' * bool(urgent)}finding{' is' if others == 1 else 's are'} worth a look."
            )
        if self.present.sum() < FEW_PERSONS:
            rest += " With so few candidates, only glaring faults can show."
        if urgent:
            return (
                "bad",
                f"Check the key of {urgent} item{'s' * (urgent > 1)} before you release the scores.",
                rest,
            )
        if self.reliability is None or round(self.reliability, 2) < ADEQUATE:
            return "doubtful", "These scores are too imprecise for decisions about individuals.", rest
        return "good", "The test is sound, and no key looks wrong.", rest

    @property
    def chart(self) -> Chart:
        scores, scheme = self.scores, self.review.fit.scheme
        low, high = min(scores.min(), 0.0), self.out_of or 100.0
        width = max(tick_step(high - low, MOST_BARS if self.out_of else 10), 1.0 if high > 4 else 0.25)
        # A bar of whole numbers stands over their middle.
        offset = (width - 1) / 2 if (scores % 1 == 0).all() and width >= 1 else width / 2
        first, last = np.floor(low / width), np.floor((high - (0 if self.out_of else 1e-6)) / width)
        bars = np.minimum(np.floor(scores / width + 1e-9), last) - first
        counts = np.bincount(bars.astype(int), minlength=int(last - first) + 1).astype(float)
        rule = None
        if scheme and scheme.pass_mark is not None and (self.out_of or scheme.is_share):
            rule = float(scheme.needed(high)) - (width / 2 - offset), f"Pass mark {scheme.pass_mark}"
        series = Series("bars", (first + np.arange(len(counts))) * width + offset, counts, COLOURS[0])
        label = f"Score, out of {self.out_of:g}" if self.out_of else "Score, in per cent of the items given"
        return Chart("Scores", label, "Candidates", [series], rule=rule)
