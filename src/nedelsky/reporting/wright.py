"""The chart of the Wright map: the people's distribution, over a row for each item."""

import numpy as np
import polars as pl

from nedelsky.analysis.precision.wright_map import ability_shares, wright_map
from nedelsky.fitting.result import Fit
from nedelsky.reporting.chart import COLOURS, INK, Chart, Series

PEOPLE = ("", "", "Candidates", "", "", "")
# A longer test's items are not named, and share this many rows.
MOST_NAMED, SHARED_ROWS = 60, 20
# The distribution is drawn where it is at least this share of its peak.
VISIBLE = 0.005


def of_wright_map(fit: Fit, probability: float = 0.5) -> Chart:
    """The hardest item comes first. One with several marks has a dot for each step up in score."""
    theta, shares = ability_shares(fit)
    first, last = np.flatnonzero(shares >= VISIBLE * shares.max())[[0, -1]]
    shown, floor = slice(max(first - 1, 0), last + 2), len(PEOPLE) - 1.0
    series = [Series("bold", theta[shown], floor * (1 - shares[shown] / shares.max()), INK)]

    table = wright_map(fit, probability).with_columns(step=pl.int_range(pl.len()).over("item"))
    table = table.drop_nulls("threshold")
    located = table.group_by("item", maintain_order=True).agg(pl.mean("threshold"))
    names = located.sort("threshold", descending=True, maintain_order=True)["item"].to_list()
    rows = names if len(names) <= MOST_NAMED else ["Items", *[""] * (SHARED_ROWS - 1)]
    places = dict(zip(names, len(PEOPLE) + np.linspace(0, len(rows) - 1, len(names)), strict=True))
    steps = table.sort("step").partition_by("step")
    for dots in steps:
        step, y = dots["step"][0], np.array([places[name] for name in dots["item"]])
        label = f"Step {step + 1}" if len(steps) > 1 else ""
        series.append(Series("dots", dots["threshold"].to_numpy(), y, COLOURS[step], label))
    mean = (float(shares @ theta), "Mean ability")
    return Chart(
        "Wright map", "Ability, and the items' thresholds", "", series, rows=[*PEOPLE, *rows], rule=mean
    )
