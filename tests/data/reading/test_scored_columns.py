"""Which columns are taken as items already scored."""

import polars as pl
import pytest

import nedelsky as nd


def test_a_file_without_a_key_says_what_it_took():
    frame = pl.DataFrame({"sex": [0, 1], "q1": [1, 0], "q2": [None, 1], "q3": [0, 1]})
    for name in ("sex", "urban"):
        with pytest.raises(nd.InputError, match=f"column {name} holds 0 and 1.*`ignore`.*`key`"):
            nd.Responses.from_frame(frame.rename({"sex": name}))
    for names in ("fractions q1 q2 q3", "boy girl cat dog", "gender tense case number"):
        assert (
            nd.Responses.from_frame(
                frame.rename(dict(zip(frame.columns, names.split(), strict=True)))
            ).n_items
            == 4
        )
    data = nd.Responses.from_frame(frame, ignore="sex")
    assert "q1 to q3" in data.notes[0]
    assert data.correct.tolist() == [[True, False, False], [False, True, True]]
    with pytest.raises(nd.InputError, match="row 1, column age: 17"):
        nd.Responses.from_frame(frame.with_columns(age=17))


def test_a_key_of_ones_is_scored_unless_it_says_otherwise():
    frame = pl.DataFrame({"a": [0, 1], "b": [1, 1]})
    raw = pl.DataFrame({"item": ["a", "b"], "key": 1, "options": "0/1"})
    assert nd.Responses.from_frame(frame, [1, 1]).items[0].scored
    assert nd.Responses.from_array(frame.to_numpy(), [1, 1]).items[0].scored
    assert not nd.Responses.from_frame(frame, raw).items[0].scored
    assert not nd.Responses.from_array(frame.to_numpy(), [1, 1], 4).items[0].scored


@pytest.mark.parametrize(("n_scored", "missing"), [(3, "model"), (3, "longford"), (8, "model")])
def test_scored_items_fit_beside_an_option_model(n_scored, missing, tmp_path):
    exam = nd.simulate(200, 8, seed=1, blanks="unsure")
    key = dict(exam.key.select("item", "key").iter_rows())
    scored = list(key)[:n_scored]
    sheet = exam.sheet.with_columns((pl.col(name) == key[name]).cast(int) for name in scored)
    data = nd.Responses.from_frame(sheet, key | dict.fromkeys(scored, "scored"), blank="unanswered")
    assert (data.correct == exam.responses.correct).all()
    fit = nd.fit(data, "nedelsky", missing)
    assert fit.converged
    assert any("took the 2pl" in note for note in fit.notes)
    fit.save(tmp_path / "model.json")
    saved = nd.load(tmp_path / "model.json")
    again = nd.Responses.from_frame(sheet, saved, blank="unanswered")
    assert again.items == data.items
    assert saved.scores(again).equals(fit.scores())
    if n_scored < data.n_items:
        assert set(fit.eliminations()["item"]) == set(key) - set(scored)
