"""What the page says of groups: which differ, and on which items."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import ndtr

from nedelsky.analysis import coverage
from nedelsky.analysis.review import Review
from nedelsky.fitting.blank_range import has_range
from nedelsky.fitting.result import internals, sheets_of
from nedelsky.reporting.strips import Axis
from nedelsky.significance import LEVEL, holm
from nedelsky.text import in_full

MOST_GROUPS = 40
# A smaller group's mean would come close to showing one person's result.
SMALLEST_GROUP = 5


@dataclass(frozen=True, eq=False)
class Groups:
    """`table` has the rows of `Fit.groups` that are shown, highest mean first, with a 95% `margin`.

    Its `n` leaves out absentees, unless the sheets are on a cluster.
    """

    review: Review
    table: pl.DataFrame

    @classmethod
    def of(cls, review: Review) -> Groups | None:
        if (groups := review.fit.groups) is None or len(groups) < 2:
            return None
        if internals(review.fit).distributed is None:
            data = sheets_of(review.fit)
            present = dict(data.persons["group"].filter(data.present).value_counts().rows())
            groups = groups.with_columns(n=pl.Series([present.get(name, 0) for name in groups["group"]]))
        large = groups.filter(pl.col("n") >= SMALLEST_GROUP).sort("n", descending=True, maintain_order=True)
        table = large.head(MOST_GROUPS).sort("mean", descending=True, nulls_last=True, maintain_order=True)
        return cls(review, table.with_columns(margin=1.96 * pl.col("mean_se"))) if len(table) else None

    @property
    def names(self) -> list[str]:
        return self.table["group"].to_list()

    @property
    def has_range(self) -> bool:
        return has_range(self.table)

    @cached_property
    def axis(self) -> Axis:
        mean, margin = self.table["mean"], self.table["margin"].fill_null(0)
        return Axis.over([*(mean - margin), *(mean + margin)])

    @property
    def sentence(self) -> str:
        """Each group against the one that sets the scale, or else the largest, with Holm's adjustment."""
        fit, linked = self.review.fit, self.table.drop_nulls("mean")
        if len(linked) < 2:
            return "No two groups can be compared."
        is_reference = linked["group"] == (fit.reference_group or "")
        at = int(is_reference.arg_true()[0] if is_reference.any() else linked["n"].to_numpy().argmax())
        base, others = linked.row(at, named=True), linked.filter(pl.int_range(pl.len()) != at)
        # An anchor's link moves every group alike, so its error cancels between them.
        shared = 2 * (fit.summary.get("link_error") or 0.0) ** 2
        variance = others["mean_se"].cast(pl.Float64).to_numpy() ** 2 + (base["mean_se"] or 0.0) ** 2 - shared
        gaps = others["mean"].to_numpy() - base["mean"]
        p = holm(2 * ndtr(-np.abs(gaps) / np.sqrt(np.where(variance > 0, variance, np.nan))))
        higher, lower, unclear, untested = (
            named(others["group"].filter(mask).to_list())
            for mask in ((p <= LEVEL) & (gaps > 0), (p <= LEVEL) & (gaps < 0), p > LEVEL, np.isnan(p))
        )
        sides = [f"{side} in {names}" for side, names in (("higher", higher), ("lower", lower)) if names]
        against, sentences = f"group {base['group']}", []
        if sides:
            sentences.append(f"Compared with {against}, mean ability is {'; and '.join(sides)}.")
        if unclear:
            sentences.append(f"For {unclear}, the difference from {against} could be chance.")
        if untested:
            sentences.append(f"Without standard errors, {untested} could not be tested against {against}.")
        return " ".join(sentences)

    @property
    def coverage(self) -> list[str]:
        """How far the items were tested for differences."""
        if self.review.dif is None:
            return ["Group differences were not tested."]
        checked, unsettled = coverage.of_groups(self.review.dif)
        return checked + unsettled

    def flagged_items(self) -> Iterator[tuple[str, str, str]]:
        """Each item that works differently, and all the groups for which it is harder, and easier."""
        if self.review.dif is not None:
            for rows in self.review.dif.items.filter("flagged").partition_by("item"):
                harder, easier = (rows.filter(ets_class=kind)["group"].to_list() for kind in ("C-", "C+"))
                yield rows["item"][0], in_full(harder), in_full(easier)


def named(groups: list[str]) -> str:
    """Such as "groups 1 and 2", since a label alone may not read as a name."""
    return f"group{'s' * (len(groups) > 1)} {in_full(groups)}" if groups else ""
