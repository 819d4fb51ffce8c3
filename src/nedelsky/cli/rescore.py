"""`nedelsky rescore`: whose results a corrected key changes."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import nedelsky as nd
from nedelsky.cli import summary, terminal
from nedelsky.cli.options import KeyFile, Marking, Reading, ResponsesFile
from nedelsky.errors import InputError
lazy from nedelsky import output


def rescore(
    responses: ResponsesFile,
    *,
    key: KeyFile = None,
    correct: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ITEM=KEY", help="A correction: q7=C, q7=A/C, q7=A+C, q7=ALL, or q7=X. May be repeated."
        ),
    ] = None,
    corrected_key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The corrections as a table of item,key.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write everyone's results here.")] = None,
    marking: Marking,
    reading: Reading,
) -> None:
    """Show whose scores, pass decisions and grades a corrected key changes."""
    pairs = [text.rpartition("=") for text in correct or ()]
    corrections = {item.strip(): new for item, _, new in pairs}
    if bool(correct) == bool(corrected_key) or "" in corrections or len(corrections) < len(pairs):
        raise InputError("Give either --corrected-key FILE, or --correct ITEM=KEY once for each item.")
    inputs = [responses, key, corrected_key, *reading.files]
    output.check_writable([out] if out else [], inputs=inputs)
    with terminal.progress_bar():
        data = reading.read(responses, key)
        table = nd.rescore(
            data,
            corrected_key or corrections,
            negative_marking=marking.negative_marking or 0,
            pass_mark=marking.pass_mark,
            grades=marking.grades,
            scaled_range=marking.scaled_range,
            reread=partial(reading.read, responses),
        )
        if out:
            output.write_file(out, table)

    summary.show_data(responses, data)
    change, shown = table["points_after"] - table["points_before"], table.filter("changed")
    lines = [f"{(change > 0).sum():,} gain points, and {(change < 0).sum():,} lose some."]
    moved = []
    if marking.pass_mark is not None:
        moved.append(table["decision"] != "")
        passes, fails = ((table["decision"] == word).sum() for word in ("now passes", "now fails"))
        lines.append(f"{passes:,} now pass, and {fails:,} now fail.")
    if marking.grades is not None:
        moved.append(table["grade_before"].ne_missing(table["grade_after"]))
        lines.append(f"{moved[-1].sum():,} change grade.")
    if moved:
        shown = table.filter(moved[0] | moved[-1])
    terminal.section("With the corrected key", *lines)
    if len(shown):
        summary.show_estimates("Changes", shown.select("id", "^(points_.*|grade_.*|decision)$"), most=20)
    summary.show_notes(data.notes)
    if out:
        terminal.section("Wrote", str(out))
