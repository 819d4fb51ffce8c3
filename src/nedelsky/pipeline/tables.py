"""The tables that only some analyses have. A new one is a field of `Request` and a row of `OUTPUTS`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import polars as pl

from nedelsky.classical.points import MarkScheme
from nedelsky.fitting.result import Fit, internals, model_of, sheets_of
from nedelsky.fitting.topics.model import topic_names
from nedelsky.pipeline.request import Request
lazy from nedelsky.analysis.blanks.bounds import knowledge_bounds
lazy from nedelsky.analysis.blanks.diagnostics import blank_diagnostics
lazy from nedelsky.analysis.blanks.knowledge import knowledge
lazy from nedelsky.analysis.blanks.patterns import patterned_sheets
lazy from nedelsky.analysis.borderline import dividing_marks
lazy from nedelsky.analysis.checks.battery import check
lazy from nedelsky.analysis.checks.mean_squares import mean_squares
lazy from nedelsky.analysis.copying.screen import CAUTION, Copying, copying
lazy from nedelsky.analysis.credit import partial_credit
lazy from nedelsky.analysis.populations.plausible import PlausibleValues, plausible_values
lazy from nedelsky.analysis.populations.regression import Regression, regress
lazy from nedelsky.analysis.populations.results import survey_results
lazy from nedelsky.analysis.populations.rules import groups_by_rule
lazy from nedelsky.analysis.precision.expected import expected_scores
lazy from nedelsky.analysis.precision.information import information
lazy from nedelsky.analysis.precision.number_correct import number_correct
lazy from nedelsky.analysis.precision.reliability import reliability
lazy from nedelsky.analysis.precision.wright_map import wright_map
lazy from nedelsky.analysis.review import Review
lazy from nedelsky.analysis.standard.equating import Equating
lazy from nedelsky.analysis.topics.subscores import subscores


@dataclass(frozen=True)
class Run:
    """What the tables are made from. `notes` start as the fit's, and the tables add to them."""

    request: Request
    fit: Fit
    review: Review
    notes: list[str]
    equating: Equating | None = None

    @cached_property
    def regression(self) -> Regression:
        regression = regress(self.fit, se=internals(self.fit).settings.se)
        self.notes.extend(note for note in regression.notes if note not in self.notes)
        return regression

    @cached_property
    def copying(self) -> Copying:
        return copying(self.fit, pair=self.request.copying_pair)

    @cached_property
    def values(self) -> PlausibleValues:
        return plausible_values(self.regression, self.request.n_draws, seed=self.request.seed)


class Output(NamedTuple):
    """Tables that are made together.

    Attributes:
        names: All that it can make. They are known before any work, so that destinations can be checked.
        wanted: Whether a request calls for them.
        make: Gives a table, or None, for some of the names.
    """

    names: tuple[str, ...]
    wanted: Callable[[Request], bool]
    make: Callable[[Run], Mapping[str, pl.DataFrame | None]]


def outputs_of(request: Request) -> list[Output]:
    return [output for output in OUTPUTS if output.wanted(request)]


def _one(name: str, wanted: Callable[[Request], bool], make: Callable[[Run], pl.DataFrame | None]) -> Output:
    return Output((name,), wanted, lambda run: {name: make(run)})


def _tests_of_fit(run: Run) -> dict[str, pl.DataFrame]:
    checks = check(run.fit)
    if checks.blank_fit:
        run.notes.append(checks.blank_fit.sentence)
    return checks.tables()


def _copying(run: Run) -> dict[str, pl.DataFrame]:
    run.notes.extend([run.copying.sentence, CAUTION])
    return run.copying.tables()


def _topics(run: Run) -> dict[str, pl.DataFrame | None]:
    if not topic_names(model_of(run.fit).test):
        return {}
    return {
        **subscores(run.fit).tables(),
        "topic_scores": run.fit.topic_scores(),
        "topic_correlations": run.fit.topic_correlations,
        "topic_groups": run.fit.topic_groups if run.request.reads("group") else None,
    }


def _rasch_figures(run: Run) -> dict[str, pl.DataFrame]:
    if run.fit.model != "rasch" and not run.request.fit_tests:
        return {}
    squares = mean_squares(run.fit).tables() if run.request.scheduler is None else {}
    return {**squares, "wright_map": wright_map(run.fit)}


