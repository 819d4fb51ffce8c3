"""Where reading stops to ask, every answer that it offers moves it on."""

import json
import pickle
import re

import polars as pl
import pytest
import xlsxwriter

import nedelsky as nd
from nedelsky.data.reading.options import answered
from nedelsky.errors import AmbiguityError, Answer

JARGON = re.compile(r"`|--\w|\w=|not[_-](reached|administered)|n_options|max_score|id_width|missing_codes")
ROWS = [f"s{n},{'ABC'[n % 3]},{'ABC'[n // 3 % 3]},{'ABC'[n // 2 % 3]}" for n in range(30)]
SCORED = [f"{n % 2},{n // 2 % 2},{n // 3 % 2}" for n in range(30)]
CANVAS = "name,id,submitted,attempt,11: Capital?,1,12: Why?,2,n correct,n incorrect,score\n"


def sheet(*extra, header="id,Q1,Q2,Q3"):
    return "\n".join([header, *ROWS, *extra])


def beside(name, values, rows=ROWS, header="id,Q1,Q2,Q3"):
    return "\n".join(
        [f"{header},{name}", *(f"{row},{value}" for row, value in zip(rows, values, strict=True))]
    )


def key(**columns):
    return pl.DataFrame({"item": ["Q1", "Q2", "Q3"], "key": list("ABC")} | columns)


# A part of the first question, the file, its key, and any options.
FILES = {
    "two codes": ("“9”", sheet("x1,9,A,B", "x2,A,*,B"), key(), {}),
    "beside an earlier code": ("“8”", sheet("x1,9,8,B"), key(), {"omitted": 9}),
    "a long code": ("stand for", sheet(f"x1,A,B,{'?' * 50}"), key(options=["A/B/C"] * 3), {}),
    "select all": ("a list of", sheet("x1,9,A,B"), key(key=["A+B", "B", "C"], n_options=[3] * 3), {}),
    "a score": (
        "a score from",
        "Q1\n0\n2\n1\n9",
        pl.DataFrame({"item": "Q1", "key": "scored", "max_score": 2}),
        {},
    ),
    "words": (
        "a blank",
        "Q1\nOslo\nRome\nskip",
        pl.DataFrame({"item": "Q1", "key": "Oslo", "n_options": 2}),
        {},
    ),
    "booklets": ("empty cell", sheet(*(f"x{n},,,A" for n in range(30))), key(), {}),
    "no key": (
        "no answer key",
        beside("a,b", [f"x{n % 2},{n % 3}" for n in range(30)], SCORED, "Q1,Q2,Q3"),
        None,
        {},
    ),
    "a person's column": ("describe people", beside("sex", [0, 1] * 15, SCORED, "Q1,Q2,Q3"), None, {}),
    "a bare key": ("not questions", beside("tutor", ["Ann", "Bo"] * 15), "ABC", {}),
    "one key": ("all the same", beside("version", [1, 2] * 15), key(), {}),
    "whose version": (
        "who had which",
        beside("paper", [1, 2] * 15),
        pl.concat([key(version=[v] * 3) for v in "12"]),
        {},
    ),
    "a region": ("is NA real", beside("region", ["EU", "NA", "ZA"] * 10), key(), {"covariates": "region"}),
    "a word": ("not a number", beside("age", [*range(20, 49), "refused"]), key(), {"covariates": "age"}),
    "a weight": ("Is it real", beside("w", [*(1 + n / 30 for n in range(29)), 9999]), key(), {"weight": "w"}),
    "two strings": ("Which column", "id,first,second\n1,ABCA,ABCB\n2,BBCA,ACCB\n3,ABAA,CBCB", "ABCA", {}),
    "fixed width": ("begin", "1011234\n1022134\n1031243\n1044321", "1234", {}),
    "attempts": (
        "attempt",
        f"{CANVAS}A,1,2025-03-10 09:05,1,Oslo,1,x,,1,0,1\nA,1,2025-03-11 09:05,2,Rome,0,y,2,1,1,2\n"
        "B,2,2025-03-10 09:05,1,Rome,0,z,1,0,1,1",
        None,
        {},
    ),
    "a code page": ("letters", sheet("Ли,A,B,C").encode("cp1251"), key(), {}),
}


