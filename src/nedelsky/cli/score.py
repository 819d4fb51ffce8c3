"""`nedelsky score`: new answer sheets on a saved model's scale."""

from pathlib import Path
from typing import Annotated

import typer

import nedelsky as nd
from nedelsky.cli import summary, terminal
from nedelsky.cli.options import Marking, Method, Reading, ResponsesFile, ScoringMethod
lazy from nedelsky import output
lazy from nedelsky.classical.results import why_unranked
lazy from nedelsky.fitting.result import internals, model_of, with_internals
lazy from nedelsky.fitting.topics.model import topic_names


def score(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model.json that analyze wrote.")],
    responses: ResponsesFile,
    *,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write: .csv, .parquet or .xlsx.")],
    reading: Reading,
    marking: Marking,
    method: ScoringMethod = Method.EAP,
) -> None:
    """Score new sheets with a saved model's key, codes, marking and blank rule."""
    inputs = [model, responses, *reading.files]
    output.check_writable([out], inputs=inputs)
    with terminal.progress_bar():
        fit = nd.load(model)
        out = out.resolve() if out.is_symlink() else out
        beside = [out.with_stem(f"{out.stem}_topics")] if topic_names(model_of(fit).test) else []
        output.check_writable(beside, inputs=inputs)
        fit = with_internals(fit, scheme=marking.scheme(internals(fit).scheme))
        data = reading.read(responses, fit).as_test(model_of(fit).test, model_of(fit).codes.credited)
        scores = fit.scores(data, method=method.value)
        if beside:
            output.write_folder(out.parent, {beside[0].name: fit.topic_scores(data), out.name: scores})
        else:
            output.write_file(out, scores)

    summary.show_data(responses, data)
    terminal.section(
        "Scores",
        f"{method.name} under {fit.model}, with the blank rule '{fit.missing}'.",
        *summary.scale_lines(fit),
    )
    summary.show_passes(scores)
    summary.show_flags("Flagged people", scores, "id")
    cause = why_unranked(internals(fit).scheme or nd.MarkScheme(), data, internals(fit).distribution)
    summary.show_notes([*data.notes, *[f"There are no percentiles, because {cause}."] * bool(cause)])
    terminal.section("Wrote", *map(str, [out, *beside]))
