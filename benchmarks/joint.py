"""What the joint model of blanks costs on real exams, and what its after-omit effects gain."""

import argparse
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import nedelsky as nd
from nedelsky.analysis.compare import sheet_logliks
from nedelsky.fitting.result import model_of

REAL: dict[str, dict[str, Any]] = {
    "sat12": {"omitted": 8},
    "irtoys_unscored": {},
    "psych101": {},
    "czmatura19": {},
    "swesat13_quant": {"omitted": 8, "multiple": 9},
    "credential_form1": {},
    "pisa09": {"codes": "pisa-2009", "group": "group", "booklet": "booklet"},
}


def held_out(data: nd.Responses, *, after_omit: bool) -> float:
    """The log-likelihood per 1,000 cells given, over three folds."""
    fold, total = np.arange(data.n_persons) % 3, 0.0
    for number in range(3):
        fit = nd.fit(data.take(fold != number), se=False, after_omit=after_omit)
        total += float(sheet_logliks(model_of(fit), data.take(fold == number)).sum())
    return float(1000 * total / (data.cells != nd.Cell.NOT_ADMINISTERED).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", type=Path, default="../shared/data", help="the folder of real exams")
    folder = parser.parse_args().real
    exams = {
        name: nd.read(folder / name / "responses.csv", folder / name / "key.csv", **options)
        for name, options in REAL.items()
    }
    print("| Exam | Traits | `ignore` | `model` | Ratio | After-omit gain |\n|---|--:|--:|--:|--:|--:|")
    for name, data in exams.items():
        fits = (partial(nd.fit, data, missing=rule, se=False) for rule in ("ignore", "model"))
        plain, joint = (min(timeit.repeat(fit, number=1, repeat=3)) for fit in fits)
        fit = nd.fit(data, se=False)
        n_traits = len(model_of(fit).grid.axes)
        has_effects = "omit_after_omit" in fit.summary
        gain = (
            f"{held_out(data, after_omit=True) - held_out(data, after_omit=False):+.2f}"
            if has_effects
            else ""
        )
        print(
            f"| {name} | {n_traits} | {plain:.3f} | {joint:.3f} | {joint / plain:.1f} | {gain} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
