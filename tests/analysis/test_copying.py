"""The screen for copying, on simulated exams that do not follow the fitted model."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import nedelsky as nd
from tests.commands import ANALYZE, read_summary, refusal, run

LETTERS = np.array([*"ABCD", ""])


def exam(n_persons=150, n_items=60, seed=0, n_topics=1):
    """Person 1 is of middling ability, and the others are random."""
    rng = np.random.default_rng(seed)
    key, theta = rng.integers(4, size=n_items), rng.normal(size=(n_persons, n_topics))
    theta[0] = 0
    logits = 1.5 * theta[:, np.arange(n_items) % n_topics] + rng.normal(0.3, 0.8, n_items)
    wrong = (key + rng.choice([1, 2, 3], logits.shape, p=[0.6, 0.3, 0.1])) % 4
    return np.where(rng.random(logits.shape) < expit(logits), key, wrong), key


def fitted(data):
    return nd.fit(data, model="rasch", missing="ignore", se=False)


def screen(choices, key, n_options=4, **options):
    return nd.copying(fitted(nd.Responses.from_array(choices, key, n_options, **options)))


def flagged(found):
    return set(found.pairs.filter("flagged")["row", "other_row"].rows())


def frames(choices, key):
    names = [f"Q{number + 1}" for number in range(len(key))]
    sheet = pl.DataFrame(LETTERS[choices], names, orient="row")
    ids = pl.Series("id", [f"p{row + 1}" for row in range(len(choices))])
    return sheet.insert_column(0, ids), pl.DataFrame({"item": names, "key": LETTERS[key]})


def test_a_copy_is_flagged_with_its_wrong_answers_and_perfect_sheets_are_not():
    choices, key = exam()
    choices[1], choices[2:4], choices[4:6] = choices[0], key, -1
    found = screen(choices, key)
    assert flagged(found) == {(1, 2)}
    assert found.pairs.columns[:4] == ["id", "other_id", "p_adjusted", "flagged"]
    assert found.pairs.height == 20
    assert found.n_comparisons == 148 * 147 // 2
    assert found.shared["item"].to_list() == [f"i{at + 1:02}" for at in np.flatnonzero(choices[0] != key)]


@pytest.mark.parametrize(("n_persons", "ring"), [(12, 2), (30, 3), (150, 8)])
def test_a_ring_does_not_pass_for_a_class(n_persons, ring):
    choices, key = exam(n_persons)
    choices[:ring] = choices[0]
    assert flagged(screen(choices, key)) == {(a, b) for b in range(1, ring + 1) for a in range(1, b)}


def test_topics_are_no_evidence():
    assert not flagged(screen(*exam(400, 120, n_topics=3)))


def test_mistakes_that_a_class_was_taught_are_no_evidence():
    choices, key = exam(400, 80)
    is_taught = np.random.default_rng(1).random((40, 30)) < 0.7
    choices[:40, :30] = np.where(is_taught, (key[:30] + 3) % 4, choices[:40, :30])
    assert not flagged(screen(choices, key))


def test_patterns_blanks_and_a_favourite_letter_are_no_evidence():
    choices, key = exam()
    choices[:2], choices[2:4, 20:], choices[4:6, 15:] = 2, np.arange(40) % 4, -1
    choices[6:8] = np.where(np.random.default_rng(1).random((2, 60)) < 0.3, key, 1)
    assert not flagged(screen(choices, key))


def test_a_key_of_one_letter_is_no_pattern():
    choices, key = exam()
    choices[1] = choices[0]
    assert flagged(screen((choices - key) % 4, 0 * key)) == {(1, 2)}


def test_equal_marks_for_essays_are_no_evidence():
    choices, key = exam(n_items=30)
    essays = np.random.default_rng(1).integers(4, size=(150, 20))
    essays[1] = essays[0]
    found = screen(np.hstack([choices, essays]), [*key, *["scored"] * 20], max_score=3)
    assert not flagged(found)
    assert found.pairs["n_compared"].max() == 30


def test_right_and_wrong_alone_shows_a_copy_only_on_a_long_test():
    choices, key = exam(n_items=80)
    choices[1] = choices[0]
    scores = (choices == key).astype(int)
    assert flagged(screen(scores, None, None)) == {(1, 2)}
    short = screen(scores[:, :8], None, None)
    assert short.sentence.startswith("Copying cannot be judged")
    assert short.pairs["flagged"].is_null().all()


def test_letters_copied_from_another_version_are_found():
    choices, key = exam()
    rng = np.random.default_rng(1)
    order, options = rng.permutation(60), np.array([rng.permutation(4) for _ in range(60)])
    choices[3] = choices[2]  # The same answers, on different versions.
    choices[1::2] = options.argsort(1)[np.arange(60), choices[1::2][:, order]]
    choices[1] = choices[0]  # The same letters.
    sheet, keys = frames(choices, key)
    places = [("A", f"Q{at + 1}", f"Q{at + 1}", "ABCD") for at in range(60)]
    places += [("B", f"Q{at + 1}", f"Q{order[at] + 1}", "".join(LETTERS[options[at]])) for at in range(60)]
    version_map = pl.DataFrame(places, ["version", "question", "item", "options"], orient="row")
    sheet = sheet.with_columns(version=pl.Series(["A", "B"] * 75))
    found = nd.copying(
        fitted(nd.Responses.from_frame(sheet, keys, version_map=version_map)), pair=["p2", "p1"]
    )
    assert set(found.pairs.filter("flagged")["id", "other_id", "by"].rows()) == {
        ("p1", "p2", "place"),
        ("p3", "p4", "item"),
    }
    assert found.n_comparisons == 150 * 149 // 2 + 75 * 75
    assert found.named["omega"][0] < 3 < 6 < found.named["omega"][1]


def test_versions_with_their_own_keys_are_compared_by_place():
    choices, key = exam()
    other, other_key = exam(seed=1)
    choices[1::2] = other[1::2]
    choices[1] = choices[0]
    sheet = frames(choices, key)[0].with_columns(version=pl.Series(["A", "B"] * 75))
    keys = pl.concat(
        frames(choices, each)[1].with_columns(version=pl.lit(name))
        for name, each in (("A", key), ("B", other_key))
    )
    assert flagged(nd.copying(fitted(nd.Responses.from_frame(sheet, keys)))) == {(1, 2)}


def test_omega_is_about_standard_for_honest_pairs():
    fit = fitted(nd.Responses.from_array(*exam(60), 4))
    omegas = [nd.copying(fit, pair=(row, row + 1)).named["omega"][0] for row in range(1, 40, 2)]
    assert abs(np.mean(omegas)) < 0.5
    assert 0.6 < np.std(omegas) < 1.2
    with pytest.raises(nd.InputError, match="names nobody, but 0 sheets"):
        nd.copying(fit, pair=(1, "nobody"))


def test_an_array_takes_rooms():
    choices, key = exam(60)
    choices[[1, 40]] = choices[0]
    assert flagged(screen(choices, key, room=np.arange(60) // 30)) == {(1, 2)}


def test_rooms_of_one_give_no_all_clear():
    sheet, key = frames(*exam(20))
    found = nd.copying(fitted(nd.Responses.from_frame(sheet, key, room="id")))
    assert found.sentence.startswith("Copying was not checked")
    assert found.pairs.is_empty()


def test_the_command_compares_within_rooms_and_changes_no_score(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    choices, key = exam(60)
    choices[[1, 40]] = choices[0]
    sheet, keys = frames(choices, key)
    sheet.with_columns(hall=pl.Series(["East"] * 30 + ["West"] * 30)).write_csv("responses.csv")
    keys.write_csv("key.csv")
    line = f"{ANALYZE} --model rasch --no-report"
    shown = run(f"{line} --copying --room hall --copying-pair p41 p1").stdout
    assert "1 pair flagged for copying in 870 comparisons" in shown
    assert any("reason to look" in note for note in read_summary()["notes"])
    assert pl.read_csv("results/copying.csv").filter("flagged")["id", "other_id"].rows() == [("p1", "p2")]
    assert pl.read_csv("results/copying_pair.csv")["omega"][0] > 5
    scores = (tmp_path / "results/scores.csv").read_bytes()
    run(line)
    assert (tmp_path / "results/scores.csv").read_bytes() == scores
    assert not list(tmp_path.glob("results/copying*"))
    assert "Add --copying" in refusal(f"{line} --room hall")
