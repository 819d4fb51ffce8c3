"""How far each blank rule misses a known gap between two groups, and whether the default's range holds it."""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

import nedelsky as nd
from nedelsky.arrays import Bools
from nedelsky.missing import DEFAULT_RULE, RULES

GAP = 0.3
TRUTHS = {
    "Only those who do not know omit": ("unsure", "nedelsky-slope"),
    "Anyone omits": ("anyone", "nedelsky-slope"),
    "Blanks at random": ("random", "nedelsky-slope"),
    "Out of time, nominal items": ("time", "nominal"),
    "Cautious under negative marking": ("cautious", "nedelsky-slope"),
    "Two rounds": ("rounds", "nedelsky-slope"),
}


def estimates(truth: str, options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """The second group's row of `Fit.groups`, for each replication and rule."""
    blanks, model = TRUTHS[truth]
    for number in range(options.replications):
        seed = options.first_seed + number
        data = nd.simulate(options.persons, 20, seed=seed, model=model, gap=GAP, blanks=blanks).responses
        about = {"blank": (data.cells < 0).mean()}
        for rule in RULES if number < options.other_rules else [DEFAULT_RULE]:
            fit = nd.fit(data, missing=rule, se=rule == DEFAULT_RULE)
            assert fit.groups is not None
            yield about | fit.groups.row(1, named=True) | {"rule": rule, "converged": fit.converged}


def of_rules(rows: pl.DataFrame) -> dict[str, str]:
    errors = {
        rule: each["mean"].to_numpy() - GAP
        for (rule,), each in rows.partition_by("rule", as_dict=True).items()
    }
    return {
        "Blank": f"{rows['blank'].to_numpy().mean():.0%}",
        **{
            f"`{rule}`": f"{each.mean():+.3f} ({each.std(ddof=1) / len(each) ** 0.5:.3f})"
            for rule, each in errors.items()
        },
        "Converged": _share(rows["converged"].to_numpy()),
    }


def of_range(rows: pl.DataFrame) -> dict[str, str]:
    mean, se, low, high = (
        rows.filter(rule=DEFAULT_RULE)["mean", "mean_se", "mean_low", "mean_high"].to_numpy().T
    )
    miss, half = np.abs(mean - GAP), (high - low) / 2
    return {
        "Standard error": f"{se.mean():.3f}",
        "Interval holds": _share(miss < 1.96 * se),
        "Range's width": f"{2 * half.mean():.3f}",
        "Range holds": _share(miss < half),
        "Range and interval together": _share(miss < half + 1.96 * se),
    }


def _share(flags: Bools) -> str:
    return f"{flags.sum()}/{len(flags)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=50, help="for the default rule")
    parser.add_argument("--other-rules", type=int, default=10, help="replications for the other rules")
    parser.add_argument("--persons", type=int, default=20_000)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    found = {truth: pl.DataFrame(estimates(truth, options), infer_schema_length=None) for truth in TRUTHS}
    for summary in (of_rules, of_range):
        table = [{"Truth": truth} | summary(rows) for truth, rows in found.items()]
        print(f"| {' | '.join(table[0])} |\n|---|{'--:|' * (len(table[0]) - 1)}")
        print(*(f"| {' | '.join(row.values())} |" for row in table), "", sep="\n")


if __name__ == "__main__":
    main()
