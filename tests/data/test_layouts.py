"""Each layout's sample holds the exam of clean.csv. Then come the quirks of each."""

from pathlib import Path

import numpy as np
import polars as pl
import pyreadstat
import pytest
import xlsxwriter
from typer.testing import CliRunner

import nedelsky as nd
from nedelsky.cli import app

OMIT, STOP, MULTI, ABSENT = nd.Cell
SAMPLES = Path(__file__).parents[2] / "examples" / "layouts"
MAPPED = {"version_map": "version_map.csv"}
LAYOUTS = {
    "sheet.xlsx": {"key": "key.csv"},
    "sheet.parquet": {"key": "key.csv"},
    "key_row.csv": {},
    "strings.csv": {"key": "key.csv"},
    "scanner.txt": {"key": "key.csv"},
    "iteman_data.txt": {"key": "iteman_control.txt", "omitted": "O"},
    "irw.csv": {},
    "dexter.csv": {"key": "key.csv"},
    "survey.sav": {},
    "versions.csv": {"key": "key.csv", **MAPPED},
    "zipgrade.csv": MAPPED,
    "gradescope.csv": MAPPED,
    "moodle.csv": {},
    "canvas.csv": {},
    "enem.csv": {"version_map": "enem_items.csv"},
}


def sample(name, **options):
    return nd.read(
        SAMPLES / name, **{option: SAMPLES / v if "." in v else v for option, v in options.items()}
    )


def analyze(name, out, *more):
    flags = [part for option, v in LAYOUTS[name].items() for part in (f"--{option.replace('_', '-')}", v)]
    result = CliRunner().invoke(app, ["analyze", name, "--out", str(out), *flags, *more])
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture
def read(tmp_path):
    """Reads lines as a file. An option that is a list of lines becomes a file too."""

    def saved(name, lines):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / name

    def read(*lines, **options):
        files = {
            name: saved(f"{name}.csv", value) for name, value in options.items() if isinstance(value, list)
        }
        return nd.read(saved("sheet.csv", lines), **options | files)

    return read


@pytest.fixture(scope="module")
def clean():
    return sample("clean.csv", key="key.csv")


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_sample_gives_the_fit_of_its_clean_csv(name, clean):
    data = sample(name, **LAYOUTS[name])
    assert data.persons["id"].equals(clean.persons["id"])
    assert np.array_equal(data.correct, clean.correct)
    assert np.array_equal(data.cells < 0, clean.cells < 0)
    # ENEM's items have five options, whether or not anybody chose the last.
    model = "2pl" if name == "enem.csv" else "nedelsky-full"
    ours, theirs = (nd.fit(each, model, "ignore", se=False) for each in (data, clean))
    assert ours.loglik == pytest.approx(theirs.loglik, abs=1e-3)


def test_the_scored_sample_gives_the_same_right_wrong_fit(clean):
    assert nd.fit(sample("scored.csv"), "2pl").loglik == pytest.approx(nd.fit(clean, "2pl").loglik, abs=1e-3)


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_model_scores_its_layout_with_no_options_and_no_output_has_a_name(name, tmp_path, monkeypatch):
    monkeypatch.chdir(SAMPLES)
    shown = analyze(name, tmp_path, "--report-persons")
    scored = CliRunner().invoke(
        app, ["score", str(tmp_path / "model.json"), name, "--out", str(tmp_path / "again.csv")]
    )
    assert scored.exit_code == 0, scored.output
    assert (tmp_path / "again.csv").read_text() == (tmp_path / "scores.csv").read_text()
    for text in (shown, *(path.read_text("utf-8") for path in tmp_path.iterdir())):
        assert "STUDENT" not in text
        assert "example.org" not in text
        assert "No001" not in text


