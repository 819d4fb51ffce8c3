"""The files that `analyze` writes only when asked. A new one is an option here and a row of `OUTPUTS`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

import nedelsky as nd
from nedelsky.cli.options import Fitting, Reading
from nedelsky.errors import InputError

if TYPE_CHECKING:
    import polars as pl

Tables = Mapping[str, "pl.DataFrame | None"]


def _output(help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="More results", **settings)


@dataclass(frozen=True)
class Extras:
    eliminations: Annotated[
        bool, _output("Each person's chance of having ruled out each distractor.", "--eliminations")
    ] = False
    blanks: Annotated[
        bool, _output("Diagnostics of the blanks and, under a joint rule, who knew what.", "--blanks")
    ] = False
    abandoned_penalty: Annotated[
        float,
        _output("With --blanks: take people to be less able on what they abandoned.", metavar="SDS", min=0),
    ] = 0.0
    all_rules: Annotated[bool, _output("The groups' means under every blank rule.", "--all-rules")] = False
    reference: Annotated[
        str | None,
        _output(
            "The group that others' items are compared with. The default is the first large one.",
            metavar="GROUP",
        ),
    ] = None
    information: Annotated[
        bool,
        _output("Information, reliability, expected scores and a number-correct table.", "--information"),
    ] = False
    option_weights: Annotated[
        Path | None,
        _output("With --information: what options are worth, as item,option,weight.", metavar="FILE"),
    ] = None
    fit_tests: Annotated[
        bool, _output("Tests of fit for items, options, pairs of items and people.", "--fit-tests")
    ] = False
    plausible_values: Annotated[
        int, _output("This many plausible values for each person.", metavar="N", min=0)
    ] = 0
    seed: Annotated[int, _output("The same seed gives the same plausible values.", metavar="S", min=0)] = 0

    @property
    def files(self) -> list[Path]:
        return [self.option_weights] if self.option_weights else []


@dataclass(frozen=True)
class Request:
    """What the user asked for, which settles the files before any work begins."""

    reading: Reading
    extras: Extras
    fitting: Fitting

    @property
    def is_joint(self) -> bool:
        from nedelsky.missing import RULES
        from nedelsky.missing.joint import Joint

        return isinstance(RULES.get(self.fitting.missing), Joint)

    def outputs(self) -> list["Output"]:
        if self.extras.all_rules and not self.reading.group:
            raise InputError("--all-rules compares the groups' means. Name the groups with --group.")
        if self.extras.reference and not self.reading.group:
            raise InputError("--reference names one of the groups. Name their column with --group.")
        if self.extras.abandoned_penalty and not (self.extras.blanks and self.is_joint):
            raise InputError(
                "--abandoned-penalty needs --blanks, and --missing model, longford or independent."
            )
        if self.extras.option_weights and not self.extras.information:
            raise InputError("--option-weights sets the expected scores that --information writes. Add that.")
        extras = self.extras
        if (
            self.fitting.scheduler
            and replace(extras, reference=None, seed=0, information=False, option_weights=None) != Extras()
        ):
            raise InputError(
                "Of the further results, only --information is written with --scheduler. Leave out the rest."
            )
        return [output for output in OUTPUTS if output.wanted(self)]


@dataclass(frozen=True)
class Run:
    """A finished fit. `notes` are its own, and those that the outputs add."""

    fit: "nd.Fit"
    extras: Extras
    notes: list[str]

    @cached_property
    def review(self) -> "nd.Review":
        return nd.review(self.fit, self.extras.reference)

    @cached_property
    def regression(self) -> "nd.Regression":
        regression = nd.regress(self.fit, se=self.fit.se or False)
        self.notes.extend(note for note in regression.notes if note not in self.notes)
        return regression


class Output(NamedTuple):
    """`make` gives a table, or None, for some of the `stems`. One with a `title` is also shown on screen."""

    stems: tuple[str, ...]
    wanted: Callable[[Request], object]
    make: Callable[[Run], Tables]
    title: str | None = None


def _one(
    stem: str,
    wanted: Callable[[Request], object],
    make: Callable[[Run], "pl.DataFrame | None"],
    title: str | None = None,
) -> Output:
    return Output((stem,), wanted, lambda run: {stem: make(run)}, title)


OUTPUTS = (
    _one("groups", lambda ask: ask.reading.group, lambda run: run.fit.groups, "Groups"),
    _one(
        "groups_by_rule",
        lambda ask: ask.extras.all_rules,
        lambda run: nd.groups_by_rule(run.fit),
        "Groups under every rule",
    ),
    Output(
        ("dif_items", "dif_distractors", "dif_omits"),
        lambda ask: ask.reading.group,
        lambda run: run.review.dif.tables() if run.review.dif else {},
    ),
    _one("anchors", lambda ask: ask.fitting.anchor, lambda run: run.fit.anchors, "Anchors"),
    _one("regression", lambda ask: ask.reading.covariate, lambda run: run.regression.table, "Regression"),
    _one(
        "plausible_values",
        lambda ask: ask.extras.plausible_values,
        lambda run: (
            nd.plausible_values(run.regression, run.extras.plausible_values, seed=run.extras.seed).table
        ),
    ),
    _one("elements", lambda ask: ask.reading.elements, lambda run: run.fit.elements),
    Output(
        ("credit_cells", "credit_persons"),
        lambda ask: ask.reading.crossed,
        lambda run: nd.partial_credit(run.fit.sheets()).tables(),
    ),
    Output(
        ("information_items", "information_test"),
        lambda ask: ask.extras.information,
        lambda run: nd.information(run.fit).tables(),
    ),
    Output(
        ("expected_items", "expected_test"),
        lambda ask: ask.extras.information,
        lambda run: nd.expected_scores(run.fit, weights=run.extras.option_weights).tables(),
    ),
    _one("number_correct", lambda ask: ask.extras.information, lambda run: nd.number_correct(run.fit)),
    _one(
        "reliability", lambda ask: ask.extras.information, lambda run: nd.reliability(run.fit), "Reliability"
    ),
    Output(
        (
            *("fit_summary", "fit_ratios", "fit_slopes", "fit_slopes_overall"),
            *("fit_items", "fit_shares", "fit_persons", "fit_pairs"),
        ),
        lambda ask: ask.extras.fit_tests,
        lambda run: nd.check(run.fit).tables(),
        "Tests of fit",
    ),
    _one("eliminations", lambda ask: ask.extras.eliminations, lambda run: run.fit.eliminations()),
    Output(
        ("blank_counts", "blank_neighbours", "blank_pooled", "blank_finishers", "blank_not_reached"),
        lambda ask: ask.extras.blanks,
        lambda run: nd.blank_diagnostics(run.fit).tables(),
    ),
    _one(
        "patterned_sheets", lambda ask: ask.extras.blanks, lambda run: nd.patterned_sheets(run.fit.sheets())
    ),
    Output(
        ("bounds_items", "bounds_groups"),
        lambda ask: ask.extras.blanks,
        lambda run: nd.knowledge_bounds(run.fit.sheets()).tables(),
    ),
    Output(
        ("knowledge_cells", "knowledge_stops", "knowledge_items", "knowledge_groups"),
        lambda ask: ask.extras.blanks and ask.is_joint,
        lambda run: nd.knowledge(run.fit, penalty=run.extras.abandoned_penalty).tables(),
    ),
)
