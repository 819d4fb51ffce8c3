"""Sheets that were filled in by a pattern, without reading the items.

A run counts only if it is improbable at every ability. Following a key that is itself patterned, or
choosing a few popular distractors that share a letter, is therefore no evidence.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from nedelsky.arrays import Floats, Ints
from nedelsky.classical.weights import has_several_marks
from nedelsky.data import Cell, Responses
from nedelsky.data.administrations import Administration
from nedelsky.data.items import MAX_OPTIONS, Section
from nedelsky.models.base import logistic, logit

# The most that the chance of flagging an honest sheet is meant to be.
FALSE_ALARMS = 1e-3
# The longest cycle is there and back over five options: ABCDEDCB.
_PERIODS = range(1, 9)
# Shorter runs are too common to be worth weighing.
_SHORTEST = 6
# Abilities, as shifts in the logit of a right answer.
_SHIFTS = np.linspace(-4, 6, 11)
# Cells that are searched at once.
_BATCH = 2**18
_SCHEMA = pl.Schema(
    {
        "row": pl.Int64,
        "block": pl.String,
        "pattern": pl.String,
        "cycle": pl.String,
        "first_item": pl.String,
        "length": pl.Int64,
        "chance": pl.Float64,
    }
)


def patterned_sheets(data: Responses) -> pl.DataFrame:
    """Find the people whose answers end in a pattern, such as AAAA or ABCDABCD.

    Args:
        data: The answer sheets.

    Returns:
        A row for each such person, with the least probable of their patterns. `row` counts the people from 1.
        `pattern` is "one letter", "run to the end" or "cycle". `chance` is that of the run on an honest
        sheet, allowing for all the patterns that were tried.
    """
    administrations = list(data.administrations)
    if len(data.blocks) > 1:
        # Short blocks may be too little evidence one by one.
        administrations.append(
            Administration(Section("", "", tuple(range(data.n_items))), np.arange(data.n_persons))
        )
    n_searches = len(_PERIODS) * (len(data.blocks) + (len(data.blocks) > 1))
    logs = _log_chances(data)
    rows: list[tuple[object, ...]] = []
    for administration in administrations:
        n_batches = (
            len(administration.persons)
            * min(len(administration.section.items), data.matrix.answers.shape[1])
            // _BATCH
            + 1
        )
        for persons in np.array_split(administration.persons, n_batches):
            rows += _search(data, administration, persons, logs, n_searches)
    found = pl.DataFrame(rows, _SCHEMA, orient="row").sort("row", "chance", maintain_order=True)
    found = found.unique("row", keep="first", maintain_order=True)
    return found.insert_column(1, data.persons["id"].gather(found["row"] - 1))


def _log_chances(data: Responses) -> Floats:
    """Abilities by items by options, from the sheets' own counts, so that no fit is needed."""
    counts = data.counts()[:, :MAX_OPTIONS] + 1.0
    is_key = data.credit[:, :MAX_OPTIONS] == 1
    is_distractor = ~is_key & (np.arange(MAX_OPTIONS) < [[len(item.options)] for item in data.items])
    right, wrong = ((counts * kind).sum(axis=1, keepdims=True) for kind in (is_key, is_distractor))
    p_right, p_wrong = logistic(logit(right / (right + wrong)) + _SHIFTS[:, None, None])
    chances: Floats = counts * np.where(is_key, p_right / right, p_wrong / wrong)
    return np.log(chances)


def _search(
    data: Responses, administration: Administration, persons: Ints, logs: Floats, n_searches: int
) -> Iterator[tuple[object, ...]]:
    backwards, items = (
        each[:, ::-1] for each in np.broadcast_arrays(*administration.met(data.matrix, persons))
    )
    # A marker's scores are no choice of the candidate's, so they neither make a run nor break one.
    backwards = np.where(has_several_marks(data.items)[items], np.int8(Cell.NOT_ADMINISTERED), backwards)
    order = np.argsort(backwards < 0, axis=1, kind="stable")
    answers, items = (np.take_along_axis(each, order, axis=1) for each in (backwards, items))
    n_answers = (answers >= 0).sum(axis=1)
    n_options = max(len(data.items[item].options) for item in administration.section.items)
    for period in _PERIODS[: answers.shape[1] // 2]:
        lengths = np.minimum(_repeats(answers, period), n_answers)
        runs = np.flatnonzero(lengths >= max(2 * period, _SHORTEST))
        inside = np.arange(answers.shape[1]) < lengths[runs, None]
        likeliest = (logs[:, items[runs], answers[runs].clip(0)] * inside).sum(axis=2).max(axis=0)
        # Half of the allowance is for runs that cover every answer; the other starting places share the rest.
        starts = np.where(lengths[runs] == n_answers[runs], 2.0, 2.0 * n_answers[runs])
        chances = np.exp(likeliest) * starts * float(n_searches * n_options**period)
        for run, chance in zip(runs[chances < FALSE_ALARMS], chances[chances < FALSE_ALARMS], strict=True):
            met = slice(lengths[run] - 1, None, -1)
            cycle = _spelled(data, items[run, met][:period].tolist(), answers[run, met][:period].tolist())
            is_whole = lengths[run] == n_answers[run]
            pattern = "cycle" if period > 1 else "one letter" if is_whole else "run to the end"
            first = data.items[items[run, met][0]].name
            yield (
                persons[run] + 1,
                administration.section.block or None,
                pattern,
                cycle,
                first,
                lengths[run],
                chance,
            )


def _repeats(answers: Ints, period: int) -> Ints:
    """How many of each row's first answers repeat with this period."""
    breaks = np.pad(answers[:, period:] != answers[:, :-period], ((0, 0), (0, 1)), constant_values=True)
    return np.asarray(period + breaks.argmax(axis=1))


def _spelled(data: Responses, items: Sequence[int], options: Sequence[int]) -> str:
    return " ".join(data.items[item].options[option] for item, option in zip(items, options, strict=True))
