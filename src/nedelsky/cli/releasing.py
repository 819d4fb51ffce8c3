"""The options of `nedelsky analyze` that release results, and what it shows of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
lazy import polars as pl

from nedelsky.cli import summary, terminal


def _option(help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Releasing results", **settings)


@dataclass(frozen=True)
class Releasing:
    """Each is the field of `nedelsky.Request` that has its name."""

    class_list: Annotated[
        Path | None, _option("A roster, or Moodle's or Canvas's export, with the names.", metavar="FILE")
    ] = None
    class_list_id: Annotated[str | None, _option("That list's column of ids.", metavar="COLUMN")] = None
    gradebook: Annotated[
        str | None, _option("Write the file that this gradebook imports.", metavar="moodle|canvas")
    ] = None
    feedback: Annotated[bool, _option("A page of feedback for each candidate.", "--feedback")] = False
    feedback_questions: Annotated[
        bool, _option("Feedback, with what each question earned.", "--feedback-questions")
    ] = False
    feedback_key: Annotated[
        bool, _option("Feedback, with each question's answer and key.", "--feedback-key")
    ] = False
    exam_name: Annotated[
        str | None, _option("The exam's name in the gradebook and on the feedback.", metavar="NAME")
    ] = None


def show_unmatched(unmatched: pl.DataFrame | None) -> None:
    """By id alone, since a terminal's output ends up in logs."""
    if unmatched is None or unmatched.is_empty():
        return
    most = summary.MAX_ROWS
    title = "Not matched" + f" (the first {most} of {len(unmatched):,})" * (len(unmatched) > most)
    rows = unmatched.select("id", "status", "suggestion").head(most).fill_null("").iter_rows()
    terminal.table(title, ["id", "status", "perhaps"], map(list, rows))
