"""How well the correlations of topics, and groups' means in them, are recovered from simulated exams."""

import argparse

import numpy as np

import nedelsky as nd
from nedelsky.arrays import Floats

GAP = 0.3
# People, topics, items to a topic, the true item model, and who leaves blanks.
CASES = (
    (2000, 4, 10, "nedelsky-slope", None),
    (2000, 8, 8, "nedelsky-slope", None),
    (2000, 12, 6, "nedelsky-slope", None),
    (2000, 6, 8, "nominal", None),
    (200, 5, 10, "nedelsky-slope", None),
    (2000, 4, 8, "nedelsky-slope", "unsure"),
)


def unstructured(size: int, rng: np.random.Generator) -> Floats:
    """Correlations of about 0.3 to 0.85, with no one ability behind them."""
    loadings = rng.uniform(0, 1, (size, 5))
    loadings /= np.linalg.norm(loadings, axis=1, keepdims=True)
    return np.asarray(0.85 * loadings @ loadings.T)


def misses(case: tuple[int, int, int, str, str | None], seed: int) -> tuple[Floats, Floats]:
    """For the correlations and then the gaps: a row of errors, and one of standard errors."""
    persons, size, items, model, blanks = case
    truth = unstructured(size, np.random.default_rng(seed))
    exam = nd.simulate(
        persons, size * items, seed=seed, model=model, gap=GAP, blanks=blanks, topics=size, correlation=truth
    )
    fit = nd.fit(exam.responses)
    assert fit.topic_correlations is not None
    assert fit.topic_groups is not None
    correlations = fit.topic_correlations["correlation", "correlation_se"].to_numpy(writable=True).T
    gaps = fit.topic_groups.filter(group="B")["mean", "mean_se"].to_numpy(writable=True).T
    correlations[0] -= truth[np.triu_indices(size, 1)]
    gaps[0] -= GAP
    return correlations, gaps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exams", type=int, default=20)
    exams = parser.parse_args().exams
    print("| People | Topics x items | Truth | Bias | Error | Covered | Gap's bias | Covered |")
    print("|--:|--:|---|--:|--:|--:|--:|--:|")
    for case in CASES:
        pairs, gaps = (np.hstack(each) for each in zip(*(misses(case, s) for s in range(exams)), strict=True))
        covered = [f"{np.mean(np.abs(each[0]) < 1.96 * each[1]):.0%}" for each in (pairs, gaps)]
        truth = f"`{case[3]}`" + ", a third blank" * bool(case[4])
        cells = [f"{case[0]:,}", f"{case[1]} x {case[2]}", truth, f"{pairs[0].mean():+.3f}"]
        cells += [f"{np.sqrt(np.mean(pairs[0] ** 2)):.3f}", covered[0], f"{gaps[0].mean():+.3f}", covered[1]]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
