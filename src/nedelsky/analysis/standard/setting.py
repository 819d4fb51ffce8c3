"""`nedelsky.standard`."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nedelsky.analysis.standard.panel import Panel
from nedelsky.analysis.standard.placement import Placement
from nedelsky.analysis.standard.ratings import Ratings, read_ratings, refuse_phantom_options
from nedelsky.classical.points import MarkScheme
from nedelsky.data import Responses
from nedelsky.data.reading.key_forms import KeySource, read_key
from nedelsky.data.reading.options import TableSource
from nedelsky.fitting.result import Fit, internals, model_of, reporting_scale
from nedelsky.text import fold

# Judges and candidates disagree on an option if its two shares differ by this much.
DISAGREEMENT = 0.2
FEW_JUDGES = 5


@dataclass(frozen=True, eq=False)
class Standard:
    """A pass mark. An undefined figure is None.

    Attributes:
        figures: `pass_mark`, its error and the judges' agreement; with a fit, what the mark means.
        judges, items, options: One row for each.
        disagreements: With a fit, the options on which judges and borderline candidates differ, worst first.
        notes: What was assumed in reading the ratings, and any doubts about the figures.
    """

    figures: dict[str, float | None]
    judges: pl.DataFrame
    items: pl.DataFrame
    options: pl.DataFrame
    disagreements: pl.DataFrame | None
    notes: tuple[str, ...]

    def tables(self) -> dict[str, pl.DataFrame]:
        """Name the tables for writing.

        Returns:
            Each table that is defined, under the stem of its file's name.
        """
        names = ("judges", "items", "options", "disagreements")
        return {f"standard_{name}": table for name in names if (table := getattr(self, name)) is not None}


def standard(
    ratings: TableSource,
    test: Fit | KeySource,
    data: Responses | None = None,
    *,
    negative_marking: float | str | None = None,
) -> Standard:
    """Set a pass mark from the options that each judge says a borderline candidate would rule out.

    Args:
        ratings: A file or frame with the columns `judge,item,eliminated`, or `judge` and one for each item.
        test: The key, or a fit. Without sheets, a key must give each item's `n_options`.
        data: Sheets whose pass rate is wanted. The default is the fit's own.
        negative_marking: See `MarkScheme`. The default is the fit's, or none.

    Returns:
        The pass mark, the tables behind it and, with a fit or sheets, what it means. Absentees do not count.

    Example:
        >>> import polars as pl
        >>> ratings = pl.DataFrame({"judge": ["1", "2"], "q1": ["BCD", "B;C"], "q2": ["", "A"]})
        >>> key = pl.DataFrame({"item": ["q1", "q2"], "key": ["A", "D"], "n_options": 4})
        >>> round(standard(ratings, key).figures["pass_mark"], 3)
        1.042
    """
    fit = test if isinstance(test, Fit) else None
    scheme, fitted_sheets = (internals(fit).scheme, internals(fit).data) if fit else (None, None)
    if negative_marking is None:
        negative_marking = scheme.negative_marking if scheme else 0.0
    key = model_of(test).test if isinstance(test, Fit) else data.items if data else test
    credited = model_of(fit).codes.credited if fit else data.codes.credited if data else ()
    judged = read_ratings(ratings, key, credited)
    _check_options(judged, test, data)
    panel, notes = Panel(judged, MarkScheme(negative_marking)), list(judged.notes)
    figures = {"pass_mark": panel.mark, "pass_mark_se": panel.mark_se, "max_points": panel.max_points}
    figures |= panel.agreement
    if len(judged.judges) < FEW_JUDGES:
        notes.append(f"With fewer than {FEW_JUDGES} judges, the standard error is itself very uncertain.")

    items, options, disagreements = panel.items, panel.options, None
    if fit:
        placement = Placement(panel, model_of(fit))
        figures |= placement.figures
        if np.isnan(figures["theta"]):
            notes.append("No ability has the pass mark as its expected points, so nobody is borderline.")
        else:
            options = options.hstack(placement.options(fit.options))
            right = options.group_by("item", maintain_order=True).agg(
                pl.col("p_model").filter("is_key").sum()
            )
            items, disagreements = items.with_columns(right["p_model"]), _disagreements(options)
    if sheets := data or fitted_sheets:
        points = panel.scheme.apply(sheets.as_test(judged.items)).filter(sheets.present)
        if len(whole := points.filter(pl.col("max_points") >= figures["max_points"] - 1e-6)["points"]):
            figures["observed_pass_rate"] = (whole.to_numpy() >= round(panel.mark, 9)).mean()
        if len(whole) < len(points):
            notes.append(
                "The mark is for the whole test, so the observed pass rate counts only those given all of it."
            )
    defined = {name: None if np.isnan(value) else float(value) for name, value in figures.items()}
    if fit:
        defined = reporting_scale(fit).figures(defined)
    return Standard(defined, panel.judges, items, options, disagreements, tuple(notes))


def _check_options(judged: Ratings, test: Fit | KeySource, data: Responses | None) -> None:
    if isinstance(test, Fit):
        refuse_phantom_options(
            judged, set(test.options.filter(pl.col("count") > 0)["item", "option"].rows()), set()
        )
    elif data:
        stated = {fold(entry.name) for entry in read_key(test).entries if entry.options or entry.n_options}
        chosen = {
            (item.name, option)
            for item, counts in zip(data.items, data.counts(), strict=True)
            for option, count in zip(item.options, counts, strict=False)
            if count
        }
        refuse_phantom_options(judged, chosen, stated)


def _disagreements(options: pl.DataFrame) -> pl.DataFrame:
    table = options.with_columns(difference=pl.col("p_model") - pl.col("p_judges"))
    size = pl.col("difference").abs()
    return table.filter(size >= DISAGREEMENT).sort(size, descending=True, maintain_order=True)
