"""Whose results change when the key is corrected."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from nedelsky.arrays import Bools
from nedelsky.classical.boundaries import Grades
from nedelsky.classical.corrections import Corrections, corrected_test
from nedelsky.classical.points import MarkScheme
from nedelsky.data import Responses
from nedelsky.data.reading.key_forms import KeySource
from nedelsky.data.reading.subset import Test
from nedelsky.data.retesting import unread
from nedelsky.errors import InputError
from nedelsky.text import listed


def rescore(
    data: Responses,
    corrections: Corrections,
    *,
    negative_marking: float | str = 0.0,
    pass_mark: float | str | None = None,
    grades: Grades | None = None,
    scaled_range: str | None = None,
    reread: Callable[[KeySource], Responses] | None = None,
) -> pl.DataFrame:
    """Everyone's results before and after, in input order, and whether they `changed`.

    Args:
        data: The sheets, under the key as it was.
        corrections: A mapping from item to key, or a file or frame with the columns `item,key`. `A/B` credits
            either option, `A+B` needs both, `ALL` or every option credits everyone, and `X` annuls the item.
            A table may also correct `points`, `max_score` and `status`. What it leaves out stays as it was.
        negative_marking: The share of an item's points that a wrong option loses, or "guessing".
        pass_mark: The fewest points that pass, or a percentage such as "60%".
        grades: Each grade's boundary, such as "A=70%,B=60%,F=0". See `MarkScheme`.
        scaled_range: Such as "200/500/800", to add `scaled_score_before` and `scaled_score_after`.
        reread: Reads the same sheets under the key that it is given, as `lambda key: nd.read(path, key)`
            does. Only a changed select-all key needs it, because `data` holds such an item's scores alone.

    Returns:
        A row for each person: `id`, `n_correct`, `points` and `max_points`, the last three `_before` and
        `_after`, and `changed`. A pass mark adds `passed_before` and `passed_after`, which are null for an
        absentee, and `decision`. Grades add `grade_before` and `grade_after`.

    Example:
        >>> import nedelsky as nd
        >>> data = nd.Responses.from_array([[0, 1], [0, 2]], key=[0, 1])
        >>> rescore(data, {"i2": 2}, pass_mark=2)["decision"].to_list()
        ['now fails', 'now passes']
    """
    scheme = MarkScheme(negative_marking, pass_mark, grades, scaled_range)
    corrected = _under(corrected_test(data, corrections), data, reread)
    before, after = (_marks(scheme, sheets, data.present) for sheets in (data, corrected))
    names = ["n_correct", *before.drop("n_correct").columns]
    table = data.persons.select("id").with_columns(
        side[name].alias(f"{name}_{when}")
        for name in names
        for when, side in (("before", before), ("after", after))
    )
    changed = before["points"] != after["points"]
    for name in {"grade", "scaled_score"}.intersection(names):
        changed |= before[name].ne_missing(after[name])
    if pass_mark is None:
        return table.with_columns(changed=changed)
    decisions = np.array(["now fails", "", "now passes"])
    moved = (after["passed"].cast(int) - before["passed"].cast(int)).fill_null(0)
    return table.with_columns(changed=changed | (moved != 0), decision=decisions[moved.to_numpy() + 1])


def _marks(scheme: MarkScheme, sheets: Responses, present: Bools) -> pl.DataFrame:
    marks = scheme.apply(sheets, present).with_columns(n_correct=sheets.count_correct(present))
    if scheme.scaled_range is None:
        return marks
    scaled = scheme.scaled(marks["points"].to_numpy(), np.where(present, marks["max_points"], 0))
    return marks.with_columns(scaled_score=pl.Series(scaled, nan_to_null=True))


def _under(test: Test, data: Responses, reread: Callable[[KeySource], Responses] | None) -> Responses:
    if not (names := unread(data, test.items)):
        return data.as_test(test.items, test.codes.credited)
    if reread is None:
        raise InputError(
            f"A select-all key for item {listed(names)} needs the options that people marked, which `data` "
            "no longer holds. Pass a way to read the sheets again: `reread=lambda key: nd.read(path, key)`."
        )
    changed = {item.name: item for item in test.items if item.name in names}
    again = reread(Test(tuple(changed.get(item.name, item) for item in data.items), data.codes))
    if not again.persons["id"].equals(data.persons["id"]):
        raise InputError(
            "`reread` gave other people than `data` has. Read the same file with the same options."
        )
    # Only reading finds which scores the new keys give.
    read = {item.name: item for item in again.items if item.name in names}
    items = tuple(
        replace(read[item.name], points=item.points, status=item.status) if item.name in read else item
        for item in test.items
    )
    return again.as_test(items, test.codes.credited)
