"""Which column holds the ids, when no option says."""

import re

import polars as pl

from nedelsky.data.items import MAX_OPTIONS
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.roles import find_roles
from nedelsky.text import fold

_WHO = (
    "student|stud|stu|candidate|cand|examinee|exam|person|pupil|learner|participant|respondent|testtaker|"
    "applicant|user|roll|reg|registration|enroll?ment|admission|matric|matriculation|matrikel|index|"
    "studenten|kandidat(?:en)?|teilnehmer|schüler|prüfungs|elev|opiskelija|"
    "[ée]tudiante?|candidato?|[ée]l[èe]ve|estudiante|alumno|aluno|studente"
)
_NUMBER = "id|identifier|number|num|no|nr|n°|code|nummer|n[uú]m[eé]ro|c[oó]digo"
# These match a name without its spaces and punctuation.
_ID_NAME = re.compile(
    f"(?:{_WHO})(?:{_NUMBER})+|(?:{_NUMBER})(?:de|del|do|d)?(?:{_WHO})|"
    "id(?:number|no|nr)|identifier|sid|uid|matr[ií]cula|matricule|matricola|学号|學號|学籍番号|受験番号|학번"
)
_NAME_OR_ID = re.compile(_WHO)
_CODE = r"^[\w/-]*\d[\w/-]*$"
# Ids are codes if this share of them are. The rest may be the labels of rows that are not people.
_MOSTLY = 0.8
_SAMPLE = 1000


def squeezed(header: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", fold(header).replace("#", "no").replace("°", "o"))


def is_id_name(header: str) -> bool:
    return bool(_ID_NAME.fullmatch(squeezed(header)))


def identified(sheet: RawSheet) -> RawSheet:
    """The sheet with its column of ids as the option `id`, and in its codes, which a model keeps."""
    table, saved = sheet.table, sheet.codes.id_column
    if (column := id_column(sheet)) is None:
        note = (
            f"{table.source} has no column {saved}, which held the ids when the model was fitted, so people "
            "are numbered in order. Name their column with `id`."
        )
        return sheet.coded(id_column=None).noting(*[note] * (saved not in (None, "id")))
    name = table.header[column]
    if sheet.options.get("id") is None and fold(name) != "id":
        sheet = sheet.noting(f"{table.source}: the ids are from column {name}. To take another, use `id`.")
    return sheet.implying(id=name).coded(id_column=name)


def id_column(sheet: RawSheet) -> int | None:
    """The column that the user or a saved model names, or else the one that looks most like ids.

    A column of names or e-mail addresses is never taken unasked, since ids reach the outputs.
    """
    table, roles = sheet.table, find_roles(sheet.table, sheet.options)
    if sheet.options.get("id") is None and sheet.codes.id_column:
        saved = table.find(sheet.codes.id_column)
        if saved is not None and saved not in roles.ignored:
            return saved
    if "id" in roles.single:
        return roles.single["id"]
    keys = (*sheet.key.names, *sheet.embedded_key.names, *(each.question for each in sheet.codes.versions))
    items = set(map(fold, keys))
    names = {
        column: squeezed(table.header[column])
        for column in sheet.free_columns
        if fold(table.header[column]) not in items
    }
    found = [at for at, name in names.items() if _ID_NAME.fullmatch(name)]
    found += [at for at, name in names.items() if _NAME_OR_ID.fullmatch(name) and are_codes(table.text(at))]
    # One exam's code is the same on every row.
    if found := [at for at in found if _n_different(table.text(at)) >= min(2, len(table))]:
        return max(found, key=lambda at: _n_different(table.text(at)))
    # Whatever its language, a first column of codes that all differ is no item.
    if 0 in names and sheet.has_keyed_columns and len(table) > MAX_OPTIONS:
        first = table.text(0)
        if are_codes(first) and _n_different(first) > max(MAX_OPTIONS, 0.9 * min(len(first), _SAMPLE)):
            return 0
    return None


def are_codes(ids: pl.Series) -> bool:
    """Whether they are like 00417 or s17, rather than names."""
    sample = ids.head(_SAMPLE)
    n_codes, n_filled = int(sample.str.contains(_CODE).sum()), int((sample != "").sum())
    return n_codes > 0 and n_codes >= min(_MOSTLY * n_filled, max(n_filled - 3, n_filled / 2))


def _n_different(ids: pl.Series) -> int:
    return len(set(ids.head(_SAMPLE)) - {""})


def row_labels(sheet: RawSheet) -> pl.Series:
    """What each row is called: its id or, where it has none, its first cell if that is no answer."""
    table, column = sheet.table, find_roles(sheet.table, sheet.options).single.get("id")
    is_item = fold(table.header[0]) in map(fold, (*sheet.key.names, *sheet.embedded_key.names))
    if column == 0 or is_item:
        return table.text(column)
    if column is None:
        return table.text(0)
    ids, first = table.text(column), table.text(0)
    # A scanner gives the key's sheet an id of zeros or nines.
    return first.zip_with(ids.str.contains("^(0*|9{4,})$") & (first != ""), ids)
