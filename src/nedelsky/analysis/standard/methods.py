"""A `Standard`, from judges' ratings of the items or from the class's points."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nedelsky.analysis.standard.agreement import Agreement
from nedelsky.analysis.standard.expectations import read_expectations
from nedelsky.analysis.standard.from_scores import cohen, hofstee
from nedelsky.analysis.standard.panel import Guessing, Panel
from nedelsky.analysis.standard.ratings import Ratings, read_ratings, refuse_phantom_options
from nedelsky.classical.points import MarkScheme
from nedelsky.data import Cell, Responses
from nedelsky.data.reading.key_forms import KeySource, read_key
from nedelsky.data.reading.options import TableSource
from nedelsky.errors import InputError
from nedelsky.fitting.result import Fit, model_of
from nedelsky.text import fold

TABLES = ("judges", "items", "options", "disagreements")


@dataclass(frozen=True, eq=False)
class Standard:
    """A pass mark. An undefined figure is None.

    Attributes:
        figures: `pass_mark`, its error and the judges' agreement; with a fit, what the mark means.
        judges, items, options: One row for each. They are empty where the method has none.
        disagreements: With a fit, Nedelsky's options or other methods' items on which judges and borderline
            candidates differ, worst first.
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
        tables = {name: getattr(self, name) for name in TABLES}
        return {f"standard_{name}": each for name, each in tables.items() if each is not None and each.width}


def from_judges(
    ratings: TableSource,
    test: Fit | KeySource,
    data: Responses | None,
    scheme: MarkScheme,
    method: str,
    grid: TableSource | None,
) -> Standard:
    key = model_of(test).test if isinstance(test, Fit) else data.items if data else test
    credited = model_of(test).codes.credited if isinstance(test, Fit) else data.codes.credited if data else ()
    if method == "nedelsky":
        guessing = Guessing(judged := read_ratings(ratings, key, credited))
        _check_options(judged, test, data)
        panel, agreement = Panel(judged, scheme, guessing.values), Agreement.of(guessing.votes)
        eliminated = pl.Series("eliminated", judged.eliminated.sum((1, 2)) / judged.rated.sum(1))
        judges, options, further = (
            panel.judges.insert_column(3, eliminated),
            guessing.options,
            guessing.agreement,
        )
    else:
        expected = read_expectations(ratings, key, credited, grid)
        panel, agreement = Panel(expected, scheme, expected.shares), Agreement.of(expected.shares)
        judges, options, further = panel.judges, pl.DataFrame(), {}
    figures = {"pass_mark": panel.mark, "pass_mark_se": panel.mark_se, "max_points": panel.max_points}
    figures |= further | {"judge_correlation": agreement.correlation, "agreement_p": agreement.p}
    return Standard(
        {**figures}, judges, panel.items, options, None, (*panel.ratings.notes, *agreement.notes())
    )


def from_scores(
    ratings: TableSource | None,
    sheets: Responses | None,
    scheme: MarkScheme,
    cohens: tuple[float | str, float],
) -> Standard:
    if sheets is None or not sheets.present.any():
        raise InputError("This method sets the mark from the class's points. Give their answer sheets.")
    sheets = sheets.take(sheets.present)
    points, most = scheme.totals(sheets)
    sheets, points = sheets.take(is_whole := most == most.max()), points[is_whole]
    if ratings is None:
        worth = [(scheme.worth(item), item.blind_chance) for item in sheets.items]
        given = 1 - sheets.counts()[:, Cell.NOT_ADMINISTERED] / sheets.n_persons
        by_guessing = given @ np.array([p * each.max() + (1 - p) * each.min() for each, p in worth])
        found = cohen(points, by_guessing + sum(item.points for item in sheets.codes.credited), *cohens)
    else:
        found = hofstee(ratings, points, most.max())
    notes = found.notes
    if not is_whole.all():
        notes += (f"The mark is from the {len(points):,} people who could earn {most.max():g} points.",)
    figures = {**found.figures, "max_points": most.max()}
    return Standard(figures, found.judges, pl.DataFrame(), pl.DataFrame(), None, notes)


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
