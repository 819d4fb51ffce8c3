"""The quirks of scanners' and platforms' exports."""

from pathlib import Path

import pytest

import nedelsky as nd

OMIT, STOP, MULTI, ABSENT = nd.Cell
SAMPLES = Path(__file__).parents[4] / "examples" / "layouts"
MAPPED = {"version_map": "version_map.csv"}


def sample(name, **options):
    return nd.read(
        SAMPLES / name, **{option: SAMPLES / v if "." in v else v for option, v in options.items()}
    )


def test_iteman_leaves_out_what_its_control_file_does(read_lines):
    control = ["a\t13\t4\t1\tY\tM", "b\t2\t4\t1\tN\tM", "c\t1\t2\t1\tY\tP", "d\t+\t5\t1\tY\tR"]
    data = read_lines("07\t3\t1\t1\t5", "08\t2\t2\t0\t1", key=control)
    assert [(item.name, item.keys, item.scored) for item in data.items] == [
        ("a", (0, 2), False),
        ("c", (1,), True),
    ]
    assert data.correct.tolist() == [[True, True], [False, False]]


def test_zipgrade_credits_what_zipgrade_did(read_lines):
    header = "StudentID,Key Version,Stu1,PriKey1,Points1,Stu2,PriKey2,Points2"
    data = read_lines(header, "1,,A,A,2,BD,BD,1", "2,,C,A,2,B,BD,0", "3,,AB,A,0,AD,BD,0")
    assert data.cells.tolist() == [[0, 1], [2, 0], [MULTI, 0]]
    assert [(item.keys, item.points, item.scored) for item in data.items] == [
        ((0, 2), 2, False),
        ((1,), 1, True),
    ]


def test_gradescopes_absentees_stay_in_place_and_out_of_the_fit(read_lines):
    lines = (SAMPLES / "gradescope.csv").read_text().splitlines()
    absent = "Student,999,,Missing," + ",,--," * 6
    data = read_lines(lines[0], absent, *lines[1:], version_map=SAMPLES / "version_map.csv")
    fit = nd.fit(data)
    assert fit.scores()["id", "n_correct", "theta"].row(0) == ("999", 0, None)
    assert fit.loglik == pytest.approx(nd.fit(sample("gradescope.csv", **MAPPED)).loglik, abs=0.02)
    assert "out of 6" in nd.report(fit).html


def test_moodle_needs_to_know_which_attempt_counts(read_lines):
    lines = [
        "Email address,Started on,Response 1,Right answer 1",
        "a@example.org,2 May 2024  9:00 AM,Aa,Aa",
        "b@example.org,1 May 2024  9:00 AM,NA,Aa",
        "a@example.org,1 May 2024  1:00 PM,AA,Aa",
    ]
    with pytest.raises(nd.InputError, match=r"row 4 is another attempt.*`attempts="):
        read_lines(*lines)
    for which, right in {"first": [False, False], "last": [True, False], "all": [True, False, False]}.items():
        assert read_lines(*lines, attempts=which).correct[:, 0].tolist() == right
    assert read_lines(*lines, attempts="all").items[0].options == ("AA", "Aa", "NA")
    assert read_lines(*lines, attempts="all").persons["id"].to_list() == ["1", "2", "3"]
    assert read_lines(*lines, attempts="last", id="Email address").persons["id"][0] == "a@example.org"


def test_moodles_random_questions_are_kept_apart(read_lines):
    header = "Surname,Question 1,Response 1,Right answer 1,Response 2,Right answer 2"
    data = read_lines(
        header, 'a,"2+2: 4; 5",4,4,An essay,-', 'b,"2+2: 5; 4",5,4,Words,-', 'c,"1+3: 4; 6",-,4,-,-'
    )
    assert sorted(data.cells.T.tolist()) == [[ABSENT, ABSENT, STOP], [0, 1, ABSENT]]


def test_canvas_keys_follow_the_points_unless_corrected(read_lines):
    lines = (
        "name,id,1: Big?,2.0,2: Small?,1.0",
        "x,1,New York,2.0,,",
        "y,2,Oslo,0.0,Yes,1.0",
        "z,3,,0.0,Yes,1.0",
    )
    data = read_lines(*lines)
    assert data.cells.tolist() == [[0, ABSENT], [1, 0], [OMIT, 0]]
    assert [item.points for item in data.items] == [2, 1]
    assert read_lines(*lines, key={"1": "Oslo"}).correct[:, 0].tolist() == [False, True, False]


def test_enem_takes_one_area_and_each_persons_language(read_lines):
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
        read_lines(*lines)
    data = read_lines(*lines, answers="LC", version_map=items)
    cells = dict(zip((item.name for item in data.items), data.cells.T.tolist(), strict=True))
    assert [cells[name] for name in ("e5", "s3", "c")] == [
        [OMIT, ABSENT, ABSENT],
        [ABSENT, MULTI, ABSENT],
        [2, 3, ABSENT],
    ]
    assert "z" not in cells


def test_openmcr_has_unused_columns_and_brackets_around_several_marks(read_lines):
    header = "Last Name,Test Form Code,Student ID,Source File,Q1,Q2,Q3"
    data = read_lines(header, "L,A,07,1.jpg,A,[A|B],", "L,A,08,2.jpg,B,B,", key="AB")
    assert (data.persons["id"].to_list(), data.cells.tolist()) == (["07", "08"], [[0, MULTI], [1, 1]])
