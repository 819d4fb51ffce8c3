"""What labels, keys, codes and blanks mean."""

import numpy as np
import polars as pl
import pytest

from nedelsky.data import Cell, Codes, Item, Responses
from nedelsky.errors import InputError

OMIT, STOP, MULTI, ABSENT = Cell


def sheet(*rows, **columns):
    """A frame of items Q1, Q2, ... from rows whose cells are separated by `|`."""
    cells = [row.split("|") for row in rows]
    names = [f"Q{column + 1}" for column in range(len(cells[0]))]
    return pl.DataFrame(cells, schema=names, orient="row").with_columns(
        pl.Series(name, values) for name, values in columns.items()
    )


def key(*keys, **columns):
    return pl.DataFrame({"item": [f"Q{row + 1}" for row in range(len(keys))], "key": keys, **columns})


def options(data):
    return ["".join(item.options) for item in data.items]


@pytest.mark.parametrize("other", ["C", "B"])
def test_an_option_that_nobody_picks_keeps_its_place(other):
    data = Responses.from_frame(sheet("A|A", f"B|{other}", "D|A"), key("D", "A"))
    assert data.items[0] == Item("Q1", ("A", "B", "C", "D"), (3,), options_known=False)
    assert data.counts()[0, :4].tolist() == [1, 1, 0, 1]


@pytest.mark.parametrize(
    ("rows", "keys", "labels"),
    [
        (["A|B", "D|C"], "AC", "ABCD"),
        (["a| b", "D |c"], "AC", "ABCD"),
        (["a|b", "d|c"], "ac", "abcd"),
        (["1|2", "4|3"], "13", "1234"),
        (["1.0|02", "4,0|3"], [1.0, 3.0], "1234"),
        (["0|1", "3|2"], "02", "0123"),
    ],
)
def test_the_spelling_of_labels_changes_no_cell(rows, keys, labels):
    data = Responses.from_frame(sheet(*rows), keys)
    assert data.cells.tolist() == [[0, 1], [3, 2]]
    assert [item.keys for item in data.items] == [(0,), (2,)]
    assert options(data) == [labels, labels]


@pytest.mark.parametrize(
    ("rows", "keys", "labels", "cells"),
    [
        (["B", "C"], "B", "ABCD", [1, 2]),
        (["2", "3"], "2", "1234", [1, 2]),
        (["0", "2"], "2", "0123", [0, 2]),
        (["1", "2"], "0", "0123", [1, 2]),
    ],
)
def test_unused_first_and_last_labels_shift_nothing(rows, keys, labels, cells):
    data = Responses.from_frame(sheet(*rows), key(keys, n_options=[4]))
    assert (options(data), data.cells[:, 0].tolist()) == ([labels], cells)


@pytest.mark.parametrize("n_options", [None, 4])
def test_a_zero_beside_one_to_four_is_not_taken_for_an_option(n_options):
    with pytest.raises(InputError, match="`omitted=0`"):
        Responses.from_frame(sheet("1", "2", "3", "4", "0"), key("2", n_options=[n_options]))


def test_items_may_differ_in_their_labels_and_number_of_options():
    frame = sheet("T|F|10|true|B|J", "F|A|1|FALSE|D|G")
    keys = key(
        "F", "F", "10", "True", "D", "J", n_options=[2, 6, 10, 2, 4, 4], options=[""] * 5 + ["F/G/H/J"]
    )
    data = Responses.from_frame(frame, keys)
    assert options(data) == ["TF", "ABCDEF", "12345678910", "TRUEFALSE", "ABCD", "FGHJ"]
    assert data.cells.tolist() == [[0, 5, 9, 0, 1, 3], [1, 0, 0, 1, 3, 1]]


@pytest.mark.parametrize("n_options", [None, 5])
def test_an_undeclared_code_stops_at_its_first_cell(n_options):
    frame = sheet("1|2", "3|4", "5|8", "8|1")
    with pytest.raises(InputError, match=r"row 3, column Q2: 8 is not one of the options 1-5.*`omitted=8`"):
        Responses.from_frame(frame, key("1", "2", n_options=[n_options] * 2))


