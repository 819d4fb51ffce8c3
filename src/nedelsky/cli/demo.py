"""`nedelsky demo`: the main job, for someone who has no data at hand."""

from dataclasses import replace
from pathlib import Path

import nedelsky as nd
from nedelsky.cli import terminal
from nedelsky.cli.analyze import Extras, analyze
from nedelsky.cli.flags import command_line
from nedelsky.cli.options import Fitting, Marking, OutFolder, Reading
from nedelsky.cli.releasing import Releasing
from nedelsky.cli.simulate import write_exam
lazy from nedelsky.pipeline.folder import REPORT

MISKEYED, PASS_MARK = 6, "50%"


def demo(out: OutFolder = Path("demo")) -> None:
    """Analyse a simulated exam. Needs no input."""
    # A folder of its own, so that `--out .` cannot land on the user's responses.csv.
    folder = out / "simulated"
    exam = nd.simulate(1000, 30, seed=1)
    items = exam.responses.items
    slip = replace(items[MISKEYED], keys=items[MISKEYED].distractors[:1])
    write_exam(
        folder,
        replace(
            exam, responses=replace(exam.responses, items=(*items[:MISKEYED], slip, *items[MISKEYED + 1 :]))
        ),
    )
    responses, key = folder / "responses.csv", folder / "key.csv"
    analyze(
        responses,
        key=str(key),
        out=out,
        reading=Reading(),
        fitting=Fitting(),
        marking=Marking(pass_mark=PASS_MARK),
        releasing=Releasing(),
        extras=Extras(),
    )
    arguments = [responses, "--key", key, "--pass-mark", PASS_MARK, "--out", out]
    terminal.section(
        "Next",
        f"Open {out / REPORT}. That exam was simulated, with a slip in its key at item {slip.name}.",
        "To analyse yours, put your own files in this command:",
        command_line(["nedelsky", "analyze", *map(str, arguments)]),
    )
