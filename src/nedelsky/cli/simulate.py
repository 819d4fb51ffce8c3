"""`nedelsky simulate`: an exam whose true values are known."""

from pathlib import Path
from typing import Annotated

import typer

import nedelsky as nd
from nedelsky.cli import summary
from nedelsky.cli.options import OutFolder
lazy from nedelsky import output


def simulate(
    *,
    persons: Annotated[int, typer.Option(metavar="N", help="The number of people.")],
    items: Annotated[int, typer.Option(metavar="I", help="The number of items.")],
    seed: Annotated[int, typer.Option(metavar="S", min=0, help="The same seed gives the same exam.")],
    out: OutFolder,
    model: Annotated[str, typer.Option(metavar="NAME", help="The true item model.")] = "nedelsky-slope",
    n_options: Annotated[int, typer.Option(metavar="K", help="The number of options an item.")] = 4,
    gap: Annotated[
        float | None, typer.Option(metavar="SDS", help="Make two groups, A and B, with B this much abler.")
    ] = None,
    blanks: Annotated[
        str | None,
        typer.Option(metavar="HOW", help="Why blanks: unsure, anyone, random, time, cautious or rounds."),
    ] = None,
    scored: Annotated[int, typer.Option(metavar="I", help="How many of the items a marker scores.")] = 0,
    max_score: Annotated[int, typer.Option(metavar="M", help="Their highest score.")] = 3,
    scored_model: Annotated[str | None, typer.Option(metavar="NAME", help="Their true item model.")] = None,
    topics: Annotated[int, typer.Option(metavar="T", help="Deal the items into this many topics.")] = 0,
    correlation: Annotated[float, typer.Option(metavar="R", help="That of the topics' abilities.")] = 0.8,
) -> None:
    """Write a simulated exam: its sheets, its key and the true values."""
    exam = nd.simulate(
        persons,
        items,
        seed=seed,
        model=model,
        n_options=n_options,
        gap=gap,
        blanks=blanks,
        scored=scored,
        max_score=max_score,
        scored_model=scored_model,
        topics=topics,
        correlation=correlation,
    )
    summary.show_written(out, write_exam(out, exam))


def write_exam(folder: Path, exam: nd.Simulation) -> list[str]:
    """Write the exam's files, and return their names."""
    tables = {
        "responses.csv": exam.sheet,
        "key.csv": exam.key,
        "elements.csv": exam.lacks,
        "crossed.csv": exam.crossed,
        "true_items.csv": exam.items,
        "true_options.csv": exam.options,
        "true_elements.csv": exam.elements,
        "true_persons.csv": exam.persons,
    }
    files = {name: table for name, table in tables.items() if table is not None}
    output.write_folder(folder, files)
    return list(files)