def test_another_items_option_is_an_invalid_mark():
    data = Responses.from_frame(sheet("1|5", "5|1"), key("1", "5", n_options=[4, 5]))
    assert data.cells.tolist() == [[0, 4], [MULTI, 0]]
    assert "1 in Q1. The first is in the frame row 2, column Q1" in data.notes[0]


@pytest.mark.parametrize("mark", ["AB", "ba", "A;B", "A, C", "A/B/D", "A B"])
def test_several_labels_are_a_multiple_mark(mark):
    assert Responses.from_frame(sheet(mark), key("A", n_options=[4])).cells.tolist() == [[MULTI]]


@pytest.mark.parametrize("code", ["99", "98", "11", "-1", "1.5", "1;Z"])
def test_a_code_is_not_taken_for_a_multiple_mark(code):
    with pytest.raises(InputError, match="is not one of the options"):
        Responses.from_frame(sheet(code), key("1", n_options=[9]))


def test_declared_codes_stand_wherever_they_are():
    data = Responses.from_frame(
        sheet("r|1|*|9.0|99"), "11111", omitted=[9, 99], not_reached="R", multiple="*"
    )
    assert data.cells.tolist() == [[STOP, 0, MULTI, OMIT, OMIT]]
    assert data.codes == Codes(("9", "99"), ("R",), ("*",))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"omitted": 4}, "`omitted=4` is also one of the item's options"),
        ({"omitted": 9, "multiple": "9"}, "both `omitted` and `multiple`"),
        ({"blank": "missing"}, "`blank` must be"),
        ({"group": "school"}, "no column school, which `group` names"),
        ({"id": "Q1"}, "already the id"),
    ],
)
def test_contradictory_options_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        Responses.from_frame(sheet("1"), key("1", n_options=[4]), **given)


def test_blanks_are_classified_block_by_block():
    frame = sheet("|A||NA|B|", "A|||||AB", "|9||B||")
    data = Responses.from_frame(frame, key(*"AAAAAA", block=[1, 1, 1, 2, 2, 2]), omitted=9)
    assert data.cells.tolist() == [
        [OMIT, 0, STOP, OMIT, 1, STOP],
        [0, STOP, STOP, OMIT, OMIT, MULTI],
        [STOP, OMIT, STOP, 1, STOP, STOP],
    ]


def test_items_follow_block_and_position():
    keys = key(*"ABAB", block=["z", "a", "z", "a"], position=[10, 2, 9, 1], points=[1.0, 2.0, 0.5, None])
    data = Responses.from_frame(sheet("|B|A|"), keys)
    assert [(item.name, item.points) for item in data.items] == [("Q3", 0.5), ("Q1", 1), ("Q4", 1), ("Q2", 2)]
    assert data.cells.tolist() == [[0, STOP, OMIT, 1]]


def with_blanks(blank, rng):
    answers = np.where(blank, np.nan, rng.integers(1, 5, blank.shape))
    return pl.DataFrame(answers), [1] * blank.shape[1]


ITEM = np.arange(20)
DESIGNS = {
    "short form": lambda person: (person % 2 == 0) & (ITEM >= 14),
    "anchor": lambda person: np.where(person % 2 == 0, ITEM < 5, ITEM >= 15),
    "interleaved": lambda person: person % 4 == ITEM % 4,
    "item bank": lambda person: np.random.default_rng(0).random((len(person), 20)) < 0.6,
}


@pytest.mark.parametrize("n_persons", [40, 1000])
@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_blanks_in_a_booklet_pattern_must_be_explained(design, n_persons):
    rng = np.random.default_rng(2)
    blank = design(np.arange(n_persons)[:, None]) | (rng.random((n_persons, 20)) < 0.03)
    frame, keys = with_blanks(blank, rng)
    with pytest.raises(InputError, match='`blank="not-administered"`'):
        Responses.from_frame(frame, keys)
    assert np.array_equal(Responses.from_frame(frame, keys, blank="not-administered").cells == ABSENT, blank)
    assert np.array_equal(
        np.isin(Responses.from_frame(frame, keys, blank="unanswered").cells, [OMIT, STOP]), blank
    )


