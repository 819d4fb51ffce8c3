"""Moodle's Responses report has the answers' words and each total, but not what each answer earned."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Floats
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.questions import Question, loosely, unless
from nedelsky.data.reading.layouts.weights import solve
from nedelsky.errors import InputError
from nedelsky.readers import Table
from nedelsky.text import listed, shortened

_SEVERAL = "; "
# Only the commonest wrong answers are tried as a second right one.
_TRIED = 8
_REMEDY = "Export the Grades report, which has each question's points, or give a `key` to mark afresh."


class Slot(NamedTuple):
    """A place in the quiz, and its columns."""

    number: int
    answer: int
    right: int | None
    stem: int | None


class Grades(NamedTuple):
    """Everyone's total or NaN, the most that it can be, and how far rounding may have moved it."""

    totals: Floats
    out_of: float
    slack: float


def answered_questions(
    sheet: RawSheet, slots: Sequence[Slot], finished: Bools, grades: Grades | None
) -> tuple[list[Question], str]:
    """The questions with the points that give the `grades`, and advice in case there are none that do."""
    table = sheet.table
    if not sheet.key.given and all(slot.right is None for slot in slots):
        raise InputError(f"{table.source} has no right answers. Export it with them, or give a `key`.")
    cells = [_answers_and_rights(table, slot) for slot in slots]
    rules = [_rules(answers, rights) for answers, rights in cells]
    essays = [
        f"Q{slot.number}" for slot, (_, rights) in zip(slots, cells, strict=True) if (rights == "").all()
    ]
    weights: Floats = np.ones(len(slots))
    chosen, advice = [0] * len(slots), ""
    if grades is not None:
        known = finished & np.isfinite(grades.totals)
        if not sheet.key.given and len(waiting := np.flatnonzero(finished & ~known)):
            raise InputError(
                f"{table.place(waiting[0])}: the attempt is not yet graded ({len(waiting):,} in all), and "
                "that is not a 0. Grade it and export again, or give a `key` for the other questions."
            )
        if known.any():
            totals = grades.totals[known]
            found = solve([each[:, known] for each in rules], totals, grades.out_of, grades.slack)
            # Weights that do not give the totals are no guide for the user's own key.
            if found.fits or not sheet.key.given:
                weights, chosen = found.weights, found.rules
        cause = f"the points of {listed(essays)}" if essays else "weights, partial credit or penalties"
        advice = f"This report does not show {cause}, and its totals do not settle them. {_REMEDY}"
    questions = []
    for slot, (answers, rights), credit, rule, weight in zip(
        slots, cells, rules, chosen, weights, strict=True
    ):
        for name, asked in _drawn(table, slot, rights, finished):
            right = rights.filter(asked).head(1).to_list()
            # An essay is worth something only beside totals. If those agree, everyone's earned nothing.
            has_points = any(right) or (grades is not None and not sheet.key.given)
            questions.append(
                Question(
                    name,
                    unless(~asked, answers),
                    weight * credit[rule] if has_points else None,
                    right=list(filter(None, right)),
                    worth=float(weight) if has_points else None,
                    scored=_is_select_all(answers.filter(asked), right),
                    aliases=(str(slot.number), table.header[slot.answer]) * (name == f"Q{slot.number}"),
                    wording=_wording(table.text(slot.stem).filter(asked), right),
                )
            )
    return questions, advice


def _wording(stems: pl.Series, right: Sequence[str]) -> str:
    """Without the options, which Moodle appends after a colon."""
    stem = next((text for text in stems if text != "-"), "")
    if "\n: " in stem:
        return stem.rpartition("\n: ")[0]
    question, _, options = stem.rpartition(": ")
    parts = [set(map(str.strip, text.split(";"))) for text in (options, *right)]
    return question if question and len(parts) > 1 and parts[1] < parts[0] else stem


def _answers_and_rights(table: Table, slot: Slot) -> tuple[pl.Series, pl.Series]:
    answers, rights = (table.text(column).replace("-", "") for column in (slot.answer, slot.right))
    if not rights.str.contains(_SEVERAL).any():
        return answers, rights
    # Several options are right together, and are listed in each student's own order.
    in_order = pl.all().str.split(_SEVERAL).list.eval(pl.element().str.strip_chars()).list.sort()
    frame = pl.DataFrame({"answers": answers, "rights": rights}).select(in_order.list.join(_SEVERAL))
    return frame["answers"], frame["rights"]


def _is_select_all(answers: pl.Series, right: Sequence[str]) -> bool:
    """Whether wrong answers share options with the right one. A single option may have a semicolon too."""
    parts = [set(text.split(_SEVERAL)) for text in right if _SEVERAL in text]
    others = set(answers) - set(right)
    return any(not part.isdisjoint(text.split(_SEVERAL)) for part in parts for text in others)


def _rules(answers: pl.Series, rights: pl.Series) -> Floats:
    """Rules by persons: the credit that each way of marking would give. The first wants the exact words."""
    cells = list(zip(answers, rights, strict=True))
    counts = Counter(cells)
    pairs = {pair: at for at, pair in enumerate(counts)}
    is_right = np.array([bool(right) and answer == right for answer, right in pairs], float)
    is_alike = np.array([bool(right) and loosely(answer) == loosely(right) for answer, right in pairs], float)
    rules = [is_right, is_alike]
    if rights.str.contains(_SEVERAL).any():
        sets = [[set(text.split(_SEVERAL)) - {""} for text in pair] for pair in pairs]
        hits = np.array([len(ticked & right) / max(len(right), 1) for ticked, right in sets])
        wrong = np.array([len(ticked - right) for ticked, right in sets])
        rules += [(hits - penalty * wrong).clip(0) for penalty in (0, 1, 1 / 2, 1 / 3, 1 / 4, 1 / 5)]
    # An answer that only one person gave could explain any change to that person's total.
    wrong_pairs = [
        pair for pair, n in counts.most_common() if n > 1 and all(pair) and not is_alike[pairs[pair]]
    ]
    for pair in wrong_pairs[:_TRIED]:
        is_this = np.arange(len(pairs)) == pairs[pair]
        rules += [rule + share * is_this for rule in (is_right, is_alike) for share in (1, 1 / 2)]
    distinct = list({rule.tobytes(): rule for rule in rules}.values())
    return np.array(distinct)[:, [pairs[pair] for pair in cells]]


def _drawn(table: Table, slot: Slot, rights: pl.Series, finished: Bools) -> Iterator[tuple[str, Bools]]:
    """Each question in a slot, and who had it. A random slot's differ in their right answer or wording."""
    # The wording ends with the options, in each student's own order.
    stems = table.text(slot.stem).replace("-", "").str.replace_all(r"\s", "")
    kinds = rights + stems.str.split("").list.sort().list.join("")
    firsts = {kinds[row]: row for row in np.flatnonzero(finished).tolist() if kinds[row]} or {"": 0}
    for rank, (kind, row) in enumerate(sorted(firsts.items()), start=1):
        name = f"Q{slot.number}"
        if len(firsts) > 1:
            name = f"{name}.{rank} {shortened(' '.join(rights[row].split()), 24)}".strip()
        yield name, (kinds == kind).to_numpy() & finished
