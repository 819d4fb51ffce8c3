"""Python's mirt, with a correlated 2PL ability for each topic. Usage: topics_mirt.py SCORES.csv TOPICS"""

import sys

import mirt  # type: ignore[import-not-found]
from serve import read_choices, serve

scores, n_topics = read_choices(sys.argv[1]).astype(int), int(sys.argv[2])
names = [f"T{topic}" for topic in range(n_topics)]
lines = [
    f"{name} = {', '.join(map(str, range(first, scores.shape[1] + 1, n_topics)))}"
    for first, name in enumerate(names, start=1)
]


def fit() -> tuple[float, bool]:
    # Its default of 21 nodes a trait makes a grid that is far slower still.
    spec = "\n".join([*lines, f"COV = {'*'.join(names)}"])
    result = mirt.fit_mirt(scores, spec=spec, n_quadpts=9, compute_standard_errors=False)
    return result.log_likelihood, result.converged


serve(fit)
