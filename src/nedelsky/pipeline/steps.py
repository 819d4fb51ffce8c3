"""The steps of an analysis, and its result."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from nedelsky import output, progress
from nedelsky.errors import InputError
from nedelsky.fitting.bank import as_anchor, earlier_of
from nedelsky.fitting.reporting_scale import mean_and_sd
from nedelsky.fitting.result import (
    Fit,
    has_standard,
    internals,
    reporting_scale,
    standard_of,
    with_internals,
)
from nedelsky.forks import fork_safe
from nedelsky.inference.regression.predictors import Predictors
from nedelsky.pipeline.folder import MODEL, REPORT, SUMMARY, check_destination, earlier_results, table_files
from nedelsky.pipeline.release import Release, release_files
from nedelsky.pipeline.request import Request
from nedelsky.pipeline.tables import Run, outputs_of
from nedelsky.readers import text_encoding
lazy from nedelsky.analysis.release.gradebook import Gradebook
lazy from nedelsky.analysis.review import Review, review
lazy from nedelsky.analysis.standard.equating import Equating, equate, why_not_equated
lazy from nedelsky.data import Responses, read
lazy from nedelsky.fitting.cluster import scan
lazy from nedelsky.fitting.fit import fit
lazy from nedelsky.pipeline.correcting import corrected_sheets
lazy from nedelsky.reporting.feedback import Feedback
lazy from nedelsky.reporting.page import Report, report


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """What `analyze` found. Nothing is on disk until `write` is called.

    Attributes:
        request: What was asked for.
        fit: The fitted model, with the request's mark scheme.
        review: The findings and the verdict.
        tables: "items", "options", "scores" and those that the request added, named as their files are.
        report: The HTML page, or None if it was not wanted.
        notes: What was assumed in reading, and what could not be estimated. They can name people.
        equating: The anchor's pass mark and grades in this exam's points, if it has any.
        gradebook, feedback: The file for a gradebook and the candidates' sheets, or None if not wanted.
    """

    request: Request
    fit: Fit
    review: Review
    tables: Mapping[str, pl.DataFrame]
    report: Report | None
    notes: tuple[str, ...]
    equating: Equating | None = None
    gradebook: Gradebook | None = None
    feedback: Feedback | None = None

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`, but for its list of files."""
        sitting = self.review.sitting
        names = ("n_present", "n_absent", "n_passed", "reliability")
        return {
            **self.fit.summary,
            **{name: getattr(sitting, name) for name in names},
            **(self.equating.figures if self.equating else {}),
            "statistics": {name: value for name, value, unit in sitting.statistics.rows() if unit != "people"}
            | {"unit": sitting.unit},
            "verdict": self.review.verdict._asdict(),
            "notes": list(self.notes),
            "method": self.request.method,
        }

    @fork_safe
    def write(self, folder: str | os.PathLike[str]) -> list[str]:
        """Write the tables, the report, `model.json` and `summary.json`: all of them, or none.

        An earlier analysis's results in the folder are replaced. Other files stay, and so do the inputs.

        Args:
            folder: Where to write. It is made if need be.

        Returns:
            The names of the files.

        Raises:
            InputError: A result would overwrite an input or a read-only file.
        """
        folder = Path(folder)
        check_destination(self.request, folder)
        files = files_of(self)
        # Last, so that its presence vouches for the rest.
        files[SUMMARY] = json.dumps(self.summary | {"files": list(files)}, indent=2) + "\n"
        inputs = self.request.inputs
        stale = [path.name for path in earlier_results(folder) if not output.is_among(path, inputs)]
        progress.report("Writing", 0.0)
        output.write_folder(folder, files, stale=stale)
        return list(files)


def files_of(analysis: Analysis) -> dict[str, output.Content]:
    """The content of each file but the summary, by its name."""
    files = table_files(analysis.tables, analysis.request.format)
    files |= release_files(analysis.gradebook, analysis.feedback)
    if analysis.report is not None:
        files[REPORT] = analysis.report.html
    files[MODEL] = analysis.fit.save
    return files


