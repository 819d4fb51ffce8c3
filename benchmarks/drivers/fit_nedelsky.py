"""This library. Usage: fit_nedelsky.py CHOICES.csv MODEL [priors] [se]"""

import sys

from serve import read_choices, serve

import nedelsky as nd

path, model, *switches = sys.argv[1:]
choices = read_choices(path)
key = [3] * choices.shape[1]


def fit() -> tuple[float, bool]:
    data = nd.Responses.from_array(choices, key, n_options=4)
    result = nd.fit(data, model=model, missing="ignore", priors="priors" in switches, se="se" in switches)
    return result.loglik, result.converged


serve(fit)
