"""`nedelsky.standard`."""

from dataclasses import replace

import numpy as np
import polars as pl

from nedelsky.analysis.standard.methods import Standard, from_judges, from_scores
from nedelsky.analysis.standard.placement import Placement
from nedelsky.classical.boundaries import DECIMALS
from nedelsky.classical.points import MarkScheme
from nedelsky.data import Responses
from nedelsky.data.reading.key_forms import KeySource
from nedelsky.data.reading.options import TableSource
from nedelsky.errors import InputError, choose
from nedelsky.fitting.result import Fit, internals, model_of, reporting_scale, sheets_of

# Judges and candidates disagree on an option if its two shares differ by this much.
DISAGREEMENT = 0.2
FEW_JUDGES = 5
METHODS = ("nedelsky", "angoff", "ebel", "hofstee", "cohen")


def standard(
    ratings: TableSource | None,
    test: Fit | KeySource,
    data: Responses | None = None,
    *,
    method: str = "nedelsky",
    negative_marking: float | str | None = None,
    grid: TableSource | None = None,
    share: float | str | None = None,
    percentile: float | None = None,
) -> Standard:
    """Set a pass mark from what judges expect of a borderline candidate, or from how the class did.

    Args:
        ratings: A file or frame with the column `judge`, and those that the `method` needs.
        test: The key, or a fit. For Nedelsky's method without sheets, a key must give each `n_options`.
        data: Sheets whose pass rate is wanted. The default is the fit's own.
        method: "nedelsky" reads `item,eliminated` and "angoff" reads `item,rating`, or either a column for
            each item. "ebel" reads `item,relevance,difficulty`. "hofstee" reads
            `min_mark,max_mark,min_fail,max_fail`, and needs sheets. "cohen" needs sheets and no ratings.
        negative_marking: See `MarkScheme`. The default is the fit's, or none.
        grid: For Ebel's method, a file or frame of `relevance,difficulty,rating`, and perhaps `judge`.
        share, percentile: Cohen's mark is this share of the points at this percentile: 60% and 95 by default.

    Returns:
        The pass mark, the tables behind it and, with a fit or sheets, what it means. Absentees do not count.

    Example:
        >>> import polars as pl
        >>> ratings = pl.DataFrame({"judge": ["1", "2"], "q1": ["BCD", "B;C"], "q2": ["", "A"]})
        >>> key = pl.DataFrame({"item": ["q1", "q2"], "key": ["A", "D"], "n_options": 4})
        >>> round(standard(ratings, key).figures["pass_mark"], 3)
        1.042
    """
    method = choose("method", method.lower(), METHODS)
    _check_arguments(method, ratings=ratings, grid=grid, share=share, percentile=percentile)
    fit = test if isinstance(test, Fit) else None
    saved = (internals(fit).scheme if fit else None) or MarkScheme()
    scheme = MarkScheme(saved.negative_marking if negative_marking is None else negative_marking)
    sheets = data
    if fit:
        sheets = sheets_of(fit, data) if data else internals(fit).data
    if ratings is None or method == "hofstee":
        cohens = ("60%" if share is None else share, 95.0 if percentile is None else percentile)
        found = from_scores(ratings, sheets, scheme, cohens)
    else:
        found = from_judges(ratings, test, data, scheme, method, grid)
    if 0 < len(found.judges) < FEW_JUDGES:
        note = f"With fewer than {FEW_JUDGES} judges, the standard error is itself very uncertain."
        found = replace(found, notes=(*found.notes, note))
    if fit:
        found = _under_model(found, fit, scheme)
    if sheets:
        found = _on_sheets(found, sheets, scheme)
    defined = {name: None if np.isnan(value) else float(value) for name, value in _numbers(found).items()}
    return replace(found, figures=reporting_scale(fit).figures(defined) if fit else defined)


def _check_arguments(method: str, **given: object) -> None:
    needed = {"cohen": [], "ebel": ["ratings", "grid"]}.get(method, ["ratings"])
    allowed = ["share", "percentile"] if method == "cohen" else needed
    for name, value in given.items():
        shown = "the judges' ratings" if name == "ratings" else f"`{name}`"
        if value is None and name in needed:
            raise InputError(f'`method="{method}"` needs {shown}.')
        if value is not None and name not in allowed:
            raise InputError(f'`method="{method}"` does not use {shown}. Name the method that you mean.')


def _numbers(found: Standard) -> dict[str, float]:
    return {name: np.nan if value is None else value for name, value in found.figures.items()}


def _under_model(found: Standard, fit: Fit, scheme: MarkScheme) -> Standard:
    """Add the borderline ability, the decisions' accuracy, and where that candidate is not as judged."""
    figures, model = _numbers(found), model_of(fit)
    if figures["max_points"] < sum(item.points for item in model.test if item.status == "counted") - 1e-6:
        return found  # The mark is for a booklet.
    placement = Placement(model, scheme, figures["pass_mark"], figures["pass_mark_se"])
    found = replace(found, figures={**figures, **placement.figures})
    if np.isnan(placement.borderline[0]):
        note = "No ability has the pass mark as its expected points, so nobody is borderline."
        return replace(found, notes=(*found.notes, note))
    if found.items.is_empty():
        return found
    items = found.items.join(placement.items, on="item", how="left", maintain_order="left")
    if found.options.is_empty():
        return replace(found, items=items, disagreements=_disagreements(items))
    options = found.options.hstack(placement.options(fit.options))
    return replace(found, items=items, options=options, disagreements=_disagreements(options))


def _on_sheets(found: Standard, sheets: Responses, scheme: MarkScheme) -> Standard:
    figures, notes = _numbers(found), found.notes
    points, most = scheme.totals(sheets)[:, sheets.present]
    if len(whole := points[most >= figures["max_points"] - 1e-6]):
        figures["observed_pass_rate"] = (whole >= round(figures["pass_mark"], DECIMALS)).mean()
    if len(whole) < len(points):
        notes += (
            "The mark is for the whole test, so the observed pass rate counts only those given all of it.",
        )
    return replace(found, figures={**figures}, notes=notes)


def _disagreements(options: pl.DataFrame) -> pl.DataFrame:
    table = options.with_columns(difference=pl.col("p_model") - pl.col("p_judges"))
    size = pl.col("difference").abs()
    return table.filter(size >= DISAGREEMENT).sort(size, descending=True, maintain_order=True)
