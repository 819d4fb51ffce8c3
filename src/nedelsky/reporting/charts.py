"""The charts of scores, information, blanks and groups."""

import numpy as np
import polars as pl

from nedelsky.analysis.precision.information import information
from nedelsky.analysis.sitting import Sitting
from nedelsky.arrays import Floats
from nedelsky.classical.weights import has_several_marks
from nedelsky.fitting.result import Fit, internals, model_of
from nedelsky.reporting.chart import COLOURS, INK, Chart, Series, tick_step

SCORINGS = {
    "subset": "Options ruled out, if known",
    "option": "Option chosen",
    "right_wrong": "Right or wrong",
}
# A share of fewer people than this is mostly noise.
FEWEST = 10
MOST_BARS = 50


def of_scores(sitting: Sitting) -> Chart:
    scores, scheme = sitting.scores, internals(sitting.fit).scheme
    low, high = min(float(scores.min()), 0.0), max(sitting.out_of or 100.0, float(scores.max()))
    width = max(tick_step(high - low, MOST_BARS if sitting.out_of else 10), 1.0 if high > 4 else 0.25)
    # A bar of whole numbers stands over their middle.
    offset = (width - 1) / 2 if (scores % 1 == 0).all() and width >= 1 else width / 2
    first, last = np.floor(low / width), np.floor((high - (0 if sitting.out_of else 1e-6)) / width)
    bars = np.minimum(np.floor(scores / width + 1e-9), last) - first
    counts = np.bincount(bars.astype(int), minlength=int(last - first) + 1).astype(float)
    rule = None
    if scheme and scheme.pass_mark is not None and (sitting.out_of or scheme.is_share):
        needed, gap = float(scheme.needed(sitting.out_of or 100.0)), width / 2 - offset
        # Among whole scores, it stands between the last that fails and the first that passes.
        rule = (float(np.ceil(needed)) - gap if gap else needed, f"Pass mark {scheme.pass_mark}")
    series = Series("bars", (first + np.arange(len(counts))) * width + offset, counts, COLOURS[0])
    label = f"Score, out of {sitting.out_of:g}" if sitting.out_of else "Score, in per cent of the items given"
    return Chart("Scores", label, "Candidates", [series], rule=rule)


def of_information(fit: Fit) -> Chart:
    test, labels = information(fit).test, dict(SCORINGS)
    if (several := has_several_marks(model_of(fit).test)).any():
        labels["right_wrong"] = "Marks" if several.all() else "Right or wrong, and marks"
    series = [
        Series(
            "dashed" if name == "subset" else "line",
            _floats(test, "theta"),
            _floats(test, name),
            colour,
            label,
        )
        for (name, label), colour in zip(labels.items(), COLOURS[2::-1], strict=True)
        if test[name].count()
    ]
    return Chart("Information", "Ability", "Information", series)


def of_finishers(finishers: pl.DataFrame) -> Chart:
    """Longford's figure 1, from one section's rows of `BlankDiagnostics.finishers`."""
    series = []
    for column, what, colour in (("p_correct", "Right", COLOURS[0]), ("p_omitted", "Skipped", COLOURS[1])):
        for finished, who in ((True, "finished"), (False, "did not finish")):
            rows = finishers.filter(reached_end=finished)
            shares = np.where(_floats(rows, "n") >= FEWEST, _floats(rows, column), np.nan)
            series.append(
                Series(
                    "line" if finished else "dashed",
                    _floats(rows, "position"),
                    shares,
                    colour,
                    f"{what}, {who}",
                )
            )
    return Chart(
        f"Finishers and others{_where(finishers)}", "Position", "Of those who reached it", series, shares=True
    )


def of_not_reached(not_reached: pl.DataFrame) -> Chart:
    """Longford's figure 2, from one section's rows of `BlankDiagnostics.not_reached`."""
    position = _floats(not_reached, "position")
    series = [
        Series("line", position, _floats(not_reached, "p_not_reached"), COLOURS[1], "Did not reach it"),
        Series(
            "dashed",
            position,
            _floats(not_reached, "p_stops_later"),
            COLOURS[0],
            "Reached it, but not the end",
        ),
    ]
    return Chart(
        f"Where people stopped{_where(not_reached)}", "Position", "Of those given it", series, shares=True
    )


def of_groups(groups: pl.DataFrame) -> Chart:
    """A group that no item links to the scale has no mean, and is left out."""
    groups = groups.drop_nulls("mean")
    margin = 1.96 * _floats(groups, "mean_se")
    dots = Series("dots", _floats(groups, "mean"), np.arange(float(len(groups))), COLOURS[0], margin=margin)
    return Chart("Groups", "Mean ability, with its 95% interval", "", [dots], rows=groups["group"].to_list())


def of_rules(by_rule: pl.DataFrame) -> Chart:
    """From `groups_by_rule`. The rules are fanned out within each group's row, so that none hides another."""
    tables = by_rule.filter(pl.col("mean").is_not_null().any().over("group")).partition_by("missing")
    series = [
        Series("dots", _floats(rows, "mean"), np.arange(len(rows)) + offset, colour, rows["missing"][0])
        for rows, colour, offset in zip(
            tables, (INK, *COLOURS), np.linspace(-0.3, 0.3, len(tables)), strict=False
        )
    ]
    return Chart(
        "Groups under each rule for blanks", "Mean ability", "", series, rows=tables[0]["group"].to_list()
    )


def _floats(table: pl.DataFrame, column: str) -> Floats:
    return table[column].cast(pl.Float64).to_numpy()


def _where(section: pl.DataFrame) -> str:
    return "".join(f", {name} {section[name][0]}" for name in ("booklet", "block") if section[name][0])
