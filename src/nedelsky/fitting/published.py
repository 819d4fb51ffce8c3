"""Reads a table of item parameters, in the forms that surveys publish."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Bools, Floats
from nedelsky.data.reading.numbers import as_numbers
from nedelsky.data.reading.options import TableSource
from nedelsky.data.reading.sources import read_table, require_rows
from nedelsky.errors import InputError, choose
from nedelsky.readers import Table
from nedelsky.text import fold, listed

ITEM = ("item", "item_id", "itemid", "item_name", "name", "id")
# What each column may be called, without its punctuation and whatever is in brackets.
HEADINGS = {
    "slope": "slope|discrimination|alpha|a[1ij]?",
    "difficulty": "difficulty|location|measure|delta|beta|b[ij]?",
    "intercept": "intercept",
    "guessing": "guess(?:ing)?|(?:lower)?asymptote|g|c[ij]?",
    "upper": "upper(?:asymptote)?|u",
    "step": r"(?:step|tau|d[ij]?)(\d+)",
    "threshold": r"(?:threshold|b[ij]?)(\d+)",
}
STEP_SIGNS = {"minus": -1.0, "plus": 1.0}
GRADED = ("graded", "grm", "gr", "graded_response")
NOTHING = ["", "NA", "N/A", "NAN", ".", "-", "\N{EN DASH}", "\N{EM DASH}"]
# No table in logits has a typical difficulty beyond this.
FURTHEST = 15.0
# Two statements of one location may differ by this much through rounding.
ROUNDING = 0.02
_ERROR = re.compile(r"(?<![a-z])s\.?e(?![a-z])|error")
_USE_ANCHOR = "To use an earlier analysis whole, give its model.json with `anchor`."


class Row(NamedTuple):
    """One item. The logit of each step up in score is `slope * theta + intercept`, from the lowest step."""

    place: str
    name: str
    slope: float
    intercepts: tuple[float, ...]
    guessing: float
    is_graded: bool

    @property
    def is_rasch(self) -> bool:
        return self.slope == 1 and not self.guessing and not self.is_graded


@dataclass(frozen=True)
class Published:
    """The rows that have parameters, by their items' folded names, with the `scaling_constant` applied."""

    rows: dict[str, Row]
    scaling_constant: float

    @classmethod
    def read(cls, source: TableSource, scaling_constant: float | None, step_sign: str | None) -> Published:
        if scaling_constant is None or not (scaling_constant == 1 or 1.7 <= scaling_constant <= 1.702):
            raise InputError(
                "State the constant by which the table's slopes are multiplied: `scaling_constant=1` for "
                "logits, as in items.csv, TAM and mirt, or 1.7 for the normal metric, as in TIMSS and NAEP."
            )
        expected = (*ITEM, "slope", "difficulty", "intercept", "guessing", "location", "a", "b", "c")
        table = read_table(source, "the table of fixed items", expected).without_empty_rows()
        rows: dict[str, Row] = {}
        for row in _Columns.of(table).rows(scaling_constant, step_sign):
            if rows.setdefault(fold(row.name), row) is not row:
                raise InputError(f"{row.place}: item {row.name} is listed twice. Delete one of its rows.")
        return cls(rows, scaling_constant)


