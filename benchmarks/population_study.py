"""How often the 95% intervals of the regression and of plausible values hold the truth, in simulated surveys.

The sheets are drawn from a two-parameter logistic model. Group A's population has mean 0 and SD 1.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl
from scipy.special import expit, stdtrit

import nedelsky as nd
from nedelsky.arrays import Floats, Ints
from nedelsky.fitting.result import with_internals

GAP, WEALTH, HOME, SEX = 0.4, 0.3, 0.3, 0.3
# The share of the variance of `home` that lies between schools, and that part's added effect.
HOME_BETWEEN, CONTEXT = 0.3, 0.2
HOME_SLOPE = HOME + CONTEXT * HOME_BETWEEN
SCHOOL_SD = 0.4
EXPLAINED = WEALTH**2 + HOME_SLOPE**2
PUPIL_SD = np.sqrt(1 - EXPLAINED - CONTEXT**2 * HOME_BETWEEN * (1 - HOME_BETWEEN) - SEX**2 / 4 - SCHOOL_SD**2)
R_SQUARED = (EXPLAINED + GAP**2 / 4) / (1 + GAP**2 / 4)
COEFFICIENTS = np.array([0, GAP, WEALTH, HOME_SLOPE, np.sqrt(1 - EXPLAINED), R_SQUARED])

Misses = tuple[Floats, Floats, Floats]
"""Each figure's error, its standard error, and the degrees of freedom of that."""


@dataclass(frozen=True)
class Design:
    """Half of the schools are in each group. Schools of one pupil make an unclustered sample."""

    n_schools: int
    size: int
    n_items: int
    weighted: bool = True
    replication: str | None = None

    def __str__(self) -> str:
        people = f"{self.n_schools} schools of {self.size}" if self.size > 1 else f"{self.n_schools} people"
        weights = ", Fay's replicates" if self.replication else ", weights" * self.weighted
        return f"{people}, {self.n_items} items{weights}"

    def sample(self, seed: int) -> nd.Responses:
        rng, school = np.random.default_rng(seed), np.repeat(np.arange(self.n_schools), self.size)
        wealth, homes, effect, chance = rng.standard_normal((4, self.n_schools))[:, school]
        home_within, residual, chance_within = rng.standard_normal((3, len(school)))
        second, boy = school >= self.n_schools // 2, rng.random(len(school)) < 0.5
        home = HOME_BETWEEN**0.5 * homes + (1 - HOME_BETWEEN) ** 0.5 * home_within
        theta = GAP * second + WEALTH * wealth + HOME * home + CONTEXT * HOME_BETWEEN**0.5 * homes
        theta += SEX * (boy - 0.5) + SCHOOL_SD * effect + PUPIL_SD * residual

        items = np.random.default_rng(0)
        slopes, difficulties = items.lognormal(0.1, 0.25, self.n_items), items.normal(0, 0.9, self.n_items)
        correct = rng.random((len(theta), self.n_items)) < expit(slopes * (theta[:, None] - difficulties))
        weight = np.exp(self.weighted * (0.3 * chance + 0.5 * chance_within))
        data = nd.Responses.from_array(
            correct.astype(int),
            group=np.where(second, "B", "A"),
            weight=weight,
            cluster=school if self.size > 1 and not self.replication else None,
            ids=[f"{seed}-{number}" for number in range(len(theta))],
            covariates={"wealth": wealth, "home": home},
            replicates=weight[:, None] * _fay_factors(school) if self.replication else None,
        )
        return replace(data, persons=data.persons.with_columns(boy=boy))

    def fit(self, seed: int, se: bool = False) -> nd.Fit:
        return nd.fit(self.sample(seed), "2pl", se=se, replication=self.replication)

    @property
    def freedom(self) -> float:
        """What the regression's note advises: Student's t for a group of fewer than 30 schools."""
        return self.n_schools // 2 - 1 if self.n_schools < 60 else np.inf


