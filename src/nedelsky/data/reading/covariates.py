"""Columns that describe people, and which of their cells are missing."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Floats
from nedelsky.data.reading.codes import EMPTY_TEXTS
from nedelsky.data.reading.labels import canonical
from nedelsky.data.reading.numbers import as_numbers
from nedelsky.data.reading.sentinels import find_sentinels, spelled
from nedelsky.data.reading.spellings import one_spelling
from nedelsky.errors import Answer, InputError, asking
from nedelsky.readers import Table
from nedelsky.text import counted, keyword, listed

# A covariate with more different numbers than this is a quantity, even if some cell is a word.
_MOST_LEVELS = 10
# How Stata, SAS and people write a missing number.
_NO_NUMBER = r"^(\.[A-Z]?|-+|\?|MISSING|UNKNOWN)$"


def read_covariate(
    table: Table, column: int, stated: Sequence[str] | None, item_codes: Collection[str]
) -> tuple[pl.Series, list[str]]:
    """The column as numbers or as text, with null where it is missing, and notes.

    Args:
        stated: Its codes for a missing value, if the user gave them. Otherwise they are inferred.
        item_codes: The codes that were declared for the items, in canonical form.
    """
    name, text = table.header[column], table.text(column)
    upper = text.str.to_uppercase()
    missing = upper.is_in(list(EMPTY_TEXTS)).to_numpy() | holds(text, stated or ())
    numbers = as_numbers(text.clone().scatter(np.flatnonzero(missing), ""))
    is_word = ~missing & ~np.isfinite(numbers)
    is_marker = (upper.str.contains(_NO_NUMBER) | upper.is_in(list(item_codes))).to_numpy()
    notes: list[str] = []
    if np.isfinite(numbers).any() and is_marker[is_word].all():
        missing = missing | is_word
        if stated is None:
            missing |= np.isin(numbers, _inferred_codes(table, column, numbers, item_codes))
        values = pl.Series(numbers)
    else:
        _refuse_slips(table, column, numbers, is_word & ~is_marker)
        if _could_be_a_region(text, missing):
            if stated is None:
                raise either_reading(table, column, int((text == "NA").arg_true()[0]), ["NA"], [])
            missing = missing & ((text != "NA").to_numpy() | holds(text, stated))
        values, notes = one_spelling(table, column, "categories", missing)
    if missing.all():
        raise InputError(f"{table.source}, column {name}: the covariate is missing for everyone. Drop it.")
    if missing.any():
        notes.append(_missing_note(name, text.filter(missing)))
    return values.scatter(np.flatnonzero(missing), None), notes


def holds(text: pl.Series, codes: Collection[str]) -> Bools:
    """Whether each cell is one of the codes, however a number is spelt."""
    if not codes:
        return np.zeros(len(text), np.bool_)
    is_number = np.isin(as_numbers(text), as_numbers(pl.Series(list(codes))))
    return np.asarray(is_number | text.str.to_uppercase().is_in(list(map(canonical, codes))).to_numpy())


def either_reading(
    table: Table, column: int, row: int, doubtful: Sequence[str], sure: Sequence[str], why: str = ""
) -> InputError:
    """The error for `doubtful` values, the first of which is in `row`. The `sure` ones are codes anyway."""

    def option(codes: Sequence[str]) -> str:
        return keyword("missing_codes", f"{table.header[column]}={'/'.join(codes) or 'none'}")

    name = table.header[column]
    return asking(
        f"{table.place(row, column)}: {listed(doubtful)} could be real, or a code for a missing value{why}. "
        f"If a code, say {option([*doubtful, *sure])}; if real, say {option(sure)}.",
        f"In {table.place(row, column)}, is {listed(doubtful)} real, or a code for a missing value{why}?",
        [
            Answer("It is a code for a missing value", {"missing_codes": {name: [*doubtful, *sure]}}),
            Answer("It is a real value", {"missing_codes": {name: list(sure)}}),
        ],
    )


def _inferred_codes(table: Table, column: int, numbers: Floats, item_codes: Collection[str]) -> list[float]:
    declared = as_numbers(pl.Series(list(item_codes), dtype=pl.String)).tolist()
    sure, doubtful = find_sentinels(numbers, table.header[column], declared)
    if doubtful:
        is_doubtful = np.isin(numbers, doubtful)
        others = numbers[np.isfinite(numbers) & ~is_doubtful & ~np.isin(numbers, sure)]
        why = f" ({counted(int(is_doubtful.sum()), 'cell')}"
        why += f"; the others run from {others.min():g} to {others.max():g})" if len(others) else ")"
        codes = [list(map(spelled, each)) for each in (doubtful, sure)]
        raise either_reading(table, column, int(is_doubtful.argmax()), codes[0], codes[1], why)
    return sure


def _refuse_slips(table: Table, column: int, numbers: Floats, is_word: Bools) -> None:
    """Stop at a word among many numbers, which would turn a quantity into hundreds of categories."""
    text = table.text(column)
    # One comma too many can keep every number from being read, so numerals count as well.
    is_numeral = np.isfinite(numbers) | text.str.contains(r"^-?\d+([.,]\d+)+$").to_numpy()
    if is_word.any() and text.filter(is_numeral).n_unique() > _MOST_LEVELS:
        is_grouped = is_word & text.str.contains(r"\d[.,]\d+[.,]\d").to_numpy()
        row = int((is_grouped if is_grouped.any() else is_word).argmax())
        raise asking(
            f"{table.place(row, column)}: {text[row]!r} is not a number, but others in this "
            "covariate are. Write the whole column like -1234.5, give every category a name, or declare it "
            "with `missing_codes`.",
            f"“{text[row]}” in {table.place(row, column)} is not a number, but the others there are. If "
            "that is a slip, correct the file. Otherwise, what stands for a missing value?",
            [] if is_numeral[row] else _with_other_codes(table.header[column], text[row], numbers),
        )


def _with_other_codes(name: str, word: str, numbers: Floats) -> list[Answer]:
    """Once a code is stated none is inferred, so each answer has the numbers that are codes too."""
    sure, doubtful = find_sentinels(numbers, name)
    readings = [[word, *map(spelled, codes)] for codes in (sure, *[sure + doubtful] * bool(doubtful))]
    return [Answer(f"Only {', '.join(codes)}", {"missing_codes": {name: codes}}) for codes in readings]


def _could_be_a_region(text: pl.Series, missing: Bools) -> bool:
    """Among codes such as EU and ZA, NA may be North America or Namibia."""
    others = text.filter(~missing)
    return bool(len(others) and (text == "NA").any() and others.str.contains("^[A-Z]{2}$").all())


def _missing_note(name: str, cells: pl.Series) -> str:
    kinds = cells.alias("text").value_counts().sort("count", "text", descending=[True, False])
    shown = [
        f"{count:,} with the code {text}" if text else f"{count:,} empty" for text, count in kinds.rows()
    ]
    return f"The covariate {name} is missing in {counted(len(cells), 'row')}: {listed(shown)}."
