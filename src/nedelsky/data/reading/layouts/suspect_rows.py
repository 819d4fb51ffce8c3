"""Rows whose label or place suggests that they are not people's."""

from typing import NamedTuple

import numpy as np
import polars as pl

from nedelsky.arrays import Bools
from nedelsky.data.reading.layouts.ids import are_codes
from nedelsky.readers import EncodedColumn, Table

MAXIMA = "max|maximum|points?|pts|marks?|possible|available|out|weights?|weighting|punkte|puntos|bar[eè]me"
_FIGURES = (
    "totals?|sum|means?|average|avg|median|mode|min|minimum|sd|stdev|std|dev|count|correct|percent|"
    "percentage|difficulty|facility|scores?|summe|gesamt|mittelwert|durchschnitt|moyenne|promedio|media|totale"
)
HEADINGS = "id|name|student|candidate|questions?|items?|text|topic|type|label|answers?|responses?"
_WORD = f"(?:{MAXIMA}|{_FIGURES}|{HEADINGS}|of|per|class|overall|grand|group|number|n|p|value)"
_CAPTION = rf"(?i)^\W*{_WORD}(?:[\W_]+{_WORD})*\W*(?:\(.*\))?$"
# More labels than this that differ from the rest are just another kind of id.
_FEW = 200


class Suspect(NamedTuple):
    """A row that may not be a person's.

    Attributes:
        is_caption: Whether its label is made of words such as Total, or it alone has none.
        could_be_name: Whether the label is one word, as a name may be.
        is_odd: Whether the others have codes for ids, and it has not.
        is_outside: Whether it lies above or below all the people.
    """

    row: int
    label: str
    is_caption: bool
    could_be_name: bool
    is_odd: bool
    is_outside: bool


def find_suspects(table: Table, labels: pl.Series, is_extra: Bools) -> list[Suspect]:
    """Those among the rows that are not yet known to be extra."""
    is_code, is_empty = labels.str.contains(r"^\S*[0-9]\S*$").to_numpy(), (labels == "").to_numpy()
    wordy = np.flatnonzero(~is_code)
    is_caption, is_odd = np.zeros((2, len(labels)), np.bool_)
    is_caption[wordy] = labels.gather(wordy).str.contains(_CAPTION).to_numpy()
    have_codes = are_codes(labels.filter(~is_caption))
    if is_empty.sum() <= min(_FEW, len(labels) // 2):
        is_caption |= is_empty
    if have_codes and len(wordy) <= _FEW:
        is_odd = ~is_code
    is_marked = is_caption | is_odd
    plain = np.flatnonzero(~is_marked & ~is_extra)
    first, last = (plain[0], plain[-1]) if len(plain) else (len(labels), -1)
    # To look at the edges of a bank would cost as much as laying it out in full.
    is_bank = any(isinstance(cells, EncodedColumn) and cells.rows is not None for cells in table.columns)
    edges = plain[:0] if is_bank or have_codes else np.r_[plain[:1], plain[-1:]]
    edges = edges[~is_code[edges]]
    return [
        Suspect(
            row,
            labels[row],
            bool(is_caption[row]),
            labels[row].isalpha(),
            bool(is_odd[row]),
            not first < row < last,
        )
        for row in np.union1d(np.flatnonzero(is_marked & ~is_extra), edges).tolist()
    ]
