"""A class list: an ordinary roster, or a gradebook or list of participants from Moodle or Canvas."""

from dataclasses import dataclass

import polars as pl

from nedelsky.data.reading.layouts.ids import is_id_name, squeezed
from nedelsky.data.reading.options import TableSource
from nedelsky.data.reading.sources import read_table, require_rows
from nedelsky.errors import InputError
from nedelsky.readers import Table
from nedelsky.text import listed

CANVAS_IDS = ("ID", "SIS User ID", "SIS Login ID")
_FULL_NAMES = ("Full name", "Student name", "Candidate name", "Name", "Student", "Candidate")
_FIRST_NAMES = ["First name", "Given name", "Given names", "Forename", "Forenames", "First"]
_FIRST_NAMES += ["Vorname", "Prénom", "Nombre", "Nome", "Voornaam"]
_LAST_NAMES = ["Last name", "Surname", "Family name", "Last", "Nachname", "Nom", "Nom de famille"]
_LAST_NAMES += ["Apellidos", "Apellido(s)", "Cognome", "Sobrenome", "Achternaam"]
_EMAILS = ("Email address", "Email", "E-Mail-Adresse", "Adresse de courriel")
_LOGINS = ("Username", "Login", "Login ID", "Anmeldename")
_IDS = (*CANVAS_IDS, "ID number", "SIS ID", "Integration ID", "ID-Nummer", "Numéro d'identification")
_EXPECTED = (*_FULL_NAMES, *_FIRST_NAMES, *_LAST_NAMES, *_EMAILS, *_LOGINS, *_IDS, "Student ID", "Section")
# Canvas's export has these rows, which are nobody.
_NOT_PEOPLE = ("Points Possible", "Student, Test", "Test Student")


@dataclass(frozen=True, eq=False)
class ClassList:
    """The people on a list, each once.

    Attributes:
        source: What messages call the list.
        names: Each person's name, or "" if the list has none.
        identifiers: The columns that could hold the sheets' ids, under the list's own headers.
        is_from_canvas: Whether it is Canvas's gradebook, whose column `ID` is Canvas's own number.
    """

    source: str
    names: list[str]
    identifiers: dict[str, list[str]]
    is_from_canvas: bool

    @classmethod
    def read(cls, source: TableSource, id_column: str | None = None, sheets_id: str = "") -> ClassList:
        """`id_column` is the list's column of ids, if the user named it, and `sheets_id` is the sheets'."""
        table = read_table(source, "the class list", [*_EXPECTED, *filter(None, (id_column, sheets_id))])
        require_rows(table)
        if id_column is not None and table.find(id_column) is None:
            raise InputError(f"{table.source} has no column {id_column}. It has {listed(table.header, 8)}.")
        known = set(map(squeezed, (*_IDS, *_EMAILS, *_LOGINS, id_column or "", sheets_id))) - {""}
        headers = [name for name in table.header if squeezed(name) in known or is_id_name(name)]
        if not headers:
            raise InputError(
                f"{table.source} has no column that looks like ids. It has {listed(table.header, 8)}. "
                "Give it a header, or name the column with `class_list_id`."
            )
        is_from_canvas = table.header[0] in ("Student", "LastName") and {"ID", "Section"} <= {*table.header}
        rows = zip(_names(table), *(table.text(table.find(name)) for name in headers), strict=True)
        # Someone in two groups or sections can be listed twice.
        people = [
            row for row in dict.fromkeys(rows) if any(row) and not (is_from_canvas and row[0] in _NOT_PEOPLE)
        ]
        identifiers = {name: [row[at] for row in people] for at, name in enumerate(headers, start=1)}
        return cls(table.source, [row[0] for row in people], identifiers, is_from_canvas)


def is_email(header: str) -> bool:
    return squeezed(header) in map(squeezed, _EMAILS)


def is_login(header: str) -> bool:
    return squeezed(header) in map(squeezed, (*_LOGINS, "SIS Login ID"))


def _names(table: Table) -> pl.Series:
    columns = {squeezed(name): at for at, name in enumerate(table.header)}
    full, first, last = (
        next((columns[name] for name in map(squeezed, names) if name in columns), None)
        for names in (_FULL_NAMES, _FIRST_NAMES, _LAST_NAMES)
    )
    if first is None or last is None:
        # Beside one part of a name, a column "Name" is the other part.
        if full is None or squeezed(table.header[full]) == "name":
            first, last = (full, last) if first is None else (first, full)
        else:
            return table.text(full)
    return (table.text(first) + " " + table.text(last)).str.strip_chars()