@fork_safe
def analyze(request: Request, *, reword: Callable[[str], str] = str) -> Analysis:
    """Read an exam, fit it, review its items, score everyone and make the report, as the command does.

    Args:
        request: The files, and what to do with them.
        reword: Applied to each note. Notes name Python arguments, and the command uses this to name flags.

    Returns:
        The fit, the review, the tables and the report, which can `write` themselves to a folder.

    Raises:
        InputError: The input cannot be used, or could mean two things.
    """
    return analyze_fit(request, _fitted(request), reword)


def analyze_fit(request: Request, fitted: Fit, reword: Callable[[str], str] = str) -> Analysis:
    """The steps after fitting. `fitted` may be an earlier analysis's, of the same sheets, key and model."""
    fitted = with_internals(fitted, scheme=request.scheme, standard=())
    fit, equating, on_marks = _with_standard(fitted, adopt=request.equated)
    reviewed = review(fit, request.reference)
    run = Run(request, fit, reviewed, [*fit.notes, *on_marks], equating)
    tables = {
        "items": reviewed.items,
        "options": reviewed.options,
        "scores": fit.scores(method=request.method),
    }
    with text_encoding(request.reading.get("encoding")):
        for each in outputs_of(request):
            tables |= {name: table for name, table in each.make(run).items() if table is not None}
    release = Release.of(request, fit, tables["scores"])
    tables |= release.tables
    run.notes.extend(release.notes)
    page = None
    if request.report:
        page = report(
            reviewed,
            title=f"Test report: {request.exam_name or Path(request.responses).stem}",
            scores=tables["scores"] if request.report_persons else None,
            by_rule=tables.get("groups_by_rule"),
            topics=tables.get("topics"),
            equating=equating,
            copying=run.copying if request.copying else None,
            reword=reword,
        )
    notes = tuple(map(reword, run.notes))
    return Analysis(
        request, fit, reviewed, tables, page, notes, equating, release.gradebook, release.feedback
    )


def _with_standard(fit: Fit, *, adopt: bool) -> tuple[Fit, Equating | None, tuple[str, ...]]:
    """The fit that decides, the marks equated from any anchor, and the notes on those."""
    anchor = internals(fit).anchor
    if anchor is None or not (adopt or has_standard(anchor)):
        return fit, None, ()
    if not (adopt or standard_of(anchor)):
        return fit, None, (why_not_equated(anchor),)
    equating = equate(fit)
    fit, notes = equating.adopted() if adopt else fit, equating.notes
    if equating.figures and getattr(internals(fit).scheme, "pass_mark", None) is None:
        notes += ("Nobody is passed or failed. To decide with the proposed marks, say `equated=True`.",)
    elif adopt and not equating.figures:
        notes += ("The anchor has grades and no pass mark, so only the grades are equated.",)
    return fit, equating, notes


def _fitted(request: Request) -> Fit:
    """The fit, with its mark scheme and, from a cluster, with a sample of the sheets to review."""
    reader = read if request.scheduler is None else scan
    try:
        data = reader(request.responses, request.key, **request.all_reading)
    except InputError as error:
        if not request.by or "`covariates`" not in str(error):
            raise
        # The reader knows the columns of `by` only as covariates.
        named = "`by` or `covariates`" if request.reads("covariates") else "`by`"
        raise error.reworded(str(error).replace("`covariates`", named)) from None
    if isinstance(data, Responses) and request.corrected_key is not None:
        data = corrected_sheets(request, data)
    if isinstance(data, Responses) and data.covariates is not None:
        Predictors.of(data)  # Refuses a covariate of too many categories now, rather than after the fit.
    anchor = None if request.anchor is None else as_anchor(request.anchor)
    scale = None if request.scale is None else mean_and_sd(request.scale)
    if scale and anchor is not None:
        reporting_scale(earlier_of(anchor).standard).require_same(*scale)  # Now, rather than after the fit.
    fitted = fit(
        data,
        **vars(request.settings),
        anchor=anchor,
        anchor_items=request.anchor_items,
        fixed_items=request.fixed_items,
        scaling_constant=request.scaling_constant,
        step_sign=request.step_sign,
        scheduler=request.scheduler,
    )
    if scale:
        fitted = fitted.scaled(*scale)
    return with_internals(fitted, scheme=request.scheme).sampled()
