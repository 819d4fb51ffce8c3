"""Read one sheet of an Excel or OpenDocument workbook."""

import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path

import numpy as np
import polars as pl
lazy import fastexcel

from nedelsky.errors import Answer, InputError, asking
from nedelsky.readers.compaction import compacted
from nedelsky.readers.table import HEADER_WITHIN, HeaderGuess, Row, Table
from nedelsky.text import fold, listed


def read_workbook(path: Path, expected: Collection[str], sheet: str | None, *, may_ask: bool) -> Table:
    """Without a `sheet`, the visible one whose header has the most `expected` names."""
    try:
        source, row_numbers = compacted(path)
        book = fastexcel.read_excel(source)
        names = [name for name in book.sheet_names if sheet is None or fold(name) == fold(sheet)]
        if not names:
            message = f"{path.name} has no sheet {sheet}. Its sheets are {listed(book.sheet_names)}."
            raise _which_sheet(message, path, book.sheet_names)
        loaded = (book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names)
        frames = {
            each.name: each.to_polars().fill_null("")
            for each in loaded
            if each.height and (sheet or each.visible == "visible")
        }
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path.name} cannot be read as a workbook. If it has a password, save a copy without one. "
            "If it is text, name it .csv."
        ) from error
    if not frames:
        raise InputError(f"{path.name} is empty.")

    headings = {
        name: HeaderGuess.among(frame.head(HEADER_WITHIN).rows(), expected, path.name, row_numbers)
        for name, frame in frames.items()
    }
    most = max(heading.hits for heading in headings.values())
    name, *rivals = (name for name, heading in headings.items() if heading.hits == most)
    if rivals:
        raise _which_sheet(
            f"{path.name}: the table could be on sheet {listed([name, *rivals])}. "
            "Name the sheet of responses with `sheet`, or save the table on its own.",
            path,
            [name, *rivals] if may_ask else [],
        )
    (top, _, notes), frame = headings[name], frames[name]
    if others := [other for other in frames if other != name]:
        notes.append(f"{path.name}: sheet {name} was read, and not {listed(others)}.")
    lines = np.arange(frame.height) + 1 if row_numbers is None else np.array(row_numbers[: frame.height])
    columns: list[pl.Series] = frame[top + 1 :].get_columns()
    table = Table.under(path.name, Row(int(lines[top]), frame.row(top)), columns, lines[top + 1 :], *notes)
    return _without_strays(table)


def _which_sheet(message: str, path: Path, names: Collection[str]) -> InputError:
    answers = (Answer(f"“{name}”", {"sheet": name}) for name in names)
    return asking(message, f"On which sheet of {path.name} are people's answers?", answers)


def _without_strays(table: Table) -> Table:
    """Without the rows that have cells only to the right of the table, beyond an empty column."""
    named = max((at + 1 for at, name in enumerate(table.header) if name), default=0)
    gap = next((at for at in range(named, len(table.header)) if (table.text(at) == "").all()), None)
    if not gap:
        return table
    in_table = np.logical_or.reduce([(table.text(at) != "").to_numpy() for at in range(gap)])
    if in_table.all():
        return table
    strays = listed(table.lines[~in_table].tolist())
    return table.filter(in_table).noting(
        f"{table.source}: row {strays} has cells only outside the table; skipped."
    )
