"""People who bubbled one version and answered another."""

import numpy as np
import polars as pl
import pytest

import nedelsky as nd


def shuffled(cells, keys, labels, n_versions, rng):
    """These answers with items and options shuffled: the sheet, the version map and the versions' keys."""
    n_persons, n_items = cells.shape
    took, printed, placements, entries = np.arange(n_persons) % n_versions, np.full(cells.shape, ""), [], []
    for version in range(n_versions):
        for question, item in enumerate(rng.permutation(n_items)):
            order = rng.permutation(len(labels))
            own = np.array([*np.take(labels, order.argsort()), ""])
            printed[took == version, question] = own[cells[took == version, item].clip(-1)]
            placements.append((version, question + 1, f"i{item}", "".join(np.take(labels, order))))
            entries.append((version, f"Q{question + 1}", own[keys[item]]))
    sheet = pl.DataFrame(printed, [f"Q{n + 1}" for n in range(n_items)], orient="row")
    return (
        sheet.with_columns(version=took),
        pl.DataFrame(placements, ["version", "question", "item", "options"], orient="row"),
        pl.DataFrame(entries, ["version", "item", "key"], orient="row"),
    )


@pytest.mark.parametrize("has_map", [True, False])
def test_a_wrong_version_is_flagged_and_its_mark_stands(has_map):
    rng = np.random.default_rng(0)
    keys = rng.integers(4, size=40)
    cells = np.where(rng.random((900, 40)) < rng.random((900, 1)), keys, rng.integers(4, size=(900, 40)))
    cells[0] = np.r_[keys[:38], -1, -1]
    sheet, version_map, by_version = shuffled(cells, keys, [*"ABCD"], 3, rng)
    by_item = {f"i{item}": "ABCD"[key] for item, key in enumerate(keys)}
    options = {"key": by_item, "version_map": version_map} if has_map else {"key": by_version}
    assert "flags" not in nd.Responses.from_frame(sheet, **options).persons

    sheet[0, "version"] = 1
    data = nd.Responses.from_frame(sheet, **options)
    mark = sum(sheet[0, item] == key for _, item, key in by_version.filter(version=1).rows())
    assert data.persons["flags"].to_list() == ["wrong_version", *[""] * 899]
    assert data.n_correct[0] == mark
    assert f"has {mark} of 40 right as version 1, and would have 38 as version 0" in "".join(data.notes)
