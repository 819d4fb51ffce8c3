"""How far five years of simulated small classes stray from the first one's scale, and whether errors cover.

Each form has 30 items, of which 15 are new. In a `chain` the others are last year's new ones. With a `bank`
they are drawn from all the earlier years. `at once` fits the chain's five classes together, which uses every
answer for every item, and so shows how much error is in the design.

    python benchmarks/link_study.py --runs 20
"""

import argparse
from collections.abc import Iterator

import numpy as np
import polars as pl

import nedelsky as nd
from nedelsky.arrays import Ints
from nedelsky.models import MODELS
from nedelsky.models.measurement import MeasurementModel
from nedelsky.simulation.draws import draw_answers, draw_parameters

MEANS, NEW = (0.0, 0.3, -0.2, 0.4, 0.6), 15
ITEMS = tuple(nd.Item(f"q{at}", tuple("ABCD"), (at % 4,)) for at in range(NEW * (len(MEANS) + 1)))


def one_run(model: str, size: int, seed: int) -> Iterator[dict[str, object]]:
    """The errors in each later class's mean and log SD, in the first class's SDs."""
    rng, measurement = np.random.default_rng(seed), MeasurementModel(MODELS[model], ITEMS)
    parameters = draw_parameters(measurement, rng)
    thetas = [rng.normal(mean, 1.0, size) for mean in MEANS]
    cells = [draw_answers(measurement, parameters, theta, rng)[0] for theta in thetas]
    chain = [np.arange(NEW * year, NEW * (year + 2)) for year in range(len(MEANS))]

    def fitted(year: int, form: Ints, anchor: nd.Fit | nd.Bank | None) -> nd.Fit:
        persons = pl.DataFrame({"id": np.arange(size).astype(str)})
        data = nd.Responses(tuple(ITEMS[at] for at in form), cells[year][:, form].copy(), persons)
        return nd.fit(data, model, "ignore", anchor=anchor, se=False)

    def row(design: str, year: int, mean: float, sd: float, errors: tuple[float, float]) -> dict[str, object]:
        return {
            "design": design,
            "year": year + 1,
            "origin": mean - (thetas[year].mean() - thetas[0].mean()) / thetas[0].std(),
            "unit": np.log(sd * thetas[0].std() / thetas[year].std()),
            "origin_se": errors[0],
            "unit_se": errors[1],
        }

    last = fitted(0, chain[0], None)
    bank, unit = nd.Bank().added(last), last.summary.get("sigma", 1.0)
    for year in range(1, len(MEANS)):
        last = fitted(year, chain[year], last)
        reused = np.sort(rng.choice(NEW * (year + 1), NEW, replace=False))
        banked = fitted(year, np.r_[reused, chain[year][NEW:]], bank)
        bank = bank.added(banked)
        for design, figures in (("chain", last.summary), ("bank", banked.summary)):
            errors = figures["link_error"] / unit, figures["link_unit_error"]
            yield row(design, year, figures["mean"] / unit, figures["sd"] / unit, errors)

    for year, form in enumerate(chain):
        cells[year][:, np.setdiff1d(np.arange(len(ITEMS)), form)] = nd.Cell.NOT_ADMINISTERED
    people = np.arange(size * len(MEANS))
    persons = pl.DataFrame({"id": people.astype(str), "group": (people // size).astype(str)})
    groups = nd.fit(nd.Responses(ITEMS, np.vstack(cells), persons), model, "ignore", se=False).groups
    assert groups is not None
    for year in range(1, len(MEANS)):
        mean, sd = (groups[name][year] / groups["sd"][0] for name in ("mean", "sd"))
        yield row("at once", year, mean, sd, (np.nan, np.nan))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--size", type=int, default=60)
    parser.add_argument("--model", default="nedelsky-full")
    asked = parser.parse_args()
    rows = [row for seed in range(asked.runs) for row in one_run(asked.model, asked.size, seed)]
    figures = []
    for name in ("origin", "unit"):
        error, stated = pl.col(name), pl.col(f"{name}_se").fill_nan(None)
        figures += [
            error.mean().alias(f"{name}_bias"),
            error.pow(2).mean().sqrt().alias(f"{name}_rmse"),
            stated.mean(),
            (error.abs() < 1.96 * stated).mean().alias(f"{name}_covered"),
        ]
    table = pl.DataFrame(rows).group_by("design", "year").agg(figures).sort("design", "year")
    print(table.write_csv(float_precision=2))


if __name__ == "__main__":
    main()