def _for_the_board(run: Run) -> dict[str, pl.DataFrame | None]:
    sitting = run.review.sitting
    if sitting.borderline is None and dividing_marks(internals(run.fit).scheme or MarkScheme()):
        run.notes.append(
            "There is no list of borderline results: the reliability is unknown or negative, so any result "
            "could have gone the other way."
        )
    return {"statistics": sitting.statistics, "borderline": sitting.borderline}


OUTPUTS = (
    Output(("statistics", "borderline"), lambda _: True, _for_the_board),
    Output(
        ("topics", "topic_profiles", "topic_scores", "topic_correlations", "topic_groups"),
        lambda _: True,
        _topics,
    ),
    _one("groups", lambda request: request.reads("group"), lambda run: run.fit.groups),
    _one("groups_by_rule", lambda request: request.all_rules, lambda run: groups_by_rule(run.fit)),
    Output(
        ("dif_items", "dif_distractors", "dif_omits"),
        lambda request: request.reads("group"),
        lambda run: run.review.dif.tables() if run.review.dif else {},
    ),
    _one(
        "anchors",
        lambda request: (
            request.anchor is not None or request.fixed_items is not None or request.reads("design")
        ),
        lambda run: internals(run.fit).shifted_items if run.fit.anchors is None else run.fit.anchors,
    ),
    _one(
        "equated_marks",
        lambda request: request.anchor is not None,
        lambda run: run.equating.table if run.equating else None,
    ),
    _one("regression", lambda request: request.reads("covariates"), lambda run: run.regression.table),
    _one("plausible_values", lambda request: request.n_draws > 0, lambda run: run.values.table),
    Output(
        ("survey_estimates", "survey_differences"),
        lambda request: request.n_draws > 1,
        lambda run: survey_results(
            run.values, run.request.compared, levels=run.request.levels or ()
        ).tables(),
    ),
    _one("elements", lambda request: request.reads("elements"), lambda run: run.fit.elements),
    Output(
        ("credit_cells", "credit_persons"),
        lambda request: request.reads("crossed"),
        lambda run: partial_credit(sheets_of(run.fit)).tables(),
    ),
    Output(
        ("information_items", "information_test"),
        lambda request: request.information,
        lambda run: information(run.fit).tables(),
    ),
    Output(
        ("expected_items", "expected_test"),
        lambda request: request.information,
        lambda run: expected_scores(run.fit, weights=run.request.option_weights).tables(),
    ),
    _one("number_correct", lambda request: request.information, lambda run: number_correct(run.fit)),
    _one("reliability", lambda request: request.information, lambda run: reliability(run.fit)),
    Output(
        (
            *("fit_summary", "fit_ratios", "fit_slopes", "fit_slopes_overall"),
            *("fit_items", "fit_shares", "fit_persons", "fit_pairs", "fit_blanks", "fit_blank_shares"),
        ),
        lambda request: request.fit_tests,
        _tests_of_fit,
    ),
    Output(
        ("mean_squares_items", "mean_squares_persons", "wright_map"),
        lambda request: (
            request.fit_tests or request.settings.model == "rasch" or request.fixed_items is not None
        ),
        _rasch_figures,
    ),
    Output(("copying", "copying_shared", "copying_pair"), lambda request: request.copying, _copying),
    _one("eliminations", lambda request: request.eliminations, lambda run: run.fit.eliminations()),
    Output(
        ("blank_counts", "blank_neighbours", "blank_pooled", "blank_finishers", "blank_not_reached"),
        lambda request: request.blanks,
        lambda run: blank_diagnostics(run.fit).tables(),
    ),
    _one(
        "patterned_sheets",
        lambda request: request.blanks,
        lambda run: patterned_sheets(sheets_of(run.fit)),
    ),
    Output(
        ("bounds_items", "bounds_groups"),
        lambda request: request.blanks,
        lambda run: knowledge_bounds(sheets_of(run.fit)).tables(),
    ),
    Output(
        ("knowledge_cells", "knowledge_stops", "knowledge_items", "knowledge_groups"),
        lambda request: request.blanks and request.has_joint_rule,
        lambda run: knowledge(run.fit, penalty=run.request.abandoned_penalty).tables(),
    ),
)