@dataclass(frozen=True)
class _Columns:
    """`found` has the column of each of the `HEADINGS`, with the number of a step or a threshold, else 1."""

    table: Table
    item: int
    found: dict[tuple[str, int], int]

    @classmethod
    def of(cls, table: Table) -> _Columns:
        found: dict[tuple[str, int], int] = {}
        for column, heading in enumerate(table.header):
            name = re.sub(r"\(.*\)|[\W_]", "", fold(heading))
            for role, pattern in HEADINGS.items():
                if (match := re.fullmatch(pattern, name)) and not _ERROR.search(fold(heading)):
                    first = found.setdefault((role, int(match[1]) if match.groups() else 1), column)
                    if first != column:
                        raise InputError(
                            f"{table.source}: both {table.header[first]} and {heading} could be the {role}. "
                            "Delete one."
                        )
        item = table.first_of(*ITEM)
        if item is None or not {role for role, _ in found} & {"difficulty", "intercept", "threshold"}:
            raise InputError(
                f"{table.source} needs the columns item and difficulty, intercept or threshold1, but has "
                f"{listed(table.header, 12)}. {_USE_ANCHOR}"
            )
        require_rows(table)
        columns = cls(table, item, found)
        columns._refuse_unknown()
        return columns

    @property
    def is_ours(self) -> bool:
        """Whether this is an `items.csv`. Only an intercept shows that a row of that is a logistic item's."""
        return all(self.table.find(name) is not None for name in ("p_correct", "flags"))

    def rows(self, constant: float, step_sign: str | None) -> Iterator[Row]:
        table = self.table
        if self.is_ours and constant != 1:
            raise InputError(f"{table.source} was written in logits. Say `scaling_constant=1`.")
        slopes, difficulties, intercepts, guessing, upper = (
            self._numbers(role)[:, 0] for role in ("slope", "difficulty", "intercept", "guessing", "upper")
        )
        steps, thresholds = self._numbers("step"), self._numbers("threshold")
        steps = steps * _sign(step_sign) if np.nan_to_num(steps).any() else steps
        if self.is_ours:
            self._require(
                np.isnan(difficulties) | ~np.isnan(intercepts),
                f"has no intercept, so its row does not give its curves. {_USE_ANCHOR}",
            )
            difficulties = np.full_like(difficulties, np.nan)
        has_steps, has_thresholds = ~np.isnan(steps[:, 0]), ~np.isnan(thresholds[:, 0])
        self._require(~(has_steps & has_thresholds), "has both steps and thresholds. Keep one kind.")
        self._require(
            ~(has_steps & np.isnan(difficulties)), "has steps, but no difficulty to take them from."
        )
        self._require(~(guessing < 0) & ~(guessing >= 1), "needs a guessing chance from 0 to under 1.")
        self._require(np.isnan(upper) | (upper == 1), "has an upper asymptote, which no model here has.")
        has_others = ~np.isnan(slopes) | ~np.isnan(guessing)
        slopes, models = np.nan_to_num(slopes, nan=1.0), table.text(table.find("model"))
        self._require(
            ~(np.abs(intercepts + slopes * difficulties) > ROUNDING * (1 + np.abs(intercepts))),
            "has an intercept that is not minus its slope times its difficulty. Keep one of the two.",
        )
        means = np.nansum(thresholds, 1) / (~np.isnan(thresholds)).sum(1).clip(1)
        self._require(
            ~(has_thresholds & (np.abs(means - difficulties) > ROUNDING)),
            "has thresholds whose mean is not its difficulty. If they are measured from that, call them "
            "step1, step2 and so on. If not, delete the difficulty.",
        )
        if (located := np.abs(difficulties[~np.isnan(difficulties)])).size and np.median(located) > FURTHEST:
            raise InputError(
                f"{table.source}: the difficulties seem to be on a reporting scale. Give them on the scale "
                "on which the items were calibrated, where most lie between -4 and 4."
            )
        for at, name in enumerate(table.text(self.item)):
            locations = difficulties[at] + steps[at] if has_steps[at] else thresholds[at]
            if not len(logits := -slopes[at] * locations[~np.isnan(locations)]):
                logits = np.nan_to_num(intercepts[at : at + 1], nan=-slopes[at] * difficulties[at])
            if np.isnan(logits[0]) and not has_others[at]:
                continue
            if np.isnan(logits[0]) or not name:
                raise InputError(f"{table.place(at)}: the {'difficulty' if name else 'item'} is missing.")
            yield Row(
                table.place(at),
                name,
                float(constant * slopes[at]),
                tuple((constant * logits).tolist()),
                float(np.nan_to_num(guessing[at])),
                fold(models[at]) in GRADED,
            )

    def _numbers(self, role: str) -> Floats:
        """Rows by that role's columns, of which there is at least one, with NaN for an empty cell."""
        columns = {number: column for (name, number), column in self.found.items() if name == role}
        if sorted(columns) != list(range(1, len(columns) + 1)):
            raise InputError(
                f"{self.table.source}: number the {role}s 1, 2 and so on, from the lowest score."
            )
        numbers = np.full((len(self.table), max(len(columns), 1)), np.nan)
        for number, column in columns.items():
            text = self.table.text(column).str.replace("\N{MINUS SIGN}", "-")
            numbers[:, number - 1] = values = as_numbers(text)
            is_empty = text.str.to_uppercase().is_in(NOTHING).to_numpy()
            if len(bad := np.flatnonzero(~is_empty & ~np.isfinite(values))):
                raise InputError(
                    f"{self.table.place(bad[0], column)}: {text[int(bad[0])]!r} is not a plain number. "
                    "Write the whole column like -1.25."
                )
        is_absent = np.isnan(numbers)
        self._require(~(is_absent[:, :-1] & ~is_absent[:, 1:]).any(1), f"lacks a {role} before its last.")
        return numbers

    def _require(self, is_sound: Bools, fault: str) -> None:
        if len(bad := np.flatnonzero(~is_sound)):
            name = self.table.text(self.item)[int(bad[0])]
            raise InputError(f"{self.table.place(bad[0])}: item {name} {fault}")

    def _refuse_unknown(self) -> None:
        """A slope or a guessing chance under another name must not be taken for none."""
        lacking = [role for role in ("slope", "guessing") if (role, 1) not in self.found]
        for column, heading in enumerate(self.table.header if lacking and not self.is_ours else ()):
            if column in (self.item, *self.found.values()) or _ERROR.search(fold(heading)):
                continue
            if self.table.text(column).str.contains(r"^-?\d*[.,]\d+$").any():
                raise InputError(
                    f"{self.table.source}: column {heading or column + 1} could be the "
                    f"{' or '.join(lacking)}. If it is, call it that. If not, delete it."
                )


def _sign(step_sign: str | None) -> float:
    if step_sign is None:
        raise InputError(
            'State how the table\'s steps are signed: `step_sign="minus"` if a threshold is the difficulty '
            "minus the step, as in TIMSS and NAEP, or plus if it is their sum, as in ConQuest and Winsteps."
        )
    return STEP_SIGNS[choose("sign of the steps", step_sign, STEP_SIGNS)]
