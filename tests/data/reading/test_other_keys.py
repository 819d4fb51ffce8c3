"""Keys in other programs' forms, and keys that come from a saved model, by the points that they give."""

import numpy as np
import pytest

import nedelsky as nd


@pytest.fixture
def write(tmp_path):
    def write(name, *lines):
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return tmp_path / name

    return write


def marks(data):
    return nd.MarkScheme().apply(data).rows()


def test_dexters_rules(write):
    rules = (
        f"{item},{option},{int(option == key)}" for item, key in (("a", "B"), ("b", "C")) for option in "ABC"
    )
    key = write("rules.csv", "item_id,response,item_score", *rules)
    sheet = write("sheet.csv", "person_id,item_id,response", "p,a,B", "p,b,C", "q,a,A", "q,b,C")
    assert marks(nd.read(sheet, key)) == [(2, 2), (1, 2)]


def test_openmcrs_keys(write):
    key = write("keys.csv", "Test Form Code,Source File,Q1,Q2,Q3,Q4", "A,key.jpg,B,D,A,")
    header = "Last Name,First Name,Middle Name,Test Form Code,Student ID,Course ID,Source File,Q1,Q2,Q3,Q4"
    data = nd.read(write("results.csv", header, "L,F,,A,S1,1,0.jpg,B,D,C,", "M,G,,A,S2,1,1.jpg,A,B,A,"), key)
    assert marks(data) == [(2, 3), (1, 3)]
    assert data.persons["id"].to_list() == ["S1", "S2"]


def test_itemans_pretest_and_several_mark_items(write):
    key = write("control.csv", "q1,A,4,1,Y,M", "q2,B,4,1,P,M", "q3,+,4,1,Y,P")
    data = nd.read(write("sheet.csv", "p1,A,B,3", "p2,C,B,0", "p3,A,D,1"), key)
    assert [item.status for item in data.items] == ["counted", "pretest", "counted"]
    assert marks(data) == [(4, 4), (0, 4), (2, 4)]


def test_a_credited_item_counts_only_in_the_booklets_that_have_it(write):
    key = write("key.csv", "item,key,n_options", "a,A,3", "b,ALL,3", "c,C,3")
    design = write("design.csv", "booklet,item", "x,a", "x,b", "x,c", "y,a", "y,c")
    sheet = write("sheet.csv", "id,booklet,a,b,c", "1,x,A,,B", "2,y,A,,C")
    assert marks(nd.read(sheet, key, design=design, booklet="booklet")) == [(2, 3), (2, 2)]


def test_a_word_that_nobody_chose_before_is_wrong_in_a_resit(write):
    words = np.random.default_rng(0).choice(["oak", "elm", "ash"], (30, 4))
    key = write("key.csv", "item,key", *(f"{item},oak" for item in "abcd"))
    june = write("june.csv", "id,a,b,c,d", *(f"s{n},{','.join(row)}" for n, row in enumerate(words)))
    fit = nd.fit(nd.read(june, key))
    resit = nd.read(write("resit.csv", "id,a,b,c,d", "s1,yew,oak,oak,elm"), fit)
    assert fit.scores(resit)["points", "max_points"].row(0) == (2, 4)
    assert any("count as wrong: 1 in a" in note for note in resit.notes)


def test_a_file_may_have_part_of_a_models_test(write):
    exam = nd.simulate(100, 6, seed=1)
    fit, part = nd.fit(exam.responses), exam.sheet.drop("q2", "q5")
    scores = fit.scores(nd.read(write("part.csv", part.write_csv()), fit))
    assert scores["points"].to_list() == np.delete(exam.responses.correct, [1, 4], 1).sum(1).tolist()
    assert scores["max_points", "flags"].unique().rows() == [(4, "part_of_test")]


@pytest.mark.parametrize("score", ["3.5", "-1", "good"])
def test_an_impossible_score_names_its_cell(write, score):
    key = write("key.csv", "item,key,max_score", "a,scored,3", "b,scored,3")
    with pytest.raises(nd.InputError, match=f"row 3, column b.*{score}"):
        nd.read(write("sheet.csv", "id,a,b", "1,0,3", f"2,1.5,{score}", "3,2,2"), key)