@pytest.mark.parametrize("n_persons", [5, 30, 100, 3000])
@pytest.mark.parametrize("seed", range(5))
def test_heavy_omitting_and_quitting_are_not_a_booklet_pattern(n_persons, seed):
    rng = np.random.default_rng(seed)
    propensity = rng.normal(size=(n_persons, 1))
    omits = rng.logistic(size=(n_persons, 20)) < 1.2 * propensity - 2
    stopped = np.logical_or.accumulate(rng.logistic(size=(n_persons, 20)) < propensity - 6 + ITEM / 6, axis=1)
    data = Responses.from_frame(*with_blanks(omits | stopped, rng))
    assert np.array_equal(data.cells < 0, omits | stopped)


@pytest.mark.parametrize("lacking", [ITEM < 6, ITEM % 3 == 1])
def test_a_small_booklet_is_noticed(lacking):
    rng = np.random.default_rng(3)
    blank = (lacking & (np.arange(1000)[:, None] < 25)) | (rng.random((1000, 20)) < 0.03)
    with pytest.raises(InputError, match=r'the same 25 of 1,000 people.*`blank="not-administered"`'):
        Responses.from_frame(*with_blanks(blank, rng))


@pytest.mark.parametrize(
    ("lacking", "n_lacking", "n_persons", "kind"),
    [(ITEM >= 12, 25, 1000, STOP), (ITEM >= 15, 5, 60, STOP), (ITEM % 4 == 1, 6, 60, OMIT)],
)
def test_a_few_who_miss_a_page_or_skip_the_same_items_get_a_note(lacking, n_lacking, n_persons, kind):
    blank = lacking & (np.arange(n_persons)[:, None] < n_lacking)
    data = Responses.from_frame(*with_blanks(blank, np.random.default_rng(3)))
    assert np.array_equal(data.cells == kind, blank)
    assert f"the same {n_lacking} of {n_persons:,} people" in data.notes[-1]


@pytest.mark.parametrize("blank", [-1, np.nan])
def test_an_arrays_blanks_are_unanswered_even_in_a_booklet_pattern(blank):
    lacking = np.where(np.arange(60)[:, None] % 2, ITEM < 7, ITEM >= 13)
    choices = np.where(lacking, blank, np.random.default_rng(4).integers(4, size=(60, 20)))
    data = Responses.from_array(choices, [0] * 20)
    assert np.array_equal(np.isin(data.cells, [OMIT, STOP]), lacking)
    assert "different booklets" in data.notes[0]
    data = Responses.from_array(choices, [0] * 20, blank="not-administered")
    assert np.array_equal(data.cells == ABSENT, lacking)
    assert data.notes == ()


def test_blanks_written_as_such_may_be_stops_or_the_parts_of_a_question():
    choices = np.random.default_rng(4).integers(4, size=(60, 20))
    choices[:20, 13:] = choices[20:40, 3:6] = -1
    cells = Responses.from_array(choices, [0] * 20).cells
    assert ((cells == STOP).sum(), (cells == OMIT).sum()) == (140, 60)


@pytest.mark.parametrize("both", ["A/B", "A or B"])
def test_two_keys_both_earn_credit(both):
    data = Responses.from_frame(sheet("A|C", "B|C", "C|A"), key(both, "C"))
    assert data.correct.tolist() == [[True, True], [True, True], [False, False]]


@pytest.mark.parametrize("annulled", ["X", "annulled"])
def test_an_annulled_item_is_left_out_and_listed(annulled):
    data = Responses.from_frame(sheet("A|?|C", "B|A|C"), key("A", annulled, "C"))
    assert [item.name for item in data.items] == ["Q1", "Q3"]
    assert data.cells.tolist() == [[0, 2], [1, 2]]
    assert data.notes == ("Annulled, and left out of scores: Q2.",)


