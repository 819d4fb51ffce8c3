"""The files that can be downloaded: an analysis's own, and the key as it was edited."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import nedelsky as nd
from nedelsky import output
from nedelsky.app.exam import CORRECTIONS, Exam
from nedelsky.app.key_table import ANNULLED, CREDITED, row_of
from nedelsky.data.items import Credited
from nedelsky.data.reading.entries import is_annulled
from nedelsky.data.reading.key_forms import read_key
from nedelsky.errors import InputError
from nedelsky.fitting.result import sheets_of
from nedelsky.pipeline.steps import files_of
from nedelsky.readers import text_encoding

# A workbook, since a CSV file would put an apostrophe before a key that looks like a formula.
WHOLE_KEY = "corrected_key.xlsx"
# In the order of the page: what each file is called there, and what it is for.
DESCRIPTIONS = {
    "results.xlsx": ("Workbook", "Everyone's results, the items and the board's figures."),
    "report.html": ("Report", "One page that needs no network, to send or to print."),
    "feedback.html": ("Feedback sheets, to print", "A page for each candidate."),
    "feedback.zip": ("Feedback sheets, to send", "A file for each candidate."),
    "gradebook_moodle.csv": ("Gradebook file", "For Moodle: Grades, Import, CSV file."),
    "gradebook_canvas.csv": ("Gradebook file", "For Canvas: Grades, Import."),
    WHOLE_KEY: ("Corrected key", "The whole key, with any changes, to use again."),
    "model.json": ("Model", "To mark a resit, or to anchor next year's exam."),
}


def downloads(exam: Exam) -> dict[str, output.Content]:
    """By the file's name."""
    assert exam.analysis is not None
    files = files_of(exam.analysis)
    files[WHOLE_KEY] = lambda path: output.write_file(path, whole_key(exam))
    if exam.corrections is not None:
        files |= {CORRECTIONS: exam.corrections, "changes.xlsx": _rescored(exam)}
    if exam.is_demo:
        files["responses.csv"] = exam.files["responses"].path.read_bytes()
        if "key" in exam.files and exam.files["key"].name == "key.csv":
            files["key.csv"] = exam.files["key"].path.read_bytes()
    return files


def as_bytes(name: str, content: output.Content, folder: Path) -> bytes:
    """Just what the command would write."""
    with TemporaryDirectory(dir=folder) as scratch:
        output.write_file(path := Path(scratch, name), content)
        return path.read_bytes()


def _rescored(exam: Exam) -> Callable[[Path], None]:
    def save(path: Path) -> None:
        assert exam.rescored is not None
        output.write_file(path, exam.rescored)

    return save


def whole_key(exam: Exam) -> pl.DataFrame:
    """Refused unless it gives everyone the points that they have."""
    assert exam.analysis is not None
    data = sheets_of(exam.analysis.fit)
    with text_encoding(exam.reading.get("encoding")):
        given = read_key(exam.request.key)
    rows = {item.name: _row(item) for item in data.items + data.codes.credited}
    annulled = [entry.name for entry in given.entries if given.named and is_annulled(entry)]
    names = [*data.codes.positions, *(row.item for row in exam.keys[0]), *annulled]
    table = pl.DataFrame(
        [rows.get(name, {"item": name, "key": ANNULLED}) for name in dict.fromkeys(names)],
        infer_schema_length=None,
    )
    if "block" in table.columns:
        table = table.with_columns(pl.col("block").forward_fill().backward_fill())
    try:
        is_faithful = exam.scheme.apply(exam.sheets(table)).equals(exam.scheme.apply(data))
    except InputError:
        is_faithful = False
    if not is_faithful:
        raise InputError(
            "No key by itself gives these marks, because some come from the export. "
            f"Keep your files as they are, with any {CORRECTIONS}, and repeat the run with the command."
        )
    return table


def _row(item: nd.Item | Credited) -> dict[str, str]:
    shown = row_of(item)
    row = {"item": item.name, "key": shown.key or CREDITED, "points": shown.points, "topic": shown.topic}
    if isinstance(item, Credited):
        row["status"] = "bonus" * item.is_bonus
    else:
        options = (item.select_all or item).options
        is_listed = item.select_all or (item.options_known and not item.scored)
        has_maximum = (item.scores or item.has_marker) and not item.select_all
        row |= {
            "options": "/".join(options) if is_listed and "/" not in "".join(options) else "",
            "n_options": str(item.n_options or "") if not is_listed else "",
            "max_score": repr(item.max_score).removesuffix(".0") if has_maximum else "",
            "select_all": item.select_all.rule if item.select_all else "",
            "status": "" if item.status == "counted" else item.status,
            "block": item.block,
            "model": item.model or "",
            "wording": item.wording,
        } | {f"option_{label}": text for label, text in item.option_wording}
    return {column: text for column, text in row.items() if text}
