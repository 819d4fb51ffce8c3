"""`nedelsky bank`: keep items on one scale across sittings."""

from pathlib import Path
from typing import Annotated

import typer

import nedelsky as nd
from nedelsky.cli import summary, terminal
from nedelsky.cli.command import as_command
lazy from nedelsky import output

BankFile = Annotated[Path, typer.Argument(metavar="BANK", help="The bank's file, such as bank.json.")]

app = typer.Typer(no_args_is_help=True, help="Keep items on one scale across sittings.")


def add(
    bank: BankFile,
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The sitting's model.json.")],
    *,
    sitting: Annotated[
        str | None, typer.Option(metavar="NAME", help="What to call it. The default is its number.")
    ] = None,
) -> None:
    """Add a sitting to a bank, which is made if need be."""
    output.check_writable([bank], inputs=[model])
    has_changed = nd.add_to_bank(bank, nd.load(model), sitting)
    summary.show_estimates("Sittings", (sittings := nd.load_bank(bank).sittings), most=len(sittings))
    if has_changed:
        terminal.section("Wrote", str(bank))
    else:
        terminal.section("Nothing changed", "The bank has this sitting already.")


def show(
    bank: BankFile,
    *,
    history: Annotated[bool, typer.Option("--history", help="List every use of every item.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the whole list here.")] = None,
) -> None:
    """List a bank's sittings and its items."""
    output.check_writable([out] if out else [], inputs=[bank])
    opened = nd.load_bank(bank)
    table = opened.history if history else opened.items
    summary.show_estimates("Sittings", opened.sittings, most=len(opened.sittings))
    summary.show_estimates("History" if history else "Items", table)
    if out:
        output.write_file(out, table)
        terminal.section("Wrote", str(out))


for function in (add, show):
    app.command()(as_command(function))