def test_items_that_all_get_right_or_nobody_answers_are_kept():
    data = Responses.from_frame(sheet(*["A|||B", "A|||C"] * 10), "ABCB")
    assert data.correct.sum(axis=0).tolist() == [20, 0, 0, 10]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (key("A", "E"), "row 2: item Q2 has key E, but its options are A-D"),
        (key("A", "F", n_options=[4, 4]), "row 2: item Q2 has key F, but its options are A-D"),
        (key("A", "2"), "row 2: item Q2 has key 2, but its options are A-D"),
        (key("A", "B", "C"), "row 3: item Q3 has no column"),
        (key("A", ""), "row 2, column key: item Q2 has no key"),
        (key("A", "B", item=["Q1", "Q1"]), "row 2: item Q1 is already on the key row 1"),
        (key("A", "B", n_options=[4, 11]), "row 2, column n_options"),
        (key("A", "B", n_options=[4, 4], options=["", "A/B"]), "row 2: item Q2 has n_options 4"),
        (key("A", "B", options=["", "B/b"]), "row 2, column options"),
        (key("A", "B", position=[1, 1]), "Q1 and Q2 are both at position 1"),
        (key("A", "B", position=[1, None]), "row 2, column position"),
        (key("A", "B", block=["one", None]), "row 2, column block"),
        (key("A", "B", points=[1, -1]), "row 2, column points"),
        (key("A", "B").rename({"key": "answer"}), "needs a header with the columns item and key"),
        (key("X", "X"), "no item to score"),
        ("ABC", "3 answers, but the frame has 2 columns"),
        (None, "holds no key, and is in an unknown layout"),
        (3, "The key must be"),
    ],
)
def test_a_faulty_key_is_refused_at_its_row(keys, message):
    with pytest.raises(InputError, match=message):
        Responses.from_frame(sheet("A|B", "C|D"), keys)


@pytest.mark.parametrize("keys", ["B, A/C", ["B", "A/C"], ("B", ["A", "C"]), {"Q1": "B", "q2": ("A", "C")}])
def test_every_form_of_key_gives_the_same_items(keys):
    data = Responses.from_frame(sheet("A|B", "C|D"), keys)
    assert [item.keys for item in data.items] == [(1,), (0, 2)]


def test_saved_items_read_one_person_with_columns_in_any_order():
    frame = sheet("3|1|", "0|2|F", "1|3|T")
    batch = Responses.from_frame(frame, key("0", "1/2", "T", block=["a", "a", "b"], points=[1, 2, 3]))
    alone = Responses.from_frame(frame.head(1).select("Q3", "Q1", "Q2"), batch.items)
    assert alone.items == batch.items
    assert alone.cells.tolist() == batch.cells[:1].tolist() == [[3, 1, STOP]]


def test_people_stay_in_input_order_with_their_ids_as_text():
    frame = sheet("A", "", "", "B", "A", id=["007", "8", None, "007", "9"], g=["B", "A", None, "B", "A"])
    data = Responses.from_frame(frame, "A", group="g")
    assert data.persons["id", "group"].rows() == [("007", "B"), ("8", "A"), ("007", "B"), ("9", "A")]
    assert data.cells[:, 0].tolist() == [0, STOP, 1, 0]
    assert "repeated id 007 (row 4)" in data.notes[0]


@pytest.mark.parametrize("role", ["group", "booklet", "cluster"])
def test_labels_that_differ_only_in_spelling_are_one(role):
    typed = ["Form A", "form  a", "Form A", "1", "1.0", "1", "1.10", "1.1"]
    data = Responses.from_frame(sheet(*"ABABABAB", g=typed), "A", **{role: "g"})
    assert data.persons[role].to_list() == ["Form A"] * 3 + ["1"] * 3 + ["1.10", "1.1"]
    assert "Form A and form  a" in data.notes[0]


def test_labels_that_only_case_tells_apart_could_be_either():
    with pytest.raises(InputError, match=r"AA and Aa and aa differ only in case.*different names"):
        Responses.from_frame(sheet("A", "B", "A", g=["AA", "Aa", "aa"]), "A", group="g")


def test_weights_may_have_a_decimal_comma():
    data = Responses.from_frame(sheet("A", "B", w=["1,5", "1,250"]), "A", weight="w")
    assert data.persons["weight"].to_list() == [1.5, 1.25]


@pytest.mark.parametrize(
    "weights",
    [("1", "-1"), ("1", ""), ("1", "inf"), ("1", "heavy"), ("1", "1,250"), ("1,5", "1.250"), ("0", "0")],
)
def test_unusable_or_ambiguous_weights_are_refused(weights):
    with pytest.raises(InputError, match="column w: "):
        Responses.from_frame(sheet("A", "B", w=weights), "A", weight="w")
