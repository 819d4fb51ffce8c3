"""`nedelsky compare`: models and blank rules, side by side."""

from pathlib import Path
from typing import Annotated, Any

import typer
lazy import polars as pl

import nedelsky as nd
from nedelsky.cli import summary, terminal
from nedelsky.cli.options import KeyFile, Reading, ResponsesFile
lazy from nedelsky import output

OUTCOMES = {
    "option": "which option was chosen",
    "right/wrong": "right or wrong",
    "subset": "what was crossed out",
    "score": "the marks earned",
    "mixed": "right or wrong, but for some items which option was chosen",
}
BLANKS = {"ignore": "blanks ignored", "joint": "blanks modelled", "wrong": "blanks wrong"}
FORMATS = {"n_parameters": ",", "loglik": ",.1f", "aic": ",.1f", "bic": ",.1f", "held_out": ",.1f"}
HEADERS = ("parameters", "loglik", "AIC", "BIC", "held out", "behind (SE)")


def compare(
    responses: ResponsesFile,
    *,
    key: KeyFile = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="An item model. May be repeated. The default is the main ones."),
    ] = None,
    scored_model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="For several marks: gpcm, pcm or graded. May be repeated."),
    ] = None,
    missing: Annotated[
        list[str] | None,
        typer.Option(metavar="RULE", help="A rule for blanks. May be repeated. The default is ignore."),
    ] = None,
    folds: Annotated[
        int,
        typer.Option(metavar="N", help="The number of parts into which cross-validation splits the people."),
    ] = 3,
    priors: Annotated[bool, typer.Option(help="Without priors, the fits are plain marginal ML.")] = True,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the table to this file.")
    ] = None,
    reading: Reading,
) -> None:
    """Rank models and blank rules by how well they predict sheets that they have not seen."""
    output.check_writable([out] if out else [], inputs=[responses, key, *reading.files])
    with terminal.progress_bar():
        data = reading.read(responses, key)
        found = nd.compare(data, model, missing, scored_model=scored_model, folds=folds, priors=priors)
        if out:
            output.write_file(out, found.table)

    summary.show_data(responses, data)
    for rows in found.table.partition_by("set"):
        _show_set(rows)
    legend = [
        "Compare rows only within a set. The sets are likelihoods of different data.",
        f"Held out is the log-likelihood per 1,000 answers, over {folds} folds. The best comes first, and a "
        "row less than two SEs behind it may be as good.",
    ]
    if found.table["loglik"].has_nulls():
        legend.append("A row with no AIC was fitted to the options, and then judged on right or wrong alone.")
    if "scored_model" in found.table.columns:
        legend.append("In every set, an item with several marks is judged on the score that was earned.")
    terminal.bullets("How to read this", legend)
    summary.show_notes([*data.notes, *found.notes])
    if out:
        terminal.section("Wrote", str(out))


def _show_set(rows: pl.DataFrame) -> None:
    number, outcome, blanks = rows.select("set", "outcome", "blanks").row(0)
    title = f"Set {number}: {OUTCOMES[outcome]}, with {BLANKS.get(blanks, f'blanks scored as in {blanks}')}"

    def cells(row: dict[str, Any]) -> list[str]:
        name = f"{row['model']} with {row['scored_model']}" if "scored_model" in row else row["model"]
        if row["missing"] not in blanks.split():
            name += f", {row['missing']}"
        figures = [
            "-" if row[column] is None else format(row[column], kind) for column, kind in FORMATS.items()
        ]
        error = "" if row["difference_se"] is None else f" ({row['difference_se']:.1f})"
        return [name, *figures, f"{abs(row['difference']):,.1f}{error}"]

    terminal.table(
        title,
        ["model, rule" if blanks == "joint" else "model", *HEADERS],
        map(cells, rows.iter_rows(named=True)),
    )
