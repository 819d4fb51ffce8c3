"""Writes the manual's simulated exam, and a smaller one in every layout that `nedelsky` reads."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import polars as pl
import pyreadstat

import nedelsky as nd

HERE, LABELS = Path(__file__).parent, "ABCD"
N_PERSONS, N_ITEMS = 60, 6
WORDS = ("Oslo", "None, of these", 'The "other" one', "=1+1 <b>")


def save(name: str, rows: Iterable[Sequence[object]], separator: str = ",") -> None:
    """The first row need not be a header, and its names may repeat."""
    cells = [[str(cell) or None for cell in row] for row in rows]
    frame = pl.DataFrame(cells, orient="row", schema={str(at): pl.String for at in range(len(cells[0]))})
    frame.write_csv(HERE / "layouts" / name, include_header=False, separator=separator)


def write_manual() -> None:
    """An exam with groups, schools, weights, blanks and a slip in its key; a resit; and judges' ratings."""
    exam, rng = nd.simulate(700, 20, seed=4, gap=0.4, blanks="unsure"), np.random.default_rng(0)
    row = pl.int_range(pl.len())
    sheet = exam.sheet.with_columns(school=row // 20 + 1, weight=1 + row % 3, age=15 + row % 4)
    sheet[:500].write_csv(HERE / "responses.csv")
    sheet[500:].write_csv(HERE / "resit.csv")
    slip = exam.responses.items[6]
    keys = exam.key["key"].clone().scatter(6, slip.options[slip.distractors[0]])
    exam.key.with_columns(keys).write_csv(HERE / "key.csv")
    exam.key.write_csv(HERE / "corrected_key.csv")
    write_judges(exam, keys.to_list(), rng)
    write_next_year(exam, rng)


def write_next_year(exam: nd.Simulation, rng: np.random.Generator) -> None:
    """A class that leaves no blanks, on a paper that keeps half of the items and has harder new ones."""
    theta, sheet = rng.normal(0.2, 1, (400, 1)), {}
    for at, (name, slope) in enumerate(exam.items["item", "slope"].rows()):
        options, is_new = exam.options.filter(item=name), at >= 10
        logits = slope * theta - options["zeta"].fill_null(0).to_numpy() - 1.5 * is_new
        is_left = options["is_key"].to_numpy() | (rng.logistic(size=logits.shape) > logits)
        chosen = (rng.random(logits.shape) * is_left).argmax(1)
        sheet[f"q{at + 11}" if is_new else name] = options["option"].gather(chosen)
    pl.DataFrame(sheet).with_row_index("id", 1001).write_csv(HERE / "next_year.csv")
    exam.key.with_columns(item=pl.Series(list(sheet))).write_csv(HERE / "next_key.csv")


def write_judges(exam: nd.Simulation, keys: Sequence[str], rng: np.random.Generator) -> None:
    """Eight simulated judges, who differ in severity and see roughly what a weak candidate would rule out."""
    options = exam.options.filter(~pl.col("is_key")).join(exam.items.select("item", "slope"), on="item")
    key_of, rows = dict(zip(exam.key["item"], keys, strict=True)), []
    for judge, theta in enumerate(rng.normal(-0.2, 0.25, 8), 1):
        for name, key in key_of.items():
            own = options.filter(item=name)
            logits = (own["slope"] * theta - own["zeta"]).to_numpy()
            ruled_out = own["option"].filter(logits + rng.normal(0, 0.7, len(own)) > 0)
            chance = np.clip(1 / (4 - (1 / (1 + np.exp(-logits))).sum()) + rng.normal(0.05, 0.08), 0.25, 0.95)
            rows.append(
                (judge, name, "".join(x for x in ruled_out if x != key), f"{5 * round(20 * chance)}%")
            )
    ratings = pl.DataFrame(rows, ["judge", "item", "eliminated", "rating"], orient="row")
    ratings.drop("rating").write_csv(HERE / "ratings.csv")
    ratings.drop("eliminated").write_csv(HERE / "angoff.csv")


def write_class_list() -> None:
    """Canvas's gradebook for the manual's exam. It has a leading zero, and someone who has no sheet."""
    first = ("Ada", "Björn", "Chen", "Dara", "Émile", "Farah", "Goran", "Hana", "Ines", "Jomo")
    rows: list[Sequence[object]] = [("Student", "ID", "SIS User ID", "SIS Login ID", "Section")]
    rows.append(("    Points Possible", "", "", "", ""))
    for number in range(1, 502):
        name = f"Example {number}, {first[number % len(first)]}"
        rows.append((name, 9000 + number, "077" if number == 77 else number, f"user{number}", "Biology"))
    save("../class_list.csv", rows)


def bubbles(
    own: Sequence[str], key: Sequence[str], cells: Callable[[str, str], Sequence[object]]
) -> list[object]:
    """An export's columns for each item, from its mark and its key."""
    return [cell for pair in zip(own, key, strict=True) for cell in cells(*pair)]


def write_layouts() -> None:
    data, rng = nd.simulate(N_PERSONS, N_ITEMS, seed=7).responses, np.random.default_rng(1)
    choices = np.where(rng.random(data.cells.shape) < 0.06, -1, data.cells)
    # An export that holds the answers' words cannot show an option that nobody chose.
    choices[-4:] = (np.arange(4)[:, None] + np.arange(N_ITEMS)) % 4
    marks, words = np.array([*LABELS, ""])[choices].tolist(), np.array([*WORDS, ""])[choices].tolist()
    ids, names = [f"{n + 1:03}" for n in range(N_PERSONS)], [f"Q{n + 1}" for n in range(N_ITEMS)]
    keys, people = [item.options[item.keys[0]] for item in data.items], list(zip(ids, marks, strict=True))
    right = [WORDS[LABELS.index(key)] for key in keys]

    save("clean.csv", [["id", *names], *([who, *own] for who, own in people)])
    save("key.csv", [("item", "key"), *zip(names, keys, strict=True)])
    save("key_row.csv", [["id", *names], ["KEY", *keys], *([who, *own] for who, own in people)])
    save(
        "scored.csv",
        [
            ["id", *names],
            *([who, *(m and int(m == k) for m, k in zip(own, keys, strict=True))] for who, own in people),
        ],
    )
    clean = pl.read_csv(HERE / "layouts" / "clean.csv", infer_schema=False)
    clean.write_excel(HERE / "layouts" / "sheet.xlsx", position="B3")
    clean.write_parquet(HERE / "layouts" / "sheet.parquet")

    strings = ["".join(mark or " " for mark in own) for own in marks]
    save("strings.csv", [("id", "answers"), *zip(ids, strings, strict=True)])
    save("scanner.txt", ([f"{who} STUDENT {string}"] for who, string in zip(ids, strings, strict=True)))
    save(
        "iteman_control.txt",
        ([name, key, 4, 1, "Y", "M"] for name, key in zip(names, keys, strict=True)),
        "\t",
    )
    save("iteman_data.txt", ([who, *(mark or "O" for mark in own)] for who, own in people), "\t")
    cells = [(who, *cell) for who, own in people for cell in zip(names, own, keys, strict=True)]
    save(
        "irw.csv",
        [("id", "item", "resp", "resp_raw"), *((w, n, m and int(m == k), m) for w, n, m, k in cells)],
    )
    save(
        "dexter.csv",
        [("person_id", "booklet_id", "item_id", "response"), *((w, 1, n, m) for w, n, m, _ in cells)],
    )
    pyreadstat.write_sav(
        pl.DataFrame(np.where(choices < 0, 9.0, choices + 1), names).with_columns(id=pl.Series(ids)),
        HERE / "layouts" / "survey.sav",
        variable_value_labels={
            name: {at + 1: label + "*" * (label == key) for at, label in enumerate(LABELS)} | {9: "Omitted"}
            for name, key in zip(names, keys, strict=True)
        },
        missing_ranges={name: [9] for name in names},
    )

    # Every other person has version B, in which the items and the options are shuffled.
    orders = {"A": list(range(N_ITEMS)), "B": rng.permutation(N_ITEMS).tolist()}
    printed = {"A": [LABELS] * N_ITEMS, "B": ["".join(rng.permutation(list(LABELS))) for _ in names]}
    places = [(v, at + 1, names[item], printed[v][at]) for v in orders for at, item in enumerate(orders[v])]
    save("version_map.csv", [("version", "question", "item", "options"), *places])

    def shuffled(version: str, own: Sequence[str]) -> list[str]:
        return [
            own[item] and LABELS[printed[version][at].index(own[item])]
            for at, item in enumerate(orders[version])
        ]

    sat = [
        (who, v, shuffled(v, own), shuffled(v, keys))
        for v, (who, own) in zip("AB" * N_PERSONS, people, strict=False)
    ]
    save("versions.csv", [["id", "version", *names], *([who, v, *own] for who, v, own, _ in sat)])

    header = ["QuizName", "QuizClass", "FirstName", "LastName", "StudentID", "CustomID", "Key Version"]
    save(
        "zipgrade.csv",
        [
            [
                *header,
                *(f"{name}{n + 1}" for n in range(N_ITEMS) for name in ("Stu", "PriKey", "Points", "Mark")),
            ],
            *(
                [
                    "Quiz",
                    "1",
                    "Student",
                    f"No{who}",
                    who,
                    "",
                    v,
                    *bubbles(own, key, lambda m, k: (m, k, int(m == k), "XC"[m == k])),
                ]
                for who, v, own, key in sat
            ),
        ],
    )
    parts = ("Score", "Student Response(s)", "Correct Response")
    save(
        "gradescope.csv",
        [
            [
                "First Name",
                "Student ID",
                "Email",
                "Status",
                "Version",
                *(f"Question {n + 1} {part}" for n in range(N_ITEMS) for part in parts),
            ],
            *(
                [
                    "Student",
                    who,
                    f"student{who}@example.org",
                    "Graded",
                    v,
                    *bubbles(own, key, lambda m, k: (float(m == k), m, k)),
                ]
                for who, v, own, key in sat
            ),
        ],
    )
    save(
        "moodle.csv",
        [
            [
                "Last name",
                "ID number",
                "Email address",
                "State",
                *(f"{part} {n + 1}" for n in range(N_ITEMS) for part in ("Response", "Right answer")),
            ],
            *(
                [
                    "Student",
                    who,
                    f"student{who}@example.org",
                    "Finished",
                    *bubbles(own, right, lambda m, k: (m or "-", k)),
                ]
                for who, own in zip(ids, words, strict=True)
            ),
        ],
    )
    save(
        "canvas.csv",
        [
            [
                "name",
                "id",
                "attempt",
                *(part for n in range(N_ITEMS) for part in (f"{101 + n}: Which, of\nthese?", "1.0")),
                "n correct",
            ],
            *(
                ["Student", who, 1, *bubbles(own, right, lambda m, k: (m, float(m == k))), 0]
                for who, own in zip(ids, words, strict=True)
            ),
        ],
    )
    booklets = {"A": 901, "B": 902}
    save(
        "enem.csv",
        [
            ("NU_INSCRICAO", "TP_PRESENCA_MT", "CO_PROVA_MT", "TX_RESPOSTAS_MT", "TX_GABARITO_MT"),
            *(
                (
                    who,
                    1,
                    booklets[v],
                    "".join(own[at] or "." for at in orders[v]),
                    "".join(keys[at] for at in orders[v]),
                )
                for v, (who, own) in zip("AB" * N_PERSONS, people, strict=False)
            ),
        ],
        ";",
    )
    save(
        "enem_items.csv",
        [
            ("CO_POSICAO", "CO_ITEM", "CO_PROVA"),
            *((135 + at, item, booklets[v]) for v, at, item, _ in places),
        ],
        ";",
    )


if __name__ == "__main__":
    (HERE / "layouts").mkdir(exist_ok=True)
    write_manual()
    write_class_list()
    write_layouts()
