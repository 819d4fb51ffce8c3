"""How often each test of fit rejects a true model, and how often it finds a planted fault."""

import argparse
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import polars as pl

import nedelsky as nd
from nedelsky.arrays import Floats, Ints
from nedelsky.models import MODELS
from nedelsky.models.measurement import MeasurementModel
from nedelsky.simulation.draws import draw_answers

N_ITEMS, LEVEL = 20, 0.05
# People, why they leave blanks, and replications.
SIZE = [(40, None, 100), (1000, None, 50), (2000, "unsure", 30), (100_000, None, 8)]
POWER = [(40, 40), (1000, 40)]
# Each test's table, and the column of its verdict.
TESTS: dict[str, tuple[Callable[[nd.Fit], pl.DataFrame], str]] = {
    "option_ratios": (nd.option_ratios, "violated"),
    "slope_tests": (lambda fit: nd.slope_tests(fit).items, "unequal"),
    "item_fit": (lambda fit: nd.item_fit(fit).items, "misfit"),
    "person_fit": (nd.person_fit, "aberrant"),
    "item_dependence": (nd.item_dependence, "dependent"),
}


class Exam:
    """A simulated exam of the plain model. Each fault is planted in its first item, pair or people."""

    def __init__(self, n_persons: int, seed: int) -> None:
        self.truth = nd.simulate(n_persons, N_ITEMS, seed=seed, model="nedelsky")
        self.data, self.rng = self.truth.responses, np.random.default_rng([seed, 1])
        self.theta = self.truth.persons["theta"].to_numpy() / np.exp(self.truth.parameters["log_sigma"])
        self.cells, first = self.data.cells.copy(), self.data.items[0]
        self.lure = max(first.distractors, key=lambda option: (self.cells[:, 0] == option).sum())
        self.n_aberrant = n_persons // 20
        self.is_hard = self.data.correct.mean(0).argsort().argsort() < N_ITEMS // 2

    def swapped_key(self) -> nd.Responses:
        """The most popular distractor is keyed."""
        first, *others = self.data.items
        return replace(self.data, items=(replace(first, keys=(self.lure,)), *others))

    def u_shaped_distractor(self) -> nd.Responses:
        """That distractor also lures people with chance `0.15 theta^2`, up to 0.6."""
        self.cells[self._some(np.minimum(0.15 * self.theta**2, 0.6)), 0] = self.lure
        return self._edited()

    def halved_slope(self) -> nd.Responses:
        measurement = MeasurementModel(MODELS["nedelsky"], self.data.items)
        self.cells[:, 0] = draw_answers(measurement, self.truth.parameters, self.theta / 2, self.rng).cells[
            :, 0
        ]
        return self._edited()

    def careless_sheets(self) -> nd.Responses:
        """One in 20 people guesses blindly on the easier half of the items."""
        self.cells[: self.n_aberrant, ~self.is_hard] = self.rng.integers(
            4, size=(self.n_aberrant, N_ITEMS // 2)
        )
        return self._edited()

    def leaked_key(self) -> nd.Responses:
        """They do that, and also have the key to the harder half."""
        keys = np.array([item.keys[0] for item in self.data.items])
        self.cells[: self.n_aberrant, self.is_hard] = keys[self.is_hard]
        return self.careless_sheets()

    def dependent_pair(self) -> nd.Responses:
        """For 30% of people, the second item is right just when the first is."""
        who, second = self._some(0.3), self.data.items[1]
        wrong = self.rng.choice(second.distractors, len(who))
        self.cells[who, 1] = np.where(self.data.correct[who, 0], second.keys[0], wrong)
        return self._edited()

    def _some(self, chance: Floats | float) -> Ints:
        return np.flatnonzero(self.rng.random(len(self.theta)) < chance)

    def _edited(self) -> nd.Responses:
        return nd.Responses(self.data.items, self.cells, self.data.persons)


OF_ITEMS = ("option_ratios", "slope_tests", "item_fit")
FAULTS: dict[str, tuple[Callable[[Exam], nd.Responses], tuple[str, ...]]] = {
    "Swapped key": (Exam.swapped_key, OF_ITEMS),
    "U-shaped distractor": (Exam.u_shaped_distractor, OF_ITEMS),
    "Halved slope": (Exam.halved_slope, ("slope_tests",)),
    "Careless sheets": (Exam.careless_sheets, ("person_fit",)),
    "Leaked key": (Exam.leaked_key, ("person_fit",)),
    "Dependent pair": (Exam.dependent_pair, ("item_dependence",)),
}


def size(n_persons: int, blanks: str | None, replications: int) -> list[str]:
    """For each test: the share of p-values below the level, and of exams with one below it once adjusted."""
    tables: dict[str, list[pl.DataFrame]] = {name: [] for name in (*TESTS, "overall")}
    for seed in range(replications):
        full, plain = (
            nd.simulate(n_persons, N_ITEMS, seed=seed, model=model, blanks=blanks).responses
            for model in ("nedelsky-full", "nedelsky")
        )
        # The tests give the same results under every blank rule, and this one is the quickest to fit.
        fit, slopes = nd.fit(full, missing="ignore", se=False), nd.slope_tests(plain)
        for name, (test, _) in TESTS.items():
            tables[name].append(slopes.items if name == "slope_tests" else test(fit))
        tables["overall"].append(slopes.overall)
    cells = []
    for name, each in tables.items():
        rows = pl.concat(each)
        cells.append(f"{np.mean(rows['p'].drop_nulls().to_numpy() < LEVEL):.1%}")
        if "p_adjusted" in rows.columns:
            cells[-1] += f" ({sum((table['p_adjusted'] < LEVEL).any() for table in each)})"
        elif name == "person_fit":
            cells[-1] += f" ({rows['aberrant'].fill_null(False).to_numpy().mean():.2%})"
    return cells


def power(fault: str, n_persons: int, replications: int) -> list[str]:
    """For each test aimed at the fault: how often it flags it, and how often a p-value is below the level."""
    plant, aimed = FAULTS[fault]
    found: dict[str, list[tuple[float, float]]] = {name: [] for name in aimed}
    for seed in range(replications):
        exam = Exam(n_persons, seed)
        fit = nd.fit(plant(exam), se=False)
        for name in aimed:
            test, verdict = TESTS[name]
            rows = (
                test(fit)
                .select(pl.col(verdict).fill_null(False), pl.col("p").fill_null(1.0) < LEVEL)
                .to_numpy()
            )
            if name == "person_fit":
                found[name].append(tuple(rows[: exam.n_aberrant].mean(0)))
            else:
                found[name].append(tuple(rows[: 3 if name == "option_ratios" else 1].max(0)))
    return [
        "{:.0%} ({:.0%})".format(*np.mean(found[name], axis=0)) if name in aimed else "" for name in TESTS
    ]


def show(header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["size", "power"])
    parser.add_argument("--times", type=int, default=1, help="multiplies the replications")
    options = parser.parse_args()
    names, times = [f"`{name}`" for name in TESTS], options.times
    if options.study == "size":
        rows = (
            [f"{n:,}" + ", with blanks" * bool(blanks), str(times * exams), *size(n, blanks, times * exams)]
            for n, blanks, exams in SIZE
        )
        show(["Patterns", "Exams", *names, "All slopes"], rows)
    else:
        rows = ([fault, f"{n:,}", *power(fault, n, times * exams)] for fault in FAULTS for n, exams in POWER)
        show(["Fault", "Patterns", *names], rows)


if __name__ == "__main__":
    main()