def test_the_native_strings_of_a_real_exam_are_its_csv(shared, real):
    folder, expected = shared / "data" / "swesat13_quant", real("swesat13_quant")
    data = nd.read(folder / "native_answer_strings.txt", folder / "key.csv", omitted=8, multiple=9)
    assert data.items == expected.items
    assert np.array_equal(data.cells, expected.cells)
    bare = nd.read(folder / "native_answer_strings.txt", folder / "native_key.txt", omitted=8, multiple=9)
    assert np.array_equal(bare.correct, expected.correct)


@pytest.mark.parametrize(
    "key",
    [
        ["ABCD"],
        ["a,b,c,d"],
        ["A", "B", "C", "D"],
        ["Q1;Q2;Q3;Q4", "A;B;C;D"],
        ["Q1,A", "Q2,B", "Q3,C", "Q4,D"],
    ],
)
def test_every_shape_of_key_file_reads_alike(read, key):
    assert read("Q1,Q2,Q3,Q4", "A,B,D,D", "C,C,C,A", key=key).correct.sum(1).tolist() == [3, 1]


def test_a_key_row_is_never_a_person(read):
    lines = "name,class,Q1,Q2", "7,x,A,B", " Key ,,A,A", "8,y,B,B"
    assert read(*lines).correct.tolist() == [[True, False], [False, False]]
    assert read(*lines).persons["id"].to_list() == ["1", "2"], "the first column may hold names"
    corrected = read(*lines, key={"Q1": "A", "Q2": "B"})
    assert corrected.correct.tolist() == [[True, True], [False, True]]
    assert any("differs on Q2" in note for note in corrected.notes)


STRINGS = [[0, 1, 2, 3], [OMIT, MULTI, 0, STOP], [3, 3, 1, 0]]


@pytest.mark.parametrize(
    ("lines", "ids"),
    [
        (["ABCD", " *A", "DDBA"], "1 2 3"),
        (["Spring exam, room 4", "", "07 ABCD", "08  *A", "10 DDBA"], "07 08 10"),
        (["id answers", "07ABCD", "08 *A ", "10DDBA"], "07 08 10"),
        (["7 ABCD", "8  *A", "100 DDBA"], "7 8 100"),
        (["07,ABCD", "08, *A", "10,DDBA"], "07 08 10"),
        (["07\tABCD", "08\t *A", "10\tDDBA"], "07 08 10"),
        (["id, answers", "07, ABCD", "08,  *A", "10, DDBA"], "07 08 10"),
        (["name,id,answers", '"x, y",07,ABCD', "z,08, *A", "z,10,DDBA"], "07 08 10"),
    ],
)
def test_answer_strings_keep_their_places(read, lines, ids):
    data = read(*lines, key="ABCD")
    assert (data.cells.tolist(), data.persons["id"].to_list()) == (STRINGS, ids.split())


def test_strings_may_hold_their_key_or_be_scored(read):
    assert read("KEY ABCD", "007 ABCD", "008  *A", "010 DDBA").cells.tolist() == STRINGS
    assert read("id,answers", "KEY,ABCD", "7,ABCD", "8, *A", "10,DDBA").cells.tolist() == STRINGS
    assert read("0110", "1 01").cells.tolist() == [[0, 1, 1, 0], [1, OMIT, 0, 1]]


@pytest.mark.parametrize("key", ["ABC", "ABCDA"])
@pytest.mark.parametrize("start", ["", "07", "07 ", "07,"])
def test_a_key_of_another_length_shifts_nothing(read, key, start):
    with pytest.raises(nd.InputError):
        read(*(start + string for string in ("ABCD", "BCAA", "DDBA")), key=key)


def test_an_annulled_item_keeps_its_place_in_the_strings_that_a_model_scores(read):
    lines = "ABCD", "BCAA", "DDBA"
    data = read(*lines, key="AXCD")
    assert read(lines[1], key=nd.fit(data)).cells.tolist() == data.cells[1:2].tolist() == [[1, 0, 0]]


