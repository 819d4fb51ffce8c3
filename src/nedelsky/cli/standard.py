"""`nedelsky standard`: a pass mark from judges' ratings or from the class's points."""

import json
from pathlib import Path
from typing import Annotated

import typer

import nedelsky as nd
from nedelsky.cli import summary
from nedelsky.cli.flags import as_flags
from nedelsky.cli.options import KeyFile, NegativeMarking, Reading
from nedelsky.errors import InputError
lazy from nedelsky import output
lazy from nedelsky.analysis.standard.methods import TABLES
lazy from nedelsky.data.reading.key import is_annulled
lazy from nedelsky.data.reading.key_forms import read_key
lazy from nedelsky.data.reading.labels import canonical
lazy from nedelsky.text import fold, listed

RECORD = "standard.json"
LINES = {
    "Pass mark": (
        "{pass_mark:.2f} of {max_points:g} points.",
        "Its standard error is {pass_mark_se:.2f}.",
        "Two judges agree on {agreement:.0%} of the distractors (kappa {kappa:.2f}).",
        "Two judges' ratings correlate {judge_correlation:z.2f} (p = {agreement_p:.3f} against chance).",
        "Acceptable: marks of {min_mark:.1f} to {max_mark:.1f}, failing {min_fail:.0%} to {max_fail:.0%}.",
        "The percentile is at {points_at_percentile:.2f} points.",
        "Counted from what blind guessing earns, the mark would be {corrected_for_guessing:.2f}.",
    ),
    "What it means": (
        "The borderline ability is {theta:z.2f}.",
        "The model expects {pass_rate:.0%} to pass if everyone answers every item.",
        "{observed_pass_rate:.0%} of these sheets pass, absentees aside.",
        "{accuracy:.0%} of decisions are right; {false_pass:.1%} pass and {false_fail:.1%} fail by luck.",
    ),
}


def standard(
    ratings: Annotated[
        Path | None,
        typer.Argument(metavar="RATINGS", help="What the judges said. Cohen's method needs none."),
    ] = None,
    *,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="nedelsky, angoff, ebel, hofstee or cohen.")
    ] = "nedelsky",
    key: KeyFile = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A model.json, which stands in for the key.")
    ] = None,
    responses: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Sheets whose pass rate is wanted.")
    ] = None,
    negative_marking: NegativeMarking = None,
    grid: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Ebel's cells: relevance,difficulty,rating.")
    ] = None,
    share: Annotated[
        str | None,
        typer.Option("--share", metavar="SHARE", help="Cohen's share of the points. The default is 60%."),
    ] = None,
    percentile: Annotated[
        float | None, typer.Option(metavar="P", help="Cohen's percentile. The default is 95.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write the results here.")] = None,
    reading: Reading,
) -> None:
    """Set a pass mark by Nedelsky's, Angoff's, Ebel's, Hofstee's or Cohen's method."""
    if not key and not model:
        raise InputError(
            "A pass mark needs the items and their keys. Give --key, or --model with a model.json."
        )
    fit = nd.load(model) if model else None
    if fit and key:
        _refuse_another_key(fit, key)
    data = reading.read(responses, fit or key) if responses else None
    found = nd.standard(
        ratings,
        fit or key,
        data,
        method=method,
        negative_marking=negative_marking,
        grid=grid,
        share=share,
        percentile=percentile,
    )
    notes = found.notes
    files: dict[str, output.Content] = {f"{stem}.csv": table for stem, table in found.tables().items()}
    files[RECORD] = (
        json.dumps({"method": method.lower(), **found.figures, "notes": list(map(as_flags, notes))}, indent=2)
        + "\n"
    )
    if out:
        inputs = [ratings, grid, model, responses, key, *reading.files]
        output.check_writable((out / name for name in files), inputs=inputs)
        given = [path for path in inputs if path]
        stale = [f"standard_{name}.csv" for name in TABLES]
        output.write_folder(
            out, files, stale=[name for name in stale if not output.is_among(out / name, given)]
        )

    for title, lines in LINES.items():
        summary.show_figures(title, lines, found.figures)
    if len(found.judges):
        summary.show_estimates("Judges", found.judges)
    if found.disagreements is not None and len(found.disagreements):
        summary.show_estimates(
            "Where judges and borderline candidates disagree", found.disagreements, most=15
        )
    summary.show_notes(notes)
    if out:
        summary.show_written(out, files)


def _refuse_another_key(fit: nd.Fit, key: str) -> None:
    """The model's own key is used, so one that was corrected since must not pass unnoticed."""
    given, saved = read_key(key), read_key(fit)
    if not given.named and len(given.entries) == len(saved.positions):
        given = given.calling(saved.positions)
    entries = {fold(entry.name): entry for entry in given.entries if not is_annulled(entry)}
    differing = []
    for saved_entry in saved.entries:
        other = entries.pop(fold(saved_entry.name), None)
        if (
            other is None
            or set(map(canonical, other.keys)) != set(map(canonical, saved_entry.keys))
            or other.points != saved_entry.points
            or (other.n_options or len(other.options or saved_entry.options)) != len(saved_entry.options)
        ):
            differing.append(saved_entry.name)
    if differing := differing + [entry.name for entry in entries.values()]:
        raise InputError(
            f"The key and the model differ on {listed(differing)}, which can change the pass mark. Give only "
            "one of them, or run analyze again with this key."
        )
