"""The results that leave the exam office: named scores, a gradebook's file and candidates' feedback."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from nedelsky import output
from nedelsky.fitting.result import Fit
from nedelsky.pipeline.request import Request
from nedelsky.readers import text_encoding
lazy from nedelsky.analysis.release.gradebook import Gradebook, gradebook
lazy from nedelsky.analysis.release.matching import match_class
lazy from nedelsky.reporting.feedback import SINGLY, TOGETHER, Feedback, feedback

NAMED_TABLES = ("named_scores", "unmatched")


@dataclass(frozen=True, eq=False, repr=False)
class Release:
    """What a request for a class list, a gradebook or feedback adds to an analysis."""

    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    gradebook: Gradebook | None = None
    feedback: Feedback | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, request: Request, fit: Fit, scores: pl.DataFrame) -> Release:
        match, book, sheets, tables, name = None, None, None, {}, exam_name(request)
        if request.class_list is not None:
            with text_encoding(request.reading.get("encoding")):
                match = match_class(fit, request.class_list, class_list_id=request.class_list_id)
            tables = dict(zip(NAMED_TABLES, (match.named(scores), match.unmatched), strict=True))
        if request.gradebook is not None:
            book = gradebook(fit, request.gradebook, match, exam_name=name)
        if request.wants_feedback:
            questions, key = request.feedback_questions, request.feedback_key
            sheets = feedback(fit, match, questions=questions, key=key, exam_name=name)
        notes = tuple(note for each in (match, book, sheets) if each for note in each.notes)
        return cls(tables, book, sheets, notes)


def release_files(book: Gradebook | None, sheets: Feedback | None) -> dict[str, output.Content]:
    """The files other than tables. Single sheets are zipped, so that `summary.json` lists nobody's id."""
    files: dict[str, output.Content] = {_gradebook_file(book.system): book.csv} if book else {}
    if sheets:
        files |= {TOGETHER: sheets.html, SINGLY: sheets.zip}
    return files


def release_names(request: Request) -> list[str]:
    """The names of those files, before any work."""
    names = [_gradebook_file(request.gradebook)] if request.gradebook else []
    return [*names, TOGETHER, SINGLY] if request.wants_feedback else names


def _gradebook_file(system: str) -> str:
    return f"gradebook_{system}.csv"


def exam_name(request: Request) -> str:
    """Canvas would take the 1 of a download called "exam (1)" for the number of an assignment."""
    return request.exam_name or re.sub(r"\s*\(\d+\)", "", Path(request.responses).stem) or "Exam"