def _fay_factors(school: Ints) -> Floats:
    """Neighbouring schools are paired."""
    hadamard: Floats = np.ones((1, 1))
    while len(hadamard) <= school.max() // 2 + 1:
        hadamard = np.kron([[1, 1], [1, -1]], hadamard)
    return np.asarray(1 + 0.5 * (1 - 2 * (school % 2))[:, None] * hadamard[1 + school // 2])


def _of_table(table: pl.DataFrame, design: Design) -> Misses:
    errors = table["estimate"].to_numpy() - COEFFICIENTS
    return errors, table["estimate_se"].to_numpy(), np.full(len(errors), design.freedom)


def fitted_sheets(design: Design, seed: int) -> Misses:
    return _of_table(nd.regress(design.fit(seed)).table, design)


def saved_model(design: Design, seed: int) -> Misses:
    """The model is from another sample of the same design, and holds no sheets."""
    model = with_internals(design.fit(10**6 + seed, se=True), data=None)
    return _of_table(nd.regress(model, design.sample(seed), replication=design.replication).table, design)


@cache
def _calibration(n_items: int) -> nd.Fit:
    return Design(200_000, 1, n_items, weighted=False).fit(10**7)


def plausible(design: Design, seed: int) -> Misses:
    """The items are from a very large sample, so that the scale is that of the truth."""
    calibration, data = _calibration(design.n_items), design.sample(seed)
    values = nd.plausible_values(nd.regress(calibration, data, se=False, replication=design.replication))
    means, gap, sexes = values.means("group"), values.differences("group"), values.differences("boy")
    wanted = [(means, "mean"), (means, "sd"), (gap, "mean"), (sexes, "mean")]
    rows = np.vstack([table[name, f"{name}_se", f"{name}_df"].to_numpy() for table, name in wanted])
    return rows[:, 0] - [0, GAP, 1, 1, GAP, SEX], rows[:, 1], rows[:, 2]


OF_REGRESSION = ["Intercept", "Gap", "School's slope", "Pupil's slope", "Residual SD", "R^2"]
OF_VALUES = ["Mean of A", "Mean of B", "SD of A", "SD of B", "Gap", "Difference by sex"]
# Each study's trial, its figures, and the designs that it runs by default.
STUDIES: dict[str, tuple[Callable[[Design, int], Misses], list[str], list[int]]] = {
    "regression": (fitted_sheets, OF_REGRESSION, [0, 2, 3, 4, 5]),
    "saved": (saved_model, OF_REGRESSION, [0, 2]),
    "plausible": (plausible, OF_VALUES, [1, 2, 3, 4, 5]),
}
DESIGNS = [
    Design(600, 1, 12, weighted=False),
    Design(80, 15, 6),
    Design(80, 15, 12),
    Design(80, 15, 40),
    Design(20, 30, 12),
    Design(60, 15, 12, replication="fay"),
    Design(60, 1, 60, weighted=False),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--replications", type=int, default=400)
    parser.add_argument("--designs", type=int, nargs="+", help="their places in DESIGNS, from 0")
    parser.add_argument("--details", action="store_true", help="also each bias and SD, in standard errors")
    options = parser.parse_args()
    trial, names, usual = STUDIES[options.study]
    print("| Sample |", " | ".join(names), "|\n|" + "---|" * (len(names) + 1))
    for design in (DESIGNS[number] for number in options.designs or usual):
        errors, ses, freedom = np.stack([trial(design, seed) for seed in range(options.replications)], axis=1)
        covered = (np.abs(errors) < stdtrit(freedom, 0.975) * ses).mean(0)
        print(f"| {design} |", " | ".join(f"{share:.0%}" for share in covered), "|", flush=True)
        if options.details:
            typical = np.sqrt(np.mean(ses**2, axis=0))
            print("bias", np.round(errors.mean(0) / typical, 2), "SD", np.round(errors.std(0) / typical, 2))


if __name__ == "__main__":
    main()
