"""What an SPSS file says of its items: their options, the starred key, and the kinds of missing value."""

import re
from dataclasses import replace

from nedelsky.data.items import MAX_OPTIONS, Cell
from nedelsky.data.reading.codes import PRESETS, RESERVED_CODES, declaration, meanings
from nedelsky.data.reading.covariates import either_reading
from nedelsky.data.reading.key import Key
from nedelsky.data.reading.labels import USUAL_LABELS, KeyEntry, canonical
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.timss import timss
from nedelsky.data.reading.numbers import as_numbers
from nedelsky.data.reading.roles import find_roles, stated_codes
from nedelsky.data.reading.sentinels import find_sentinels, spelled
from nedelsky.errors import InputError
from nedelsky.readers import EncodedColumn
from nedelsky.readers.spss import LabelledTable, Variable
from nedelsky.text import fold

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
    starred = [at for at in free if any("*" in label for label in table.variables[at].labels.values())]
    items = {table.find(name) for name in key.names} if key.named else set(starred or free)
    by_value = any(text.isdigit() for entry in key.entries for text in map(canonical, entry.keys))
    columns, entries = list(table.columns), []
    for column, variable in enumerate(table.variables):
        if column in items:
            options = _options(variable, by_value=by_value)
            columns[column] = _recoded(sheet, column, variable, options)
            keys = tuple(label for value, label in options.items() if "*" in variable.label(value))
            if keys and 2 <= len(options) <= MAX_OPTIONS:
                entries.append(
                    KeyEntry(
                        table.source, table.header[column], keys, tuple(options.values()), text="/".join(keys)
                    )
                )
        elif column in roles.covariates:
            columns[column] = _covariate(sheet, column, variable)
        elif variable.missing:
            columns[column] = table.encoded(column).mapped(variable.unless_missing)
    sheet = replace(sheet, table=replace(table, columns=tuple(columns)), embedded_key=Key(tuple(entries)))
    return timss(sheet) or sheet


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
    labels = {
        canonical(str(value)): label.replace("*", "").strip()
        for value, label in sorted(variable.labels.items())
        if not variable.is_missing(str(value)) and not _kind_among(label, variable)
    }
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
            raise InputError(
                f"{sheet.table.place(row, column)}: {value} is a missing value, but its label does not say "
                f"of what kind. Declare it with {declaration(Cell.OMITTED, value)}, "
                f"{declaration(Cell.NOT_REACHED, value)} or {declaration(Cell.NOT_ADMINISTERED, value)}."
            )
        return text

    return encoded.mapped(recode)