def test_in_a_long_file_an_absent_pair_was_not_given(read):
    lines = "id,item,resp,g", "b,i1,A,x", "a,i2,,y", "b,i3,B,x", "a,i3,C,y"
    data = read(*lines, key={"i1": "A", "i2": "A", "i3": "B"}, group="g")
    assert data.cells.tolist() == [[0, ABSENT, 1], [ABSENT, OMIT, 2]]
    assert data.persons.rows() == [("b", "x"), ("a", "y")]
    for extra, message in [
        ("b,i1,B,x", "row 6: this person already has item i1, on row 2"),
        ("b,i2,?,x", "row 6, column resp: '.' is not one of"),
        ("b,i2,A,y", "row 6, column g: this differs"),
    ]:
        with pytest.raises(nd.InputError, match=message):
            read(*lines, extra, key={"i1": "A", "i2": "A", "i3": "B"}, group="g")


def test_a_long_bank_is_never_laid_out_in_full():
    rng = np.random.default_rng(0)
    choices = np.where(rng.random((400, 300)).argsort(1) < 8, rng.integers(5, size=(400, 300)), -1)
    persons, items = np.nonzero(choices >= 0)
    frame = pl.DataFrame(
        {"id": persons, "item": items, "resp": np.array([*"ABCD", ""])[choices[persons, items]]}
    )
    data = nd.Responses.from_frame(frame, dict.fromkeys(range(300), "A"))
    assert data.answers.shape == (400, 8)
    last = np.where((choices >= 0) & (choices < 4), np.arange(300), -1).max(1, keepdims=True)
    blanks = np.where(np.arange(300) < last, OMIT, STOP)
    assert np.array_equal(data.cells, np.select([choices < 0, choices == 4], [ABSENT, blanks], choices))


def test_spss_says_which_values_are_missing(tmp_path):
    frame = pl.DataFrame({"a": [1.0, 6, 9], "b": [6.0, 96, 2], "age": [9.0, 10, 99]})
    labels = {
        "a": {1: "A*", 2: "B", 6: "Not reached", 9: "Omitted or invalid"},
        "b": {n: f"{n}" + "*" * (n == 2) for n in range(1, 7)},
    }
    ranges = {"a": [6, 9], "b": [{"lo": 90, "hi": 99}], "age": [99]}
    pyreadstat.write_sav(
        frame, path := tmp_path / "a.sav", variable_value_labels=labels, missing_ranges=ranges
    )
    with pytest.raises(nd.InputError, match=r"row 2, column b: 96 is a missing value.*`not_reached=96`"):
        nd.read(path)
    for options in ({"codes": "timss"}, {"not_reached": 96}):
        assert nd.read(path, **options).cells.tolist() == [[0, 5], [STOP, STOP], [OMIT, 1]]
    assert nd.read(path, codes="timss", covariates="age").covariates["age"].to_list() == [9, 10, None]


@pytest.mark.parametrize(
    ("codes", "row"), [("naep", "8,9,0"), ("timss", "9,6,7"), ("TIMSS", "99,96,90"), ("pisa-2009", "9,r,8")]
)
def test_a_preset_has_its_surveys_codes(read, codes, row):
    data = read("a,b,c", "1,2,", row, key="111", codes=codes)
    assert data.cells.tolist() == [[0, 1, ABSENT], [OMIT, STOP, MULTI]]


def test_six_is_an_option_where_timss_has_six(read):
    lines = "a,b", *(f"{n},{n}" for n in range(1, 7))
    sized = ["item,key,n_options", "a,1,5", "b,1,6"]
    assert read(*lines, key=sized, codes="timss").cells[-1].tolist() == [STOP, 5]
    with pytest.raises(nd.InputError, match="6 could be an option or the code"):
        read(*lines, key="11", codes="timss")


