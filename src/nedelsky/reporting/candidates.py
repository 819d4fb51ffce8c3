"""The table of individuals' results, in an examiner's words."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

from nedelsky.fitting.reporting_scale import ReportingScale
from nedelsky.text import decimal, percent, trimmed

# These are for analysts, and stay in the file of scores.
LEFT_OUT = ("loglik", "theta_inferred", "theta_inferred_se")
NOTES = {
    "no_answers": "No answers",
    "infinite": "Ability is off the scale",
    "several_modes": "Two abilities fit about equally",
    "repeated_id": "Another sheet has this id",
    "wrong_version": "May name the wrong version",
}


class Column(NamedTuple):
    """A column whose cells are words, and not figures, `is_text`. The search looks in those."""

    heading: str
    is_text: bool
    cells: list[str]


def candidate_columns(scores: pl.DataFrame, scale: ReportingScale) -> list[Column]:
    """Columns that the user added, such as names, follow the id. Empty ones are left out."""

    def ability(value: float) -> str:
        return decimal(value, f"z.{scale.decimals}f") if math.isfinite(value) else ""

    known: dict[str, tuple[str, Callable[[Any], str]]] = {
        "id": ("Candidate", str),
        "points": ("Points", trimmed),
        "passed": ("Result", lambda passed: "Passed" if passed else "Failed"),
        "grade": ("Grade", str),
        "max_points": ("Out of", trimmed),
        "percent": ("Per cent", _rounded_down),
        "scaled_score": ("Scaled score", trimmed),
        "percentile": ("Ahead of", lambda value: percent(value / 100)),
        "n_correct": ("Right", str),
        "n_partial": ("Partly right", str),
        "n_wrong": ("Wrong", str),
        "n_blank": ("Blank", str),
        "theta": ("Ability", ability),
        "theta_se": ("Good to", lambda se: (text := ability(1.96 * se)) and f"±{text}"),
        "flags": ("Notes", lambda flags: "; ".join(NOTES.get(flag, flag) for flag in flags.split(";"))),
    }
    added = {name: (name, _plain) for name in scores.columns if name not in (*known, *LEFT_OUT)}
    columns = []
    for name, (heading, show) in ({"id": known["id"]} | added | known).items():
        if name in scores.columns:
            missing = "Absent" if name == "passed" else ""
            cells = [missing if value is None else show(value) for value in scores[name].to_list()]
            if any(cells):
                columns.append(Column(heading, name == "id" or not scores[name].dtype.is_numeric(), cells))
    return columns


def _rounded_down(per_cent: float) -> str:
    """So that nobody who missed a boundary is shown to have reached it."""
    return percent((math.floor(round(10 * per_cent, 6)) / 10 or per_cent) / 100, 1)


def _plain(value: object) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return trimmed(value) if isinstance(value, float) else str(value)
