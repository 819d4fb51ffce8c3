"""Running the commands in a test."""

import json
import shlex
from pathlib import Path

from typer.testing import CliRunner

from nedelsky.cli import app

ANALYZE = "analyze responses.csv --key key.csv --out results"
SCORE = "score results/model.json responses.csv --out new.csv"
RESULTS = {
    "items.csv",
    "options.csv",
    "scores.csv",
    "statistics.csv",
    "report.html",
    "model.json",
    "summary.json",
}
OF_GROUPS = {"groups.csv", "dif_items.csv", "dif_distractors.csv", "dif_omits.csv"}


def run(line, status=0):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def refusal(line):
    """The one message, and nothing else, that a failing command prints."""
    result = run(line, status=1)
    assert result.stdout == ""
    assert result.stderr.startswith("Error: ")
    return result.stderr


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def read_summary(folder="results"):
    return json.loads(Path(folder, "summary.json").read_text(encoding="utf-8"))


def mark_first_item(exam, code):
    first = exam.key["item"][0]
    exam.sheet.with_columns(exam.sheet[first].clone().scatter(range(10), code)).write_csv("responses.csv")