def test_iteman_leaves_out_what_its_control_file_does(read):
    control = ["a\t13\t4\t1\tY\tM", "b\t2\t4\t1\tN\tM", "c\t1\t2\t1\tY\tP", "d\t+\t5\t1\tY\tR"]
    data = read("07\t3\t1\t1\t5", "08\t2\t2\t0\t1", key=control)
    assert [(item.name, item.keys, item.scored) for item in data.items] == [
        ("a", (0, 2), False),
        ("c", (1,), True),
    ]
    assert data.correct.tolist() == [[True, True], [False, False]]


def test_zipgrade_credits_what_zipgrade_did(read):
    header = "StudentID,Key Version,Stu1,PriKey1,Points1,Stu2,PriKey2,Points2"
    data = read(header, "1,,A,A,2,BD,BD,1", "2,,C,A,2,B,BD,0", "3,,AB,A,0,AD,BD,0")
    assert data.cells.tolist() == [[0, 1], [2, 0], [MULTI, 0]]
    assert [(item.keys, item.points, item.scored) for item in data.items] == [
        ((0, 2), 2, False),
        ((1,), 1, True),
    ]


def test_gradescopes_absentees_stay_in_place_and_out_of_the_fit(read):
    lines = (SAMPLES / "gradescope.csv").read_text().splitlines()
    absent = "Student,999,,Missing," + ",,--," * 6
    data = read(lines[0], absent, *lines[1:], version_map=SAMPLES / "version_map.csv")
    fit = nd.fit(data)
    assert fit.scores().row(0)[:3] == ("999", 0, None)
    assert fit.loglik == pytest.approx(nd.fit(sample("gradescope.csv", **MAPPED)).loglik, abs=0.02)
    assert "out of 6" in nd.report(fit).html


def test_moodle_needs_to_know_which_attempt_counts(read):
    lines = [
        "Email address,Started on,Response 1,Right answer 1",
        "a@example.org,2 May 2024  9:00 AM,Aa,Aa",
        "b@example.org,1 May 2024  9:00 AM,NA,Aa",
        "a@example.org,1 May 2024  1:00 PM,AA,Aa",
    ]
    with pytest.raises(nd.InputError, match=r"row 4 is another attempt.*`attempts="):
        read(*lines)
    for which, right in {"first": [False, False], "last": [True, False], "all": [True, False, False]}.items():
        assert read(*lines, attempts=which).correct[:, 0].tolist() == right
    assert read(*lines, attempts="all").items[0].options == ("AA", "Aa", "NA")
    assert read(*lines, attempts="all").persons["id"].to_list() == ["1", "2", "3"]
    assert read(*lines, attempts="last", id="Email address").persons["id"][0] == "a@example.org"


def test_moodles_random_questions_are_kept_apart(read):
    header = "Surname,Question 1,Response 1,Right answer 1,Response 2,Right answer 2"
    data = read(header, 'a,"2+2: 4; 5",4,4,An essay,-', 'b,"2+2: 5; 4",5,4,Words,-', 'c,"1+3: 4; 6",-,4,-,-')
    assert sorted(data.cells.T.tolist()) == [[ABSENT, ABSENT, STOP], [0, 1, ABSENT]]


def test_canvas_keys_follow_the_points_unless_corrected(read):
    lines = (
        "name,id,1: Big?,2.0,2: Small?,1.0",
        "x,1,New York,2.0,,",
        "y,2,Oslo,0.0,Yes,1.0",
        "z,3,,0.0,Yes,1.0",
    )
    data = read(*lines)
    assert data.cells.tolist() == [[0, ABSENT], [1, 0], [OMIT, 0]]
    assert [item.points for item in data.items] == [2, 1]
    assert read(*lines, key={"1": "Oslo"}).correct[:, 0].tolist() == [False, True, False]


def test_a_plain_sheet_may_hold_the_answers_words(read):
    data = read("a,b", "New York,A", "oslo,B", "Oslo ,C", key=["item,key", "a,New York", "b,C"])
    assert data.cells.tolist() == [[0, 0], [1, 1], [1, 2]]


