"""The `nedelsky` command.

Modules here import the numerical code lazily, so `--help` does not wait for it.
"""

import io
import signal
import sys
from typing import Annotated
lazy from importlib.metadata import version

import typer

from nedelsky.cli import bank
from nedelsky.cli.analyze import analyze
from nedelsky.cli.application import application
from nedelsky.cli.command import as_command
from nedelsky.cli.compare import compare
from nedelsky.cli.demo import demo
from nedelsky.cli.rescore import rescore
from nedelsky.cli.score import score
from nedelsky.cli.simulate import simulate
from nedelsky.cli.standard import standard

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("app")(as_command(application))
for function in (demo, analyze, score, rescore, standard, compare, simulate):
    app.command()(as_command(function))
app.add_typer(bank.app, name="bank")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"nedelsky {version('nedelsky')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Analyse multiple-choice tests from raw answer sheets."""


def main() -> None:
    # Exiting, unlike dying of the signal, unwinds the stack and so undoes a half-finished write.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # An item's name need not exist in the terminal's encoding.
        sys.stdout.reconfigure(errors="replace")
    app(prog_name="nedelsky")
