"""The size and power of DIF and of the tests of fit, when pupils are sampled in schools or stop early."""

import argparse
from collections.abc import Callable

import numpy as np
import polars as pl
from fit_study import LEVEL, show
from scipy.special import expit

import nedelsky as nd
from nedelsky.arrays import Floats, Ints

N_ITEMS = 20
# Schools and their mean number of pupils.
SAMPLES = [(12, 80), (40, 40), (150, 20)]
# The share of ability's variance that lies between schools, and the SD of a school's own effect on an
# item's intercept. Its effect on the slope has the same SD.
BETWEEN, EFFECT_SD = 0.2, 0.5


class Schools:
    """Simulated Rasch answers. Half of the schools are group B."""

    def __init__(self, n_schools: int, n_pupils: int, seed: int, effect_sd: float = EFFECT_SD) -> None:
        self.rng = rng = np.random.default_rng([seed, n_schools])
        self.school = np.arange(n_schools).repeat(rng.integers(n_pupils // 2, 3 * n_pupils // 2, n_schools))
        self.in_b = self.school % 2 == 1
        self.theta = rng.normal(rng.normal(0, BETWEEN**0.5, n_schools)[self.school], (1 - BETWEEN) ** 0.5)
        self.effects, on_slopes = rng.normal(0, effect_sd, (2, n_schools, N_ITEMS))[:, self.school]
        self.logits = (1 + on_slopes) * self.theta[:, None] + np.linspace(1.5, -1.5, N_ITEMS) + self.effects

    def right(self, logits: Floats) -> Ints:
        return np.asarray(self.rng.random(logits.shape) < expit(logits), int)

    def sheets(self, right: Ints, design: str) -> nd.Responses:
        """The `design` is "ignored", "clusters", or "replicates": a paired jackknife and no clusters."""
        zone = self.school[:, None] // 4 * 2 + self.school[:, None] % 2
        doubled = 2.0 * (self.school[:, None] // 2 % 2)
        replicates = np.where(zone == np.arange(zone.max() + 1), doubled, 1.0)
        return nd.Responses.from_array(
            right,
            group=np.where(self.in_b, "B", "A"),
            cluster=self.school if design == "clusters" else None,
            replicates=replicates if design == "replicates" else None,
        )

    def planted(self, test: str) -> Ints:
        """Answers with the fault at which the test is aimed, in the middle item."""
        logits, item = self.logits.copy(), N_ITEMS // 2
        changes = {
            "dif": -1.0 * self.in_b,
            "option_ratios": -1.5 * self.theta,
            "slope_tests": -0.5 * self.theta,
            "item_fit": 0.5 * (self.theta**2 - 1),
        }
        logits[:, item] += changes.get(test, 0.0)
        right = self.right(logits)
        if test == "item_dependence":
            copies = self.rng.random(len(right)) < 0.3
            right[copies, item + 1] = right[copies, item]
        return right


def _fitted(data: nd.Responses) -> nd.Fit:
    return nd.fit(data, "2pl", "ignore", se=False)


TESTS: dict[str, Callable[[nd.Responses], pl.DataFrame]] = {
    "dif": lambda data: nd.dif(data).items,
    "option_ratios": nd.option_ratios,
    "slope_tests": lambda data: nd.slope_tests(data).items,
    "item_fit": lambda data: nd.item_fit(_fitted(data)).items,
    "item_dependence": lambda data: nd.item_dependence(_fitted(data)),
}


def _rejections(tables: list[pl.DataFrame]) -> str:
    alarms = sum((table["p_adjusted"] < LEVEL).any() for table in tables)
    return f"{np.mean(pl.concat(tables)['p'].drop_nulls().to_numpy() < LEVEL):.1%} ({alarms})"


def size(n_schools: int, n_pupils: int, design: str, exams: int, effect_sd: float) -> list[str]:
    """`option_ratios` gets items that ability does not affect, which is its least favourable case."""
    tables: dict[str, list[pl.DataFrame]] = {name: [] for name in TESTS}
    overall = []
    for seed in range(exams):
        exam = Schools(n_schools, n_pupils, seed, effect_sd)
        data, flat = (exam.sheets(exam.right(each), design) for each in (exam.logits, exam.effects))
        slopes = nd.slope_tests(data)
        overall.append(slopes.overall["p"].item() < LEVEL)
        for name, test in TESTS.items():
            sheets = flat if name == "option_ratios" else data
            tables[name].append(slopes.items if name == "slope_tests" else test(sheets))
    return [*map(_rejections, tables.values()), f"{np.mean(overall):.0%}"]


def power(n_schools: int, n_pupils: int, exams: int) -> list[str]:
    """How often the faulty row has an adjusted p-value below the level, and a raw one."""
    cells = []
    for name, test in TESTS.items():
        found = []
        for seed in range(exams):
            exam = Schools(n_schools, n_pupils, seed)
            data = exam.sheets(exam.planted(name), "clusters")
            rows = test(data).filter(item=data.items[N_ITEMS // 2].name)
            found.append(np.array(rows["p_adjusted", "p"].fill_null(1.0).row(0)) < LEVEL)
        cells.append("{:.0%} ({:.0%})".format(*np.mean(found, axis=0)))
    return cells


def incomplete(design: str, seed: int, shift: float) -> nd.Responses:
    """Simulated 3PL sheets of 4,000 by 30. Group B is 0.5 SD weaker, and finds item 10 harder by `shift`."""
    rng, shape = np.random.default_rng(seed), (4000, 30)
    in_b, place = np.arange(4000)[:, None] >= 2000, np.arange(30)
    theta = rng.normal(-0.5 * in_b)
    logits = rng.lognormal(0.2, 0.2, 30) * theta + rng.normal(0.3, 0.8, 30) - shift * (in_b & (place == 9))
    cells = (rng.random(shape) < 0.15 + 0.85 * expit(logits)).astype(np.int8)
    booklet = rng.integers(2, size=(4000, 1))
    missed = {
        "Complete": np.zeros(shape, bool),
        "All of B stop halfway": in_b & (place >= 15),
        "B stop anywhere": in_b & (place >= rng.integers(3, 36, (4000, 1))),
        "The weaker of B stop sooner": in_b & (place >= (24 + 6 * rng.normal(theta)).clip(3)),
        "No booklet in common": np.where(in_b, place % 3, place // 10) == booklet,
        "A random third of the items": rng.random(shape) > 1 / 3,
    }[design]
    cells[missed] = nd.Cell.NOT_REACHED if "stop" in design else nd.Cell.NOT_ADMINISTERED
    data = nd.Responses.from_array(np.zeros(shape, int), group=np.where(in_b[:, 0], "B", "A"))
    return data.with_answers(cells)


def of_incomplete(design: str, exams: int) -> list[str]:
    sound = [nd.dif(incomplete(design, seed, 0.0)).items for seed in range(exams)]
    faulty = [
        nd.dif(incomplete(design, seed, 1.5)).items["flagged"].fill_null(False) for seed in range(exams)
    ]
    rows = pl.concat(sound)
    return [
        f"{np.mean(rows['p'].drop_nulls().to_numpy() < LEVEL):.1%}",
        str(rows["flagged"].sum()),
        f"{np.mean([flags[9] for flags in faulty]):.0%}",
        str(sum(flags.sum() - flags[9] for flags in faulty)),
    ]


INCOMPLETE = (
    "Complete",
    "All of B stop halfway",
    "B stop anywhere",
    "The weaker of B stop sooner",
    "No booklet in common",
    "A random third of the items",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["size", "power", "incomplete"])
    parser.add_argument("--exams", type=int, default=40)
    options = parser.parse_args()
    names, exams = [f"`{name}`" for name in TESTS], options.exams
    if options.study == "size":
        cases = [
            (SAMPLES[1], "ignored", EFFECT_SD),
            *((sample, "clusters", EFFECT_SD) for sample in SAMPLES),
            (SAMPLES[1], "replicates", EFFECT_SD),
            (SAMPLES[1], "clusters", 0.0),
        ]
        rows = (
            ["{} x {}".format(*sample), design, f"{effect_sd:g}", *size(*sample, design, exams, effect_sd)]
            for sample, design, effect_sd in cases
        )
        show(["Schools x pupils", "Design", "Effect SD", *names, "All slopes"], rows)
    elif options.study == "power":
        rows = (["{} x {}".format(*sample), *power(*sample, exams)] for sample in SAMPLES)
        show(["Schools x pupils", *names], rows)
    else:
        rows = ([design, *of_incomplete(design, exams)] for design in INCOMPLETE)
        show(["PackedPatterns", "`p` below 0.05", "Flagged", "Fault flagged", "Others flagged"], rows)


if __name__ == "__main__":
    main()
