"""What an SPSS file says of its items: their options, keys and marks, and the kinds of missing value."""

import re
from dataclasses import replace

from nedelsky.data.items import MAX_OPTIONS, Cell
from nedelsky.data.reading.asking import about_code, as_roles
from nedelsky.data.reading.codes import PRESETS, RESERVED_CODES, declaration, meanings
from nedelsky.data.reading.covariates import either_reading
from nedelsky.data.reading.key import Key
from nedelsky.data.reading.labels import LETTERS, USUAL_LABELS, KeyEntry, canonical
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.timss import timss
from nedelsky.data.reading.layouts.written import scores_of_marks
from nedelsky.data.reading.numbers import as_numbers
from nedelsky.data.reading.roles import find_roles, stated_codes
from nedelsky.data.reading.scored import ABOUT_A_PERSON, BINARY
from nedelsky.data.reading.sentinels import find_sentinels, spelled
from nedelsky.errors import asking
from nedelsky.readers import EncodedColumn
from nedelsky.readers.spss import LabelledTable, Variable
from nedelsky.text import counted, fold, listed

_KINDS = {
    Cell.NOT_REACHED: "not.?reached|unreached",
    Cell.NOT_ADMINISTERED: "not.?(admin|applic|presented)|^n/?a$",
    Cell.OMITTED: "omit|no.?(response|answer)|skipped",
    Cell.MULTIPLE: "multiple|invalid|^m/r$",
}
_NO_VALUE = re.compile(
    r"(logically )?not.?(reached|admin|applic|stated)|omit|no.?(response|answer)|invalid|missing|refus"
    r"|do(n.?t| not) know|valid skip|n/?a$",
    re.IGNORECASE,
)


def spss(sheet: RawSheet) -> RawSheet | None:
    table, key = sheet.table, sheet.key
    if not isinstance(table, LabelledTable):
        return None
    free, roles = sheet.free_columns, find_roles(table, sheet.options)
    chosen = [at for at in free if _keys(table.variables[at])]
    written = _written(sheet, table, has_choices=bool(chosen))
    items = {table.find(name) for name in key.names} if key.named else set([*chosen, *written] or free)
    numbered = [entry.name for entry in key.entries if any(canonical(text).isdigit() for text in entry.keys)]
    by_value = set(map(table.find, numbered)) if key.named else items if numbered else set()
    columns, entries = list(table.columns), []
    for column, variable in enumerate(table.variables):
        name = table.header[column]
        if scores := written.get(column):
            marks = {value: str(score) for value, score in scores.items() if not _is_blank(value, variable)}
            columns[column], most = _recoded(sheet, column, variable, marks), float(max(scores.values()))
            entries.append(
                KeyEntry(table.source, name, (), points=most).as_scored(None, most if most > 1 else None)
            )
        elif column in items:
            options = _options(variable, by_value=column in by_value)
            columns[column] = _recoded(sheet, column, variable, options)
            keys = tuple(options[value] for value in _keys(variable))
            if keys and 2 <= len(options) <= MAX_OPTIONS:
                entries.append(
                    KeyEntry(table.source, name, keys, tuple(options.values()), text="/".join(keys))
                )
        elif column in roles.covariates:
            columns[column] = _covariate(sheet, column, variable)
        elif variable.missing:
            columns[column] = table.encoded(column).mapped(variable.unless_missing)
    sheet = replace(sheet, table=replace(table, columns=tuple(columns)), embedded_key=Key(tuple(entries)))
    about = zip(table.header, table.variables, strict=True)
    sheet = replace(sheet, descriptions={fold(name): variable.description for name, variable in about})
    if names := [table.header[column] for column in written]:
        sheet = sheet.noting(
            f"{table.source}: the marks of {counted(len(names), 'item')} were scored by their labels: "
            f"{listed(names)}."
        )
    return timss(sheet) or sheet


def _written(sheet: RawSheet, table: LabelledTable, *, has_choices: bool) -> dict[int, dict[str, int]]:
    """By column, the score of each mark of the items that a marker scored."""
    scored = {table.find(entry.name) for entry in sheet.key.entries if entry.scored}
    free = {at: table.variables[at] for at in sheet.free_columns}
    written = {
        at: scores
        for at, variable in free.items()
        if (at in scored or not (sheet.key.given or _keys(variable)))
        and (scores := scores_of_marks(_answers(variable)))
    }
    if sheet.key.given or has_choices or not written:
        return written
    others = {at: variable for at, variable in free.items() if at not in written}
    if unkeyed := [
        table.header[at] for at, each in others.items() if {"A", "B"} <= {*_answers(each).values()}
    ]:
        raise asking(
            f"{table.source} does not say which option is right in {listed(unkeyed)}. Give a `key`, in which "
            "the written items are scored, or name those columns with `ignore`.",
            f"{table.source} does not say which option is right in {listed(unkeyed)}. Add an answer key, "
            "or go on with the written questions alone?",
            as_roles(unkeyed),
        )
    # A file of nothing but scores need not label them all.
    unlabelled = {at: {"0": 0, "1": 1} for at, each in others.items() if _holds_scores(table, at, each)}
    return written | unlabelled if len(unlabelled) == len(others) else written


