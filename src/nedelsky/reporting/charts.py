"""The charts of information, blanks and groups."""

import numpy as np
import polars as pl

from nedelsky.analysis.precision.information import information
from nedelsky.arrays import Floats
from nedelsky.fitting.calibration import Calibration
from nedelsky.reporting.chart import COLOURS, INK, Chart, Series

SCORINGS = {
    "subset": "Options ruled out, if known",
    "option": "Option chosen",
    "right_wrong": "Right or wrong",
}
# A share of fewer people than this is mostly noise.
FEWEST = 10


def of_information(fit: Calibration) -> Chart:
    test = information(fit).test
    series = [
        Series(
            "dashed" if name == "subset" else "line",
            _floats(test, "theta"),
            _floats(test, name),
            colour,
            label,
        )
        for (name, label), colour in zip(SCORINGS.items(), COLOURS[2::-1], strict=True)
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
    margin = 1.96 * _floats(groups, "mean_se")
    dots = Series("dots", _floats(groups, "mean"), np.arange(float(len(groups))), COLOURS[0], margin=margin)
    return Chart("Groups", "Mean ability, with its 95% interval", "", [dots], rows=groups["group"].to_list())


def of_rules(by_rule: pl.DataFrame) -> Chart:
    """From `groups_by_rule`. The rules are fanned out within each group's row, so that none hides another."""
    tables = by_rule.partition_by("missing")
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
