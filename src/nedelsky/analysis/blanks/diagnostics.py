"""Longford's diagnostics of blanks, as tables."""

from dataclasses import dataclass, fields

import numpy as np
import polars as pl

from nedelsky.analysis.blanks.ability_alone import expected_tables
from nedelsky.analysis.blanks.neighbours import CROSSED, find_pairs, neighbour_tables
from nedelsky.analysis.blanks.outcomes import Outcome, classify, outcome_counts
from nedelsky.arrays import Cells, Floats
from nedelsky.data import Cell, Responses
from nedelsky.data.administrations import Administration
from nedelsky.fitting.groups import person_weights
from nedelsky.fitting.result import Fit, model_of, sheets_of
from nedelsky.inference.sampling import Sample, log_ratio, ratio

_GIVEN = [kind.name.lower() for kind in Outcome if kind < Outcome.NOT_ADMINISTERED]
_REACHED = _GIVEN[: Outcome.NOT_REACHED]


@dataclass(frozen=True, eq=False)
class BlankDiagnostics:
    """Counts are sums of weights that average 1. A figure that is undefined is null.

    Attributes:
        counts: For each item, how many cells are of each class.
        neighbours: For each item and the next, the cross-tabulation and the log-odds ratio of omitting.
        pooled: The Mantel-Haenszel log-odds ratio of each block, and of the test.
        finishers: The rates of each class among those who did, and did not, reach the end of the block.
        not_reached: The share who did not reach each position, and who reached it but not the end.
    """

    counts: pl.DataFrame
    neighbours: pl.DataFrame
    pooled: pl.DataFrame
    finishers: pl.DataFrame
    not_reached: pl.DataFrame

    def tables(self) -> dict[str, pl.DataFrame]:
        """Name the tables for writing.

        Returns:
            Each table, under the stem of its file's name.
        """
        return {f"blank_{field.name}": getattr(self, field.name) for field in fields(self)}


def blank_diagnostics(source: Responses | Fit, data: Responses | None = None) -> BlankDiagnostics:
    """Describe the blanks of some sheets. A fit adds the log-odds ratios that ability alone would give.

    Args:
        source: The sheets, or a fit.
        data: With a fit, sheets to use in place of the fitted ones.

    Returns:
        The five tables. A sheet with no mark reached nothing, however its blanks are written.

    Example:
        >>> import nedelsky as nd
        >>> data = nd.simulate(2000, 20, seed=1, blanks="unsure").responses
        >>> blank_diagnostics(data).pooled["log_odds_ratio"][-1] > 0
        True
    """
    data = _absent_unreached(sheets_of(source, data) if isinstance(source, Fit) else source)
    # Items drawn from a bank have no fixed neighbours or positions, so those tables have no rows.
    ordered = data
    if data.is_from_bank:
        ordered = Responses(data.items, np.zeros((1, data.n_items), np.int8), data.persons.head(1))
    outcomes, sample = classify(ordered), Sample.of(ordered)
    pairs = [] if data.is_from_bank else find_pairs(data)
    expected = None
    if isinstance(source, Fit):
        expected = expected_tables(model_of(source), ordered, outcomes, pairs)
    by_place = (
        *neighbour_tables(ordered, outcomes, sample, pairs, expected),
        *_section_tables(ordered, outcomes),
    )
    counts = pl.DataFrame(outcome_counts(data, np.zeros(data.n_persons, int), 1)[:, 0], _GIVEN, orient="row")
    tables = (
        counts.select(
            pl.Series("item", [item.name for item in data.items]),
            pl.sum_horizontal(_GIVEN).alias("n"),
            pl.all(),
        ),
        *(table.clear() if data.is_from_bank else table for table in by_place),
    )
    sums = pl.selectors.by_name("n", *_GIVEN, *CROSSED, require_all=False)
    kind = pl.Float64 if "weight" in data.persons.columns else pl.Int64
    return BlankDiagnostics(*(table.fill_nan(None).with_columns(sums.cast(kind)) for table in tables))


def _absent_unreached(data: Responses) -> Responses:
    """Recode absentees' omits as not reached, or every omit would seem to lead to the next."""
    if data.present.all():
        return data
    answers = data.matrix.answers
    miscoded = ~data.present[:, None] & (answers == Cell.OMITTED.value)
    return data.with_answers(np.where(miscoded, np.int8(Cell.NOT_REACHED), answers))


def section_tables(data: Responses) -> list[pl.DataFrame]:
    """The tables `finishers` and `not_reached` of `BlankDiagnostics`."""
    data = _absent_unreached(data)
    return _section_tables(data, classify(data))


def _section_tables(data: Responses, outcomes: Cells) -> list[pl.DataFrame]:
    weights = person_weights(data)
    sections = [
        _of_section(data, number, administration, outcomes, weights)
        for number, administration in enumerate(data.administrations, start=1)
    ]
    return [pl.concat(parts) for parts in zip(*sections, strict=True)]


def _tally(outcomes: Cells, weights: Floats) -> Floats:
    """Columns by outcomes: the total weight of the people who have each."""
    return np.array([np.bincount(column, weights, len(Outcome)) for column in outcomes.T], float)


def _of_section(
    data: Responses, number: int, administration: Administration, outcomes: Cells, weights: Floats
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """One administration's rows of `finishers` and of `not_reached`."""
    section, met, weights = (
        administration.section,
        outcomes[administration.index],
        weights[administration.persons],
    )
    last_given = (met[:, ::-1] != Outcome.NOT_ADMINISTERED.value).argmax(axis=1)
    finished = met[np.arange(len(met)), -1 - last_given] != Outcome.NOT_REACHED.value
    tallies = {end: _tally(met[finished == end], weights[finished == end]) for end in (True, False)}
    reached = {end: tally[:, : Outcome.NOT_REACHED].sum(axis=1) for end, tally in tallies.items()}
    places = pl.DataFrame(
        {
            "section": number,
            "booklet": section.booklet,
            "block": section.block,
            "position": np.arange(1, len(section.items) + 1),
            "item": [data.items[item].name for item in section.items],
        }
    )
    finishers = pl.concat(
        places.with_columns(
            reached_end=end,
            n=reached[end],
            **{f"p_{name}": ratio(tally[:, kind], reached[end]) for kind, name in enumerate(_REACHED)},
        )
        for end, tally in tallies.items()
    )

    unreached = (tallies[True] + tallies[False])[:, Outcome.NOT_REACHED]
    given = reached[True] + reached[False] + unreached
    return finishers, places.with_columns(
        n=given,
        p_not_reached=ratio(unreached, given),
        logit_not_reached=log_ratio(unreached, reached[True] + reached[False]),
        p_stops_later=ratio(reached[False], given),
        logit_stops_later=log_ratio(reached[False], reached[True] + unreached),
    )
