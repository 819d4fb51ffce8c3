"""`nedelsky demo`: the main job, for someone who has no data at hand."""

import shlex
from pathlib import Path

import nedelsky as nd
from nedelsky.cli import terminal
from nedelsky.cli.analyze import analyze
from nedelsky.cli.options import Fitting, OutFolder, Reading
from nedelsky.cli.outputs import Extras
from nedelsky.cli.simulate import write_exam


def demo(out: OutFolder = Path("demo")) -> None:
    """Analyse a simulated exam. Needs no input."""
    # A folder of its own, so that `--out .` cannot land on the user's responses.csv.
    folder = out / "simulated"
    write_exam(folder, nd.simulate(1000, 20, seed=1))
    responses, key = folder / "responses.csv", folder / "key.csv"
    analyze(responses, key=key, out=out, reading=Reading(), fitting=Fitting(), extras=Extras())
    terminal.section(
        "Next",
        "That exam was simulated. To analyse yours, put your own files in this command:",
        shlex.join(["nedelsky", "analyze", str(responses), "--key", str(key), "--out", str(out)]),
    )
