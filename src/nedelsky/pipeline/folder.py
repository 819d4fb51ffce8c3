"""The files in a folder of results."""

import json
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from nedelsky import output
from nedelsky.pipeline.release import NAMED_TABLES, release_names
from nedelsky.pipeline.request import Request
from nedelsky.pipeline.tables import outputs_of

MODEL, SUMMARY, WORKBOOK, REPORT = "model.json", "summary.json", "results.xlsx", "report.html"


def check_destination(request: Request, folder: Path) -> None:
    """Fail before any work if the results could not be written, or would overwrite an input."""
    tables = ["items", "options", "scores", *(name for each in outputs_of(request) for name in each.names)]
    tables += NAMED_TABLES * (request.class_list is not None)
    names = [*table_files(dict.fromkeys(tables, pl.DataFrame()), request.format)]
    names += [*release_names(request), *[REPORT] * request.report, MODEL, SUMMARY]
    output.check_writable((folder / name for name in names), inputs=request.inputs)


def table_files(tables: Mapping[str, pl.DataFrame], format: str) -> dict[str, output.Content]:
    """The tables by the name of their file: one file each, or one workbook for all."""
    if format == "xlsx":
        return {WORKBOOK: tables}
    return {f"{name}.{format}": table for name, table in tables.items()}


def earlier_results(folder: Path) -> list[Path]:
    """The files that the folder's summary lists. A name alone proves nothing: users have a groups.csv too."""
    try:
        listed = set(json.loads((folder / SUMMARY).read_bytes())["files"])
    except OSError, ValueError, LookupError, TypeError:
        return []
    return [path for path in folder.iterdir() if path.name in listed and path.is_file()]
