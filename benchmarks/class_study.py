"""Are abilities and their errors right in small classes, on tests of any length?

Each class sets its own scale, so the truth is standardised to the class's mean and SD. A class cut from a
real exam is fitted on half of the items; its "truth" is a draw from each person's posterior under the fit of
the whole exam, with all its people and items.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import nedelsky as nd
from nedelsky.arrays import Floats
from nedelsky.fitting.result import model_of

TRUTHS = ("nedelsky-slope", "nominal", "2pl")
PEOPLE, ITEMS = (8, 30, 100, 300), (10, 40, 200, 1500)
REAL: dict[str, dict[str, Any]] = {
    "sat12": {"omitted": 8},
    "psych101": {},
    "swesat13_quant": {"omitted": 8, "multiple": 9},
    "credential_form1": {},
}


class Class(NamedTuple):
    """Sheets, and each person's true ability."""

    data: nd.Responses
    truth: Floats


def simulated(model: str, n_persons: int, n_items: int, n_classes: int) -> Iterator[Class]:
    for seed in range(n_classes):
        exam = nd.simulate(n_persons, n_items, seed=seed, model=model)
        yield Class(exam.responses, exam.persons["theta"].to_numpy())


def cut(exam: nd.Responses, n_persons: int, n_classes: int) -> Iterator[Class]:
    half, scores = exam.as_test(exam.items[::2]), nd.fit(exam, se=False).scores()
    theta, errors = scores["theta", "theta_se"].to_numpy().T
    for seed in range(n_classes):
        rng = np.random.default_rng(seed)
        rows = rng.choice(np.flatnonzero(exam.present), n_persons, replace=False)
        yield Class(half.take(rows), rng.normal(theta[rows], errors[rows]))


def judged(sitting: Class, model: str) -> tuple[float, ...]:
    """Coverage, the correlations of theta and of number right with the truth, and whether it converged."""
    fit = nd.fit(sitting.data, model, se=False)
    theta, errors, right = fit.scores()["theta", "theta_se", "n_correct"].to_numpy().T
    scale = model_of(fit).scale
    theta, errors = theta / scale, errors / scale
    covered = np.abs(theta - (sitting.truth - sitting.truth.mean()) / sitting.truth.std()) < 1.96 * errors
    correlations = np.asarray(np.corrcoef([sitting.truth, theta, right]))[0, 1:]
    return covered.mean(), *correlations, fit.converged


def show(name: str, classes: Iterator[Class], model: str) -> None:
    results = np.array([judged(sitting, model) for sitting in classes])
    coverage, of_theta, of_right, converged = results.T
    gain = of_theta - of_right
    print(
        f"| {name} | {len(results)} | {coverage.mean():.1%} | {coverage.min():.0%} | {of_theta.mean():.3f} "
        f"| {gain.mean():+.4f} ({gain.std() / len(gain) ** 0.5:.4f}) | {gain.min():+.3f} "
        f"| {converged.sum():.0f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="*", default=PEOPLE)
    parser.add_argument("--items", type=int, nargs="*", default=ITEMS)
    parser.add_argument("--truths", nargs="*", default=TRUTHS)
    parser.add_argument("--model", default="nedelsky-full")
    parser.add_argument("--real", type=Path, help="a folder with the real exams, each in its own folder")
    parser.add_argument("--effort", type=float, default=1.0, help="multiplies the number of classes")
    options = parser.parse_args()

    def n_classes(n_persons: int, n_items: int) -> int:
        return max(round(options.effort * np.clip(5000 / n_persons / n_items**0.5, 3, 200)), 2)

    print("| Truth | People | Items | Classes | Covered | Worst | r | Gain (SE) | Worst | Converged |")
    for n_persons in options.people:
        for n_items in options.items:
            for truth in options.truths:
                classes = simulated(truth, n_persons, n_items, n_classes(n_persons, n_items))
                show(f"{truth} | {n_persons} | {n_items}", classes, options.model)
    for name, codes in REAL.items() if options.real else ():
        exam = nd.read(options.real / name / "responses.csv", options.real / name / "key.csv", **codes)
        for n_persons in options.people:
            n_items = len(exam.items[::2])
            classes = cut(exam, n_persons, n_classes(n_persons, n_items))
            show(f"{name} | {n_persons} | {n_items}", classes, options.model)


if __name__ == "__main__":
    main()
