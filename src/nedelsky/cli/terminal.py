"""How things reach the screen. Text may come from users' files, so none is markup or a control sequence."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from textwrap import TextWrapper

from rich.console import Console
from rich.text import Text
lazy from rich.progress import BarColumn, Progress, TimeElapsedColumn

from nedelsky import progress

# Rich stops the clock of a task that completes, and ours goes on to the next stage.
_NEARLY_DONE = 0.99

_out = Console()
_err = Console(stderr=True)


def section(title: str, *lines: str) -> None:
    _out.print(_literal(title, "bold"), soft_wrap=True)
    for line in lines:
        # Left for the terminal to wrap, so that a path or a command can be copied in one piece.
        _out.print(_literal(f"  {line}"), soft_wrap=True)
    _out.print()


def bullets(title: str, paragraphs: Iterable[str]) -> None:
    """A section of prose. In a log, each paragraph stays on one line, where a search can find it."""
    width = _out.width - 2 if _out.is_terminal else sys.maxsize
    wrapper = TextWrapper(width, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False)
    section(title, *(line for paragraph in paragraphs for line in wrapper.wrap(paragraph)))


def table(title: str, headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A section of aligned columns: names on the left, then numbers."""
    cells = [[_literal(cell) for cell in row] for row in (headers, *rows)]
    for place, column in enumerate(zip(*cells, strict=True)):
        width = max(cell.cell_len for cell in column)
        for cell in column:
            cell.align("right" if place else "left", width)
    section(title, *("   ".join(cell.plain for cell in row).rstrip() for row in cells))


def error(message: str) -> None:
    _err.print(
        Text("Error:", "bold red"), Text("\n").join(map(_literal, message.split("\n"))), soft_wrap=True
    )


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show the library's progress on a terminal, and leave no trace of it afterwards."""
    if not _err.is_terminal:
        yield
        return

    with Progress(
        "{task.description}", BarColumn(), TimeElapsedColumn(), console=_err, transient=True
    ) as bar:
        task = bar.add_task("Reading", total=None)

        def show(stage: str, share_done: float) -> None:
            bar.update(task, description=stage, total=1.0, completed=min(share_done, _NEARLY_DONE))

        with progress.listening(show):
            yield


def _literal(text: str, style: str = "") -> Text:
    return Text("".join(char if char.isprintable() else repr(char)[1:-1] for char in text), style)
