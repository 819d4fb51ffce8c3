"""`nedelsky analyze`: gathers the arguments of `nedelsky.analyze`, and shows its result."""

from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import nedelsky as nd
from nedelsky.cli import summary, terminal
from nedelsky.cli.flags import as_flags
from nedelsky.cli.options import (
    Fitting,
    KeyFile,
    Marking,
    Method,
    OutFolder,
    Reading,
    ResponsesFile,
    ScoringMethod,
)
from nedelsky.cli.releasing import Releasing, show_unmatched
lazy from nedelsky.pipeline.folder import check_destination

# The further tables that are short enough for the screen, with their titles.
ON_SCREEN = {
    "groups_by_rule": "Groups under every rule",
    "topics": "Topics",
    "topic_correlations": "Correlations of the topics",
    "topic_groups": "Groups by topic",
    "anchors": "Anchors",
    "regression": "Regression",
    "reliability": "Reliability",
    "fit_summary": "Tests of fit",
}
MEANS_ON_SCREEN = {"survey_estimates": "Means", "survey_differences": "Differences of means"}


class Format(StrEnum):
    CSV = "csv"
    PARQUET = "parquet"
    XLSX = "xlsx"


def _output(help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="More results", **settings)


@dataclass(frozen=True)
class Extras:
    """The further results. Each is the field of `nedelsky.Request` that has its name."""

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
    copying: Annotated[bool, _output("Screen pairs of sheets for copying.", "--copying")] = False
    copying_pair: Annotated[
        tuple[str, str] | None,
        _output("With --copying: omega for these two ids.", metavar="COPIER SOURCE"),
    ] = None
    plausible_values: Annotated[
        int, _output("This many plausible values for each person.", metavar="N", min=0)
    ] = 0
    by: Annotated[
        list[str] | None, _output("Compare this column's categories. Repeat for more.", metavar="COLUMN")
    ] = None
    levels: Annotated[
        str | None, _output("Where proficiency levels begin, such as 400,475,550,625.", metavar="SCORES")
    ] = None
    seed: Annotated[int, _output("The same seed gives the same plausible values.", metavar="S", min=0)] = 0


def analyze(
    responses: ResponsesFile,
    *,
    key: KeyFile = None,
    corrected_key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Corrections to the key, as a table of item,key.")
    ] = None,
    out: OutFolder,
    reading: Reading,
    fitting: Fitting,
    marking: Marking,
    extras: Extras,
    releasing: Releasing,
    method: ScoringMethod = Method.EAP,
    scale: Annotated[
        str | None, typer.Option(metavar="MEAN/SD", help="Report abilities on a scale such as 500/100.")
    ] = None,
    format: Annotated[Format, typer.Option(help="A file for each table, or one workbook.")] = Format.CSV,
    no_report: Annotated[bool, typer.Option("--no-report", help="Skip the HTML page.")] = False,
    report_persons: Annotated[
        bool, typer.Option("--report-persons", help="List each person's results in the HTML page.")
    ] = False,
) -> None:
    """Fit a model to an exam, score everyone, and write the results."""
    equated = [name for name in ("pass_mark", "grades") if str(getattr(marking, name)).lower() == "equated"]
    request = nd.Request(
        responses,
        key,
        corrected_key=corrected_key,
        reading=reading.options,
        settings=fitting.settings,
        anchor=fitting.anchor or None,
        anchor_items=fitting.anchor_item,
        fixed_items=fitting.fixed_items,
        scaling_constant=fitting.scaling_constant,
        step_sign=fitting.step_sign,
        scheduler=fitting.scheduler,
        scheme=replace(marking, **dict.fromkeys(equated)).scheme(),
        equated=bool(equated),
        scale=scale,
        method=method.value,
        report=not no_report,
        report_persons=report_persons,
        format=format.value,
        **vars(extras),
        **vars(releasing),
    )
    check_destination(request, out)
    with terminal.progress_bar():
        analysis = nd.analyze(request, reword=as_flags)
        written = analysis.write(out)

    summary.show_sitting(responses, analysis)
    summary.show_verdict(analysis.review.verdict)
    summary.show_passes(analysis.tables["scores"])
    summary.show_findings(analysis.review.findings)
    summary.show_unsettled(analysis.review.verdict)
    summary.show_statistics(analysis.review.sitting)
    summary.show_fit(analysis.fit)
    if "groups" in analysis.tables:
        summary.show_groups(analysis.tables["groups"])
    for name, table in analysis.tables.items():
        if name in ON_SCREEN:
            summary.show_estimates(ON_SCREEN[name], table)
        elif name in MEANS_ON_SCREEN:
            summary.show_estimates(
                MEANS_ON_SCREEN[name], table.filter(statistic="mean").drop("statistic", "df")
            )
    if analysis.equating:
        summary.show_equated(analysis.equating.table)
    show_unmatched(analysis.tables.get("unmatched"))
    summary.show_copying(analysis.tables)
    summary.show_notes(analysis.notes)
    summary.show_written(out, written)
