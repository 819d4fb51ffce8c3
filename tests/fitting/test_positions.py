"""Anchors that come first in one form and last in the other."""

import numpy as np
import polars as pl
import pytest

import nedelsky as nd

NAMES = [f"q{number}" for number in range(16)]
COMMON, OF_A, OF_B = NAMES[:4], NAMES[4:10], NAMES[10:]
_rng = np.random.default_rng(1)
SHEET = pl.DataFrame(
    (_rng.normal(size=(300, 1)) + _rng.logistic(size=(300, 16)) > 0).astype(int), NAMES, orient="row"
)


def form(names, rows, anchor=None, *, stated=True):
    key = pl.DataFrame({"item": names, "key": "scored", "position": range(len(names))})
    data = nd.Responses.from_frame(SHEET[rows].select(names), key if stated else key.drop("position"))
    return nd.fit(data, "rasch", "ignore", se=False, anchor=anchor)


@pytest.mark.parametrize(
    ("names", "stated", "order", "note"),
    [
        (OF_B + COMMON, True, "moved", "came 20% of the way through, and now come at 80%"),
        (COMMON + OF_B, True, "similar", None),
        (COMMON + OF_B, False, "unknown", "not checked"),
    ],
)
def test_anchors_positions_are_compared(names, stated, order, note, tmp_path):
    form(COMMON + OF_A, slice(150)).save(tmp_path / "model.json")
    fit = form(names, slice(150, 300), nd.load(tmp_path / "model.json"), stated=stated)
    assert fit.anchors["order"].to_list() == [order] * 4
    assert [note in each for each in fit.notes if "late in a test" in each] == ([True] if note else [])


@pytest.mark.parametrize("group", [None, "class"])
@pytest.mark.parametrize("has_moved", [True, False])
def test_so_are_those_that_link_booklets(group, has_moved, tmp_path):
    orders = {"a": COMMON + OF_A, "b": OF_B + COMMON if has_moved else COMMON + OF_B}
    rows = [(booklet, at, item) for booklet, items in orders.items() for at, item in enumerate(items)]
    design = pl.DataFrame(rows, ["booklet", "position", "item"], orient="row")
    parts = [
        SHEET[at::2].select(*items, booklet=pl.lit(name)) for at, (name, items) in enumerate(orders.items())
    ]
    pl.concat(parts, how="diagonal").with_columns(pl.col("booklet").alias("class")).write_csv(
        tmp_path / "sheet.csv"
    )
    reading = {"design": design, "booklet": "booklet"} | ({"group": group} if group else {})
    key, settings = pl.DataFrame({"item": NAMES, "key": "scored"}), nd.Settings("rasch", "ignore", se=False)
    analysis = nd.analyze(
        nd.Request(tmp_path / "sheet.csv", key, reading=reading, settings=settings, report=False)
    )
    assert any("different positions" in note for note in analysis.notes) == has_moved
    assert ("anchors" in analysis.tables) == has_moved
    if has_moved:
        assert set(analysis.tables["anchors"]["item", "order"].rows()) == {(item, "moved") for item in COMMON}
