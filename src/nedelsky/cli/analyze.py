"""`nedelsky analyze`: from answer sheets to a folder of results."""

import json
from pathlib import Path
from typing import Annotated

import typer

from nedelsky import progress
from nedelsky.cli import summary, terminal
from nedelsky.cli.options import Fitting, Method, OutFolder, Reading, ResponsesFile, ScoringMethod

SUMMARY = "summary.json"


def analyze(
    responses: ResponsesFile,
    *,
    key: Annotated[Path, typer.Option(metavar="FILE", help="The key: a table with the columns item,key.")],
    out: OutFolder,
    reading: Reading,
    fitting: Fitting,
    method: ScoringMethod = Method.EAP,
    eliminations: Annotated[
        bool,
        typer.Option(
            "--eliminations", help="Also write each person's chance of having ruled out each distractor."
        ),
    ] = False,
    no_report: Annotated[
        bool, typer.Option("--no-report", help="Skip the HTML page. This version writes none either way.")
    ] = False,
) -> None:
    """Fit a model to an exam, score everyone, and write the results."""
    from nedelsky import output

    inputs = [responses, key]
    names = ["items.csv", "options.csv", "scores.csv", "model.json", SUMMARY]
    names += ["groups.csv"] if reading.group else []
    names += ["eliminations.csv"] if eliminations else []
    output.check_writable((out / name for name in names), inputs=inputs)

    with terminal.progress_bar():
        data = reading.read(responses, key)
        fit = fitting.fit(data)
        files: dict[str, output.Content] = {
            "items.csv": fit.items,
            "options.csv": fit.options,
            "scores.csv": fit.scores(method=method.value),
        }
        if fit.groups is not None:
            files["groups.csv"] = fit.groups
        if eliminations:
            files["eliminations.csv"] = fit.eliminations()
        files["model.json"] = fit.save
        # Last, so that its presence vouches for the rest.
        record = fit.summary | {"method": method.value, "files": list(files)}
        files[SUMMARY] = json.dumps(record, indent=2) + "\n"
        stale = [path.name for path in _earlier_results(out) if not output.is_among(path, inputs)]
        progress.report("Writing", 0.0)
        output.write_folder(out, files, stale=stale)

    summary.show_data(responses, data)
    summary.show_fit(fit)
    summary.show_notes(fit.notes)
    summary.show_written(out, files)


def _earlier_results(folder: Path) -> list[Path]:
    """The files that the folder's summary lists. A name alone proves nothing: users have a groups.csv too."""
    try:
        listed = set(json.loads((folder / SUMMARY).read_bytes())["files"])
    except (OSError, ValueError, LookupError, TypeError):
        return []
    return [path for path in folder.iterdir() if path.name in listed and path.is_file()]