def test_enem_takes_one_area_and_each_persons_language(read):
    key = "AAAAABBBBBCX"
    lines = [
        "NU_INSCRICAO;CO_PROVA_LC;TX_RESPOSTAS_LC;TX_GABARITO_LC;TP_LINGUA;TX_RESPOSTAS_MT",
        f"1;7;AAAA.CE;{key};0;",
        f"2;7;99999BB*BBDE;{key};1;",
        "3;;;;0;",
    ]
    items = ["CO_PROVA;CO_POSICAO;CO_ITEM;TP_LINGUA", "7;7;z;", "7;6;c;"]
    items += [f"7;{n};{name}{n};{language}" for language, name in enumerate("es") for n in range(1, 6)]
    with pytest.raises(nd.InputError, match="`answers="):
        read(*lines)
    data = read(*lines, answers="LC", version_map=items)
    cells = dict(zip((item.name for item in data.items), data.cells.T.tolist(), strict=True))
    assert [cells[name] for name in ("e5", "s3", "c")] == [
        [OMIT, ABSENT, ABSENT],
        [ABSENT, MULTI, ABSENT],
        [2, 3, ABSENT],
    ]
    assert "z" not in cells


def test_versions_without_a_map_are_kept_apart(clean):
    data = sample("zipgrade.csv")
    assert data.n_items == 12
    assert np.array_equal(data.correct.sum(1), clean.correct.sum(1))
    assert (data.cells[::2, 6:] == ABSENT).all()
    for name in ("zipgrade.csv", "versions.csv"):
        with pytest.raises(nd.InputError, match="`version_map`"):
            sample(name, key="key.csv")


VERSIONS = "id,version,Q1,Q2", "1,a,A,B", "2,B,AC,", "3,B,B,C"
MAP = ["version,question,item,options", "A,1,x,", "A,2,y,", "B,1,y,CAB", "B,2,x,BCA"]


def test_a_map_moves_marks_and_blanks_follow_each_versions_order(read):
    data = read(*VERSIONS, key={"x": "A", "y": "B"}, version_map=MAP)
    assert data.cells.tolist() == [[0, 1], [STOP, MULTI], [0, 0]]
    assert data.marks.tolist() == [[1, 1, 0b110]]
    alone = read(VERSIONS[0], VERSIONS[3], key=nd.fit(data))
    assert alone.cells.tolist() == [[0, 0]]


@pytest.mark.parametrize(
    ("row", "change", "message"),
    [
        ("4,C,A,A", {}, "row 5, column version: the version is C"),
        ("4,,A,A", {}, "the version is missing"),
        ("4,B,A,?", {}, "row 5, column Q2: '.' is not"),
        ("", {"version_map": [*MAP, "B,2,z,"]}, "already has question 2"),
        ("", {"version_map": [*MAP, "B,3,z,"]}, "has a question 3"),
        ("", {"version_map": [*MAP[:-1], "B,2,x,BBA"]}, "each of the item's options once"),
        (
            "",
            {"key": ["version,item,key", "A,Q1,A", "A,Q2,B", "B,Q1,C", "B,Q2,A"]},
            "item x has key B in version B but A",
        ),
    ],
)
def test_a_faulty_version_is_refused_where_the_user_has_it(read, row, change, message):
    with pytest.raises(nd.InputError, match=message):
        read(*VERSIONS, row, **{"key": {"x": "A", "y": "B"}, "version_map": MAP} | change)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in rows.items():
                sheet.write_row(at, row)
    return path


