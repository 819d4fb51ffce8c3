"""`nedelsky analyze`: from answer sheets to a folder of results."""

import json
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import nedelsky as nd
from nedelsky import progress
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
from nedelsky.cli.outputs import Extras, Request, Run

MODEL, SUMMARY, WORKBOOK, REPORT = "model.json", "summary.json", "results.xlsx", "report.html"


class Format(StrEnum):
    CSV = "csv"
    PARQUET = "parquet"
    XLSX = "xlsx"


def analyze(
    responses: ResponsesFile,
    *,
    key: KeyFile = None,
    out: OutFolder,
    reading: Reading,
    fitting: Fitting,
    marking: Marking,
    extras: Extras,
    method: ScoringMethod = Method.EAP,
    format: Annotated[Format, typer.Option(help="A file for each table, or one workbook.")] = Format.CSV,
    no_report: Annotated[bool, typer.Option("--no-report", help="Skip the HTML page.")] = False,
    report_persons: Annotated[
        bool, typer.Option("--report-persons", help="List each person's results in the HTML page.")
    ] = False,
) -> None:
    """Fit a model to an exam, score everyone, and write the results."""
    from nedelsky import output
    from nedelsky.analysis.populations.predictors import Predictors

    inputs, outputs = (
        [responses, key, *reading.files, *extras.files, fitting.anchor],
        Request(reading, extras, fitting).outputs(),
    )
    stems = ["items", "options", "scores", *(stem for each in outputs for stem in each.stems)]
    names = [WORKBOOK] if format is Format.XLSX else [f"{stem}.{format}" for stem in stems]
    output.check_writable(
        (out / name for name in (*names, *[REPORT] * (not no_report), MODEL, SUMMARY)), inputs=inputs
    )
    scheme = marking.scheme()

    with terminal.progress_bar():
        data = (
            nd.scan(responses, key, **reading.options) if fitting.scheduler else reading.read(responses, key)
        )
        if isinstance(data, nd.Responses) and reading.covariate:
            Predictors.of(data)  # Refuses collinear covariates now, rather than after the fit.
        fit = replace(fitting.fit(data), scheme=scheme).sampled()
        run = Run(fit, extras, list(fit.notes))
        tables = {
            "items": run.review.items,
            "options": run.review.options,
            "scores": fit.scores(method=method.value),
        }
        for each in outputs:
            tables |= {stem: table for stem, table in each.make(run).items() if table is not None}
        files: dict[str, output.Content] = {WORKBOOK: tables}
        if format is not Format.XLSX:
            files = {f"{stem}.{format}": table for stem, table in tables.items()}
        if not no_report:
            scores, by_rule = tables["scores"] if report_persons else None, tables.get("groups_by_rule")
            files[REPORT] = nd.report(
                run.review,
                title=f"Test report: {responses.stem}",
                scores=scores,
                by_rule=by_rule,
                reword=as_flags,
            ).html
        files[MODEL] = fit.save
        # Last, so that its presence vouches for the rest.
        record = fit.summary | _outcome(run.review)
        record |= {"notes": list(map(as_flags, run.notes)), "method": method.value, "files": list(files)}
        files[SUMMARY] = json.dumps(record, indent=2) + "\n"
        stale = [path.name for path in _earlier_results(out) if not output.is_among(path, inputs)]
        progress.report("Writing", 0.0)
        output.write_folder(out, files, stale=stale)

    summary.show_sitting(responses, run.review)
    summary.show_fit(fit)
    summary.show_findings(run.review.findings)
    summary.show_verdict(run.review.verdict)
    summary.show_passes(tables["scores"])
    for each in outputs:
        if each.title:
            summary.show_estimates(each.title, tables[each.stems[0]])
    summary.show_notes(run.notes)
    summary.show_written(out, files)


def _outcome(review: "nd.Review") -> dict[str, object]:
    """What the page's first screen says, for scripts."""
    names = ("n_present", "n_absent", "n_passed", "reliability")
    return {name: getattr(review.sitting, name) for name in names} | {"verdict": review.verdict._asdict()}


def _earlier_results(folder: Path) -> list[Path]:
    """The files that the folder's summary lists. A name alone proves nothing: users have a groups.csv too."""
    try:
        listed = set(json.loads((folder / SUMMARY).read_bytes())["files"])
    except (OSError, ValueError, LookupError, TypeError):
        return []
    return [path for path in folder.iterdir() if path.name in listed and path.is_file()]