def settled(path, answer_key, reading, asked=()):
    """Follow every answer, and give all that is read in the end."""
    try:
        return [nd.read(path, answer_key, **reading)]
    except AmbiguityError as caught:
        error = caught
    copy = pickle.loads(pickle.dumps(error))
    assert (str(copy), copy.question, copy.answers) == (str(error), error.question, error.answers)
    labels = [answer.label for answer in error.answers]
    assert error.question not in asked
    assert error.question.endswith("?")
    assert 0 < len(labels) == len(set(labels))
    assert not any(map(JARGON.search, [error.question, *labels]))
    return [
        data
        # Later questions would multiply the work, so one answer to each of them is followed.
        for answer in error.answers[: 1 if asked[1:] else None]
        for data in settled(
            path, answer_key, json.loads(json.dumps(answered(reading, answer))), (*asked, error.question)
        )
    ]


@pytest.mark.parametrize(("about", "text", "answer_key", "reading"), FILES.values(), ids=FILES)
def test_every_answer_lets_reading_go_on(tmp_path, about, text, answer_key, reading):
    path = tmp_path / "sheets.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(AmbiguityError) as caught:
        nd.read(path, answer_key, **reading)
    assert about in caught.value.question
    assert len(settled(path, answer_key, reading)) >= len(caught.value.answers)


def test_every_answer_lets_the_awkward_cases_go_on(shared):
    n_asked = 0
    for path in sorted((shared / "cases").glob("*/*")):
        if path.stem in ("responses", "export", "items", "micro", "long", "scored", "dots"):
            answer_key = next(path.parent.glob("key.csv"), None)
            try:
                nd.read(path, answer_key)
            except AmbiguityError:
                n_asked += bool(settled(path, answer_key, {}))
            except nd.InputError:
                continue
    assert n_asked >= 3


def test_each_answer_about_a_code_gives_its_own_kind_of_cell(tmp_path):
    (path := tmp_path / "sheets.csv").write_text(sheet("x1,9,A,B"))
    assert [data.cells[-1, 0] for data in settled(path, key(), {})] == [-1, -2, -3, -4]


def test_only_the_sheet_of_the_responses_is_asked_for(tmp_path):
    (text := tmp_path / "sheets.csv").write_text(sheet())
    for name, frame in {"sheets": pl.read_csv(text), "key": key()}.items():
        with xlsxwriter.Workbook(tmp_path / f"{name}.xlsx") as book:
            frame.write_excel(book, "May")
            frame.head(20).write_excel(book, "June")
    for reading in ({}, {"sheet": "July"}):
        assert [data.n_persons for data in settled(tmp_path / "sheets.xlsx", key(), reading)] == [30, 20]
    with pytest.raises(nd.InputError, match="could be on sheet") as caught:
        nd.read(text, tmp_path / "key.xlsx")
    assert not isinstance(caught.value, AmbiguityError)


def test_the_question_survives_a_new_message(tmp_path):
    (path := tmp_path / "sheets.csv").write_text(
        beside("sex,school", ["0,a", "1,b"] * 15, SCORED, "Q1,Q2,Q3")
    )
    with pytest.raises(AmbiguityError, match="`by`") as caught:
        nd.analyze(nd.Request(path, by=["school"]))
    assert caught.value.answers[0].reading == {"ignore": ["sex"]}


def test_answers_accumulate_and_leave_the_earlier_options_alone():
    earlier = {"omitted": 9, "ignore": ["a"], "missing_codes": ["books=8/9"], "blank": None}
    answer = {
        "omitted": ["*"],
        "ignore": ["a", "b"],
        "missing_codes": {"books": [7], "age": []},
        "blank": "x",
    }
    assert answered(earlier, Answer("", answer)) == {
        "omitted": [9, "*"],
        "ignore": ["a", "b"],
        "missing_codes": {"books": ["8", "9", "7"], "age": []},
        "blank": "x",
    }
    assert earlier == {"omitted": 9, "ignore": ["a"], "missing_codes": ["books=8/9"], "blank": None}
