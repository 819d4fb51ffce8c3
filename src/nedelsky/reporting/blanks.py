"""What the page says of blanks: how many, where people stopped, and whether the rule for them matters."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from nedelsky.analysis.blanks.diagnostics import section_tables
from nedelsky.analysis.populations.rules import groups_by_rule
from nedelsky.analysis.review import Review
from nedelsky.arrays import Floats
from nedelsky.classical.figures import without_absentees
from nedelsky.data import Cell
from nedelsky.fitting.result import model_of, reporting_scale, sheets_of
from nedelsky.reporting import charts
from nedelsky.reporting.chart import Chart
from nedelsky.reporting.groups import Groups
from nedelsky.reporting.strips import Axis

MOST_SECTIONS = 4
KINDS = [Cell.OMITTED, Cell.NOT_REACHED, Cell.MULTIPLE]
# The rule for blanks matters if it moves a group's mean by this many SDs.
MATTERS = 0.1
RULE_MEANINGS = {
    "model": "estimates from the sheets how skipping and stopping go with ability",
    "longford": "models the blanks, and takes whoever skips an item not to know it",
    "independent": "models the blanks, and takes skipping an item to say nothing about knowing it",
    "impute": "gives a skipped item the model's chance of a right guess",
    "naep": "gives a skipped item the chance of a blind guess, and leaves out items that were not reached",
    "wrong": "counts every blank as a wrong answer",
    "ignore": "leaves every blank out",
}


class Shift(NamedTuple):
    """The group whose mean depends most on the rule, with the rules that put it lowest and highest."""

    group: str
    size: float
    lowest: str
    highest: str
    matters: bool


@dataclass(frozen=True, eq=False)
class Rules:
    """The groups' means under each rule.

    Attributes:
        means: Groups by rules.
        unconverged: The rules whose fits did not converge.
        sd: An SD of ability, on the scale of the means.
    """

    groups: list[str]
    names: list[str]
    means: Floats
    unconverged: list[str]
    sd: float

    @classmethod
    def of(cls, review: Review, groups: Groups | None, by_rule: pl.DataFrame | None) -> Rules | None:
        """None unless there are blanks, and groups whose means they could move."""
        if groups is None or not groups.table["mean"].count() or not review.sitting.counts[:, KINDS].any():
            return None
        if by_rule is None:
            by_rule = groups_by_rule(review.sample, se=False)
        wide = by_rule.pivot("missing", index="group", values="mean")
        table = groups.table.select("group").join(wide, "group", maintain_order="left").drop_nulls()
        if len(table) < (2 if review.fit.anchors is None else 1):
            return None
        return cls(
            table["group"].to_list(),
            table.columns[1:],
            table.drop("group").to_numpy(),
            by_rule.filter(converged=False)["missing"].unique(maintain_order=True).to_list(),
            reporting_scale(review.fit).sd or model_of(review.fit).scale,
        )

    @cached_property
    def axis(self) -> Axis:
        return Axis.over(self.means.ravel().tolist())

    @property
    def shift(self) -> Shift:
        at = int(np.ptp(self.means, axis=1).argmax())
        row, size = self.means[at], float(np.ptp(self.means[at]))
        lowest, highest = self.names[row.argmin()], self.names[row.argmax()]
        return Shift(self.groups[at], size, lowest, highest, size >= MATTERS * self.sd)

    @property
    def reordered(self) -> list[str]:
        """The groups that are above another under one rule, and below it under another."""
        gaps = self.means[:, None] - self.means
        swaps = ((gaps > 0).any(2) & (gaps < 0).any(2)).any(1)
        return [name for name, does in zip(self.groups, swaps, strict=True) if does]


def blank_shares(review: Review) -> list[float]:
    """Each of `KINDS`, as a share of the cells that were given to those present."""
    totals = review.sitting.counts.sum(0)
    return list(totals[KINDS] / (totals.sum() - totals[Cell.NOT_ADMINISTERED]))


def stopping_charts(review: Review) -> list[tuple[Chart, Chart]]:
    """Longford's two figures, for the sections in which most people stopped."""
    data = without_absentees(sheets_of(review.sample))
    is_regular = all(administration.regular for administration in data.administrations)
    if not (review.sitting.counts[:, Cell.NOT_REACHED].any() and is_regular):
        return []
    finishers, not_reached = section_tables(data)
    stops = not_reached.group_by("section").agg(pl.len(), stops=(pl.col("n") * pl.col("p_not_reached")).max())
    telling = stops.filter(pl.col("len") > 2, pl.col("stops") >= charts.FEWEST)
    return [
        (
            charts.of_finishers(finishers.filter(section=n)),
            charts.of_not_reached(not_reached.filter(section=n)),
        )
        for n in telling.top_k(MOST_SECTIONS, by=["stops", "section"])["section"].sort()
    ]
