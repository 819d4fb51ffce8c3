"""theta-irt. Usage: fit_theta.py CHOICES.csv MODEL, with its name for the model."""

import sys

import theta  # type: ignore[import-not-found]
from serve import read_choices, serve

path, model = sys.argv[1:]
data = (read_choices(path) == 3).astype(int)


def fit() -> tuple[float, bool]:
    result = theta.fit(data, model)
    return float(result.loglik), bool(result.converged)


fit()  # Compiles, which can take longer than all the timed fits together.
serve(fit)
