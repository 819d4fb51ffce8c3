"""Results as Moodle's and Canvas's gradebooks import them. docs/releasing.md has the rules of each."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from nedelsky import output
from nedelsky.analysis.release.matching import ClassMatch, all_sheets, listing, require_ids
from nedelsky.arrays import Floats
from nedelsky.classical.points import MarkScheme
from nedelsky.data import Responses
from nedelsky.data.class_list import CANVAS_IDS, is_email, is_login
from nedelsky.errors import InputError, choose
from nedelsky.fitting.result import Fit, internals
from nedelsky.forks import fork_safe
from nedelsky.text import counted

SYSTEMS = ("moodle", "canvas")
# Canvas passes over a column with such a name, without a word.
_CANVAS_OWN = re.compile(
    r"(Current|Final) (Score|Points|Grade)|Override (Score|Grade)|"
    r"^(Student|ID|SIS User ID|SIS Login ID|Section|Integration ID|Root Account)$"
)
type Columns = Mapping[str, Sequence[str]]


@dataclass(frozen=True, eq=False, repr=False)
class Gradebook:
    """What `nedelsky.gradebook` made.

    Attributes:
        system: "moodle" or "canvas".
        table: The file's cells, as text.
        notes: Who was left out, and how to import the file. They name nobody.
    """

    system: str
    table: pl.DataFrame
    notes: tuple[str, ...]

    @property
    def csv(self) -> str:
        """The file's content."""
        return output.csv_text(self.table)

    @fork_safe
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file to import.

        Args:
            path: The file, ending in `.csv`. It is replaced whole or not at all.
        """
        output.write_file(path, self.csv)


@fork_safe
def gradebook(
    fit: Fit,
    system: str,
    match: ClassMatch | None = None,
    data: Responses | None = None,
    *,
    exam_name: str = "Exam",
) -> Gradebook:
    """Make the file that a gradebook imports. Absentees have no row, so their grades stay as they are.

    Args:
        fit: The fitted exam, with its mark scheme.
        system: "moodle" or "canvas".
        match: From `match_class`. Only matched sheets are then written, with the list's own identifiers.
        data: New sheets. The default is those that were fitted.
        exam_name: The name of the gradebook's column.

    Returns:
        The file, with points or, where people had different points available, percentages.

    Raises:
        InputError: If the file could not be imported, or would hold nobody.
    """
    check_gradebook(system, exam_name)
    sheets = all_sheets(fit, data)
    require_ids(sheets)
    ids = sheets.persons["id"]
    points, most = (internals(fit).scheme or MarkScheme()).totals(sheets)
    has_result = sheets.present & (most > 0)
    if match is None:
        kept = np.flatnonzero(has_result & ((ids != "") & ids.is_unique()).to_numpy())
        column, is_from_canvas = sheets.codes.id_column or "id", False
        names = ids.gather(kept).to_list()
        identifiers = {column: names}
    else:
        people, rows = listing(match, ids)
        kept = np.flatnonzero(has_result & [row is not None for row in rows])
        places = [row for row, is_kept in zip(rows, has_result, strict=True) if is_kept and row is not None]
        column, is_from_canvas = match.id_column, people.is_from_canvas
        names = [people.names[row] for row in places]
        identifiers = {name: [cells[row] for row in places] for name, cells in people.identifiers.items()}
    if not len(kept):
        raise InputError("No sheet has both answers and an id of its own, so the gradebook would be empty.")

    notes = _left_out(int((~has_result).sum()), int(has_result.sum()) - len(kept))
    points, most = points[kept], most[kept]
    percent, is_even = 100 * points / most, most.min() == most.max()
    if not is_even:
        notes.append("People had different points available, so the gradebook has percentages.")
    if n_beyond := int(((points < 0) | (points > most)).sum()):
        notes.append(
            f"The gradebook has {counted(n_beyond, 'total')} below 0 or above the maximum. "
            "Check that its grade item allows that."
        )
    columns: dict[str, Sequence[str]]
    if system == "moodle":
        who = _for_moodle(identifiers, column)
        results = {exam_name: _numbers(points)} if is_even else {}
        columns = {**who, "Name": names} if match else dict(who)
        columns |= {f"{name} (points)": cells for name, cells in results.items()}
        columns[f"{exam_name} (percent)"] = _numbers(percent)
        notes.append(f"In Moodle's import, map from and to {next(iter(who))}, and map one column of results.")
    else:
        who = identifiers if is_from_canvas else _for_canvas(identifiers, column)
        who = {name: who.get(name, [""] * len(kept)) for name in CANVAS_IDS}
        columns = {
            "Student": ["    Points Possible", *names],
            **{name: ["", *cells] for name, cells in who.items()},
            "Section": [""] * (len(kept) + 1),
            exam_name: _numbers(np.r_[most[0], points] if is_even else np.r_[100, percent]),
        }
        if not is_from_canvas:
            used = next(name for name, cells in who.items() if any(cells))
            notes.append(
                f"Canvas will look people up by {used}. If the ids are of another kind, give its "
                "gradebook's export as `class_list`."
            )
    table = pl.DataFrame(columns).select(pl.all().replace("", None))
    _refuse_formulas(table, list(who))
    return Gradebook(system, table, tuple(notes))


def check_gradebook(system: str, exam_name: str) -> None:
    choose("gradebook", system, SYSTEMS)
    if not exam_name.strip() or (system == "canvas" and _CANVAS_OWN.search(exam_name)):
        raise InputError(f"The gradebook would not import a column {exam_name!r}. Give another `exam_name`.")


def _kind(header: str, cells: Sequence[str]) -> str:
    """Moodle's name for the field that a column holds."""
    if is_login(header):
        return "Username"
    return "Email address" if is_email(header) or all("@" in each for each in cells) else "ID number"


def _for_moodle(identifiers: Columns, column: str) -> Columns:
    """The matched column first. Moodle gives a row with an empty identifier to the person above it."""
    who = {_kind(column, identifiers[column]): identifiers[column]}
    for name, cells in identifiers.items():
        if (is_email(name) or is_login(name)) and all(cells) and len(set(cells)) == len(cells):
            who.setdefault(_kind(name, cells), cells)
    return who


def _for_canvas(identifiers: Columns, column: str) -> Columns:
    """Never as `ID`, where a student number would be taken for another person's number in Canvas."""
    cells = identifiers[column]
    return {"SIS User ID" if _kind(column, cells) == "ID number" else "SIS Login ID": cells}


def _refuse_formulas(table: pl.DataFrame, columns: Sequence[str]) -> None:
    """An apostrophe would make an id another one, and without it a spreadsheet would run the cell."""
    for name in columns:
        if len(found := table.filter(output.is_formula(pl.col(name)))[name]):
            raise InputError(f"The id {found[0]} reads as a formula, so no gradebook can hold it. Change it.")


def _left_out(n_absent: int, n_doubtful: int) -> list[str]:
    reasons = {"with no answers": n_absent, "whose id is unknown, empty or repeated": n_doubtful}
    parts = [f"{counted(number, 'sheet')} {reason}" for reason, number in reasons.items() if number]
    return [f"The gradebook leaves out {', and '.join(parts)}."] if parts else []


def _numbers(values: Floats) -> list[str]:
    return [np.format_float_positional(value, trim="-") for value in values.round(5) + 0.0]
