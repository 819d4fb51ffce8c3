"""Cells that hold a marker's scores, from 0 to the item's maximum."""

import math
import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.data.items import Item
from nedelsky.data.levels import are_levels, nearest_levels, with_levels
from nedelsky.data.reading.asking import about_code
from nedelsky.data.reading.codes import declaration
from nedelsky.data.reading.labels import KeyEntry
from nedelsky.data.reading.marks import ItemColumn, ways_to_declare
from nedelsky.errors import InputError
from nedelsky.readers import Table
from nedelsky.text import shortened

_DECIMAL = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_FRACTION = re.compile(r"(?:(\d{1,9})\s+)?([1-3])/([2-4])")


class ScoredColumn(NamedTuple):
    """An item with its levels, its column with the level of each text, and any `Responses.exact_scores`."""

    item: Item
    column: ItemColumn
    exact: Floats | None


def read_scores(table: Table, entry: KeyEntry, item: Item, column: ItemColumn) -> ScoredColumn:
    """Read the column of a scored entry."""
    most = entry.max_score or 1.0

    def is_possible(score: float) -> bool:
        return 0 <= score <= most if entry.max_score else score in (0, 1)

    for code, kind in column.codes.items():
        if is_possible(_number(code)):
            raise InputError(
                f"{table.source}, column {item.name}: {code} could be a score, since the item's run from 0 "
                f"to {most:g}, or the code that {declaration(kind, code)} declares. Write such cells with a "
                "code that is no score, or leave them empty."
            )
    scores = {text: _number(text) for text in column.answers}
    scores = {text: most if math.isclose(score, most) else score for text, score in scores.items()}
    if bad := {text for text, score in scores.items() if not is_possible(score) or _out_of(text, most)}:
        row, text = column.first_of(bad)
        raise _no_score(table.place(row, column.column), text.strip(), entry)
    return levelled(item, column, most, scores, len(table))


def levelled(
    item: Item, column: ItemColumn, max_score: float, scores: Mapping[str, float], n_persons: int
) -> ScoredColumn:
    """Give an item its levels, from the score of each text in its column that is not a blank."""
    texts, codes, rows = column.encoded
    of_text = np.array([scores.get(text, np.nan) for text in texts])
    values = np.array(list(scores.values()), float)
    item, exact = with_levels(item, max_score, values), None
    if not are_levels(item, values):
        # Levels that stand for several scores are placed by how often each score was given.
        of_cell, exact = of_text.take(codes), np.full(n_persons, np.nan)
        item = with_levels(item, max_score, of_cell[~np.isnan(of_cell)])
        exact[slice(None) if rows is None else rows] = of_cell
    levels = dict(zip(scores, nearest_levels(item, values).tolist(), strict=True))
    return ScoredColumn(item, column._replace(levels=levels), exact)


def _number(text: str) -> float:
    """The value of `2`, `1.5`, `1,5`, `1 1/2` or `1½`, and NaN for any other text."""
    text = text.strip()
    if _DECIMAL.fullmatch(text):
        return float(text.replace(",", ".")) + 0.0  # The sum turns -0 into 0.
    if sign := re.fullmatch(r"(\d*)\s*([¼½¾⅓⅔])", text):
        return float(sign[1] or 0) + unicodedata.numeric(sign[2])
    if (parts := _FRACTION.fullmatch(text)) and parts[2] < parts[3]:
        return int(parts[1] or 0) + int(parts[2]) / int(parts[3])
    return math.nan


def _out_of(text: str, max_score: float) -> str | None:
    """The score, if the text could say "so many out of the maximum", as `1/2` does on an item of 2."""
    parts = re.fullmatch(r"(.+?)\s*/\s*(.+)", text.strip())
    return parts[1] if parts and _number(parts[2]) == max_score and _number(parts[1]) >= 0 else None


def _no_score(place: str, text: str, entry: KeyEntry) -> InputError:
    score, most, shown = _number(text), entry.max_score or 1.0, shortened(text, 30)
    if earned := _out_of(text, most):
        return InputError(
            f"{place}: {shown} could be a fraction, or {earned} out of {most:g}. Write the score as one "
            "number."
        )
    if score < 0:
        fault = "is below 0, the lowest score."
    elif math.isnan(score):
        shown, fault = repr(shown), f"is not a score from 0 to {most:g}."
    elif entry.max_score:
        fault = f"is above the item's max_score, {most:g}. Correct the cell or the key."
    else:
        fault = "is not 0 or 1. If it is a score, give the item's maximum in a key column max_score."
    possible = f"a score from 0 to {most:g}" if entry.max_score else "0 or 1"
    return about_code(f"{place}: {shown} {fault} {ways_to_declare(text)}", place, text, f"is not {possible}")
