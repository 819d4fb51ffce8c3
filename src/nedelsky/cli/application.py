"""`nedelsky app`: the application, in a browser."""

from collections.abc import Mapping
from typing import Annotated

import typer

from nedelsky.cli.flags import command_line, option_words
lazy from nedelsky.app.server import serve


def application(
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="The port to listen on. 0 picks a free one.")
    ] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Analyse an exam in your browser. Nothing leaves this computer."""
    serve(port, announce=_announce, spell=analyze_command, opens_browser=not no_browser)


def analyze_command(responses: str, arguments: Mapping[str, object]) -> str:
    """The command that analyses this file with these arguments."""
    file = f"./{responses}" if responses.startswith("-") else responses
    return command_line(["nedelsky", "analyze", file, *option_words(arguments)])


def _announce(address: str) -> None:
    typer.echo(f"Nedelsky is at {address}\nPress Ctrl-C to stop it and delete its working files.")