def test_a_workbook_may_hold_a_title_its_key_and_several_classes(tmp_path):
    answers = {"A1": ["June"], "B3": ["id", "Q1", "Q2"], "B4": ["007", 1, 2.0], "B6": [8, None, 1]}
    key = {"A1": ["Item", "Key"], "A2": ["Q1", 1], "A3": ["Q2", 1]}
    path = workbook(tmp_path / "a.xlsx", key=key, one=answers)
    data = nd.read(path, path)
    assert (data.cells.tolist(), data.persons["id"].to_list()) == ([[0, 1], [OMIT, 0]], ["007", "8"])
    workbook(path, key=key, one=answers, two=answers | {"C6": ["?"]})
    with pytest.raises(nd.InputError, match="`sheet`"):
        nd.read(path, path)
    with pytest.raises(nd.InputError, match="row 6, column Q1"):
        nd.read(path, path, sheet="TWO")


def test_a_folder_of_parquet_files_is_one_table(tmp_path, clean):
    frame = pl.read_parquet(SAMPLES / "sheet.parquet")
    for number, part in enumerate(frame.iter_slices(5)):
        (folder := tmp_path / f"school={number}").mkdir()
        part.write_parquet(folder / "part.parquet")
    data = nd.read(tmp_path, SAMPLES / "key.csv", group="school")
    assert np.array_equal(data.cells, clean.cells)
    assert data.persons["group"].n_unique() == 12


def test_sizes_past_the_limits_are_refused(read, tmp_path, monkeypatch):
    for lines, message in [
        (["id,a", "x" * 40_000 + ",A"], "row 2, column id: a cell has over 32,767"),
        (["id,a", '"x,' + "x" * 200_000 + '",A'], "row 2: a cell has over"),
        (["a," * 60_000], "the limit is 50,000"),
        (["A" * 30_000], "the limit is 20,000"),
    ]:
        with pytest.raises(nd.InputError, match=message):
            read(*lines)
    with pytest.raises(nd.InputError, match="11 different answers, and the limit is 10"):
        read("id,a", *(f"{n},word {n}" for n in range(11)), key={"a": "word 1"})
    path = workbook(tmp_path / "far.xlsx", one={"A1": ["id"], "XFD1000000": [1]})
    with pytest.raises(nd.InputError, match="1,000,000 rows by 16,384 columns"):
        nd.read(path)
    monkeypatch.setattr("nedelsky.readers.workbook.MOST_WORKBOOK_BYTES", 1000)
    with pytest.raises(nd.InputError, match="unpacks to"):
        nd.read(path)


# ReadStat, which parses SPSS files, can crash on corrupt bytes before any cell reaches us.
@pytest.mark.parametrize("name", [*(name for name in LAYOUTS if name != "survey.sav"), "clean.csv"])
def test_a_damaged_sample_gives_a_result_or_our_own_error(name, tmp_path):
    rng, options = np.random.default_rng(0), LAYOUTS.get(name, {"key": "key.csv"})
    files = {option: value for option, value in options.items() if "." in value} | {"path": name}
    junk = [
        b"",
        b"\n",
        b"KEY",
        b"NA",
        b"--",
        b"Q1",
        b"id",
        b"version",
        b"nan",
        "é".encode(),
        *(bytes([c]) for c in b',;\t"/ 019ABX*.-'),
    ]
    for _ in range(40):
        contents = {option: (SAMPLES / file).read_bytes() for option, file in files.items()}
        victim = rng.choice(list(contents))
        content = contents[victim]
        if files[victim].endswith((".csv", ".txt")):
            content = b"".join(content.splitlines(keepends=True)[: rng.choice([1, 2, 4, 14])])
        for _ in range(rng.integers(4)):
            at = rng.integers(len(content) + 1)
            content = content[:at] + junk[rng.integers(len(junk))] + content[at + rng.integers(4) :]
        for option, file in files.items():
            (tmp_path / file).write_bytes(content if option == victim else contents[option])
        try:
            data = nd.read(**options | {option: tmp_path / file for option, file in files.items()})
        except nd.InputError:
            continue
        assert np.all(data.cells < [len(item.options) for item in data.items])
        assert data.cells.min() >= min(nd.Cell)
        assert len(data.persons) == data.n_persons > 0
