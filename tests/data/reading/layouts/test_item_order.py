"""A key and a sheet with their items in different orders."""

import numpy as np
import polars as pl
import pytest

import nedelsky as nd

MET = [f"q{n + 1}" for n in range(12)]
SORTED = sorted(MET)
REACHED = np.random.default_rng(0).integers(4, 20, 60).clip(max=12)
SHEET = pl.DataFrame(np.where(np.arange(12) < REACHED[:, None], "A", ""), MET).with_row_index("id")


@pytest.mark.parametrize(("columns", "rows", "owner"), [(MET, SORTED, "sheet"), (SORTED, MET, "key")])
def test_the_order_is_the_one_in_which_people_stop(columns, rows, owner):
    data = nd.Responses.from_frame(SHEET.select(columns), dict.fromkeys(rows, "A"), blank="unanswered")
    assert [item.name for item in data.items] == MET
    assert (data.cells == nd.Cell.NOT_REACHED).sum() == (12 - REACHED).sum()
    assert any(f"in the {owner}'s order. " in note for note in data.notes)


def test_a_long_file_has_an_order_too():
    rows = SHEET.unpivot(index="id", variable_name="item", value_name="resp").filter(pl.col("resp") != "")
    data = nd.Responses.from_frame(rows, dict.fromkeys(SORTED, "A"), blank="unanswered")
    assert [item.name for item in data.items] == MET


def test_a_keys_positions_win():
    key = pl.DataFrame({"item": SORTED, "key": "A", "position": range(12)})
    assert [item.name for item in nd.Responses.from_frame(SHEET, key, blank="unanswered").items] == SORTED


def test_a_design_wins():
    design = pl.DataFrame({"booklet": "x", "item": SORTED})
    sheet = SHEET.with_columns(b=pl.lit("x"))
    data = nd.Responses.from_frame(sheet, dict.fromkeys(SORTED, "A"), booklet="b", design=design)
    assert [data.items[at].name for at in data.design[0].items] == SORTED


def test_one_much_skipped_item_does_not_set_the_order():
    sheet = pl.DataFrame({name: ["" if name == "q12" else "A", "B"] * 30 for name in MET})
    assert [item.name for item in nd.Responses.from_frame(sheet, dict.fromkeys(SORTED, "A")).items] == SORTED