def _holds_scores(table: LabelledTable, column: int, variable: Variable) -> bool:
    if _answers(variable) or ABOUT_A_PERSON.fullmatch(fold(table.header[column])):
        return False
    texts = filter(None, table.encoded(column).texts)
    return all(canonical(text) in BINARY or _is_blank(text, variable) for text in texts)


def _is_blank(value: str, variable: Variable) -> bool:
    return variable.is_missing(value) or bool(_kind_among(variable.label(value), variable))


def _answers(variable: Variable) -> dict[str, str]:
    """The label of each value that is no kind of blank."""
    labelled = ((str(value), label) for value, label in sorted(variable.labels.items()))
    return {
        canonical(value): label
        for value, label in labelled
        if not (variable.is_missing(value) or _kind_among(label, variable))
    }


def _keys(variable: Variable) -> list[str]:
    """The starred values, or else the one whose letter ends the variable's label, as in `... (C)`."""
    answers = _answers(variable)
    starred = [value for value, label in answers.items() if "*" in label]
    if starred or not set(answers.values()) <= set(LETTERS):
        return starred
    return [value for value, label in answers.items() if variable.description.endswith(f"({label})")]


def _covariate(sheet: RawSheet, column: int, variable: Variable) -> EncodedColumn:
    """Empty where the file declares a value missing, or labels it so. Other labels speak for a real value."""
    table = sheet.table
    encoded = table.encoded(column).mapped(
        lambda text: "" if _NO_VALUE.match(variable.label(text)) else variable.unless_missing(text)
    )
    if column not in stated_codes(table, sheet.options.get("missing_codes")):
        numbers = as_numbers(encoded.series(len(table)))
        codes = list(map(spelled, find_sentinels(numbers, table.header[column]).sure))
        if labelled := [code for code in codes if variable.label(code)]:
            row = int((numbers == float(labelled[0])).argmax())
            others = [code for code in codes if code not in labelled]
            why = f" (its label is {variable.label(labelled[0])!r})"
            raise either_reading(table, column, row, labelled, others, why)
    return encoded


def _kind(label: str) -> Cell | None:
    return next((kind for kind, words in _KINDS.items() if re.search(words, label, re.IGNORECASE)), None)


def _kind_among(label: str, variable: Variable) -> Cell | None:
    """A bare "Missing" is an omit only where items that were not given have a label of their own."""
    if fold(label) == "missing" and Cell.NOT_ADMINISTERED in map(_kind, variable.labels.values()):
        return Cell.OMITTED
    return _kind(label)


def _options(variable: Variable, *, by_value: bool) -> dict[str, str]:
    """Each option's value and its name, which is its label if the labels are such as A and B."""
    labels = {value: label.replace("*", "").strip() for value, label in _answers(variable).items()}
    is_lettered = set(map(canonical, labels.values())) <= USUAL_LABELS and len(
        set(map(fold, labels.values()))
    ) == len(labels)
    return labels if is_lettered and not by_value else {value: value for value in labels}


def _recoded(sheet: RawSheet, column: int, variable: Variable, options: dict[str, str]) -> EncodedColumn:
    """A declared code keeps the meaning that the user gave it."""
    encoded, declared = sheet.table.encoded(column), meanings(sheet.codes)
    preset = meanings(PRESETS[sheet.codes.preset]) if sheet.codes.preset else {}

    def recode(text: str) -> str:
        value, label = canonical(text), variable.label(text)
        if value in declared or value in options or not value:
            return text if value in declared else options.get(value, text)
        if kind := _kind_among(label, variable) or preset.get(value):
            return RESERVED_CODES[kind]
        if variable.is_missing(text):
            row = encoded.where([each == text for each in encoded.texts])[0]
            raise about_code(
                f"{sheet.table.place(row, column)}: {value} is a missing value, but its label does not say "
                f"of what kind. Declare it with {declaration(Cell.OMITTED, value)}, "
                f"{declaration(Cell.NOT_REACHED, value)} or {declaration(Cell.NOT_ADMINISTERED, value)}.",
                sheet.table.place(row, column),
                value,
                "is a missing value of an unstated kind",
                (Cell.OMITTED, Cell.NOT_REACHED, Cell.NOT_ADMINISTERED),
            )
        return text

    return encoded.mapped(recode)
