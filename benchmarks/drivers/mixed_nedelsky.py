"""This library. Usage: mixed_nedelsky.py SCORES.csv pcm|gpcm|graded"""

import sys

from serve import read_choices, serve

import nedelsky as nd

path, model = sys.argv[1:]
scores = read_choices(path)


def fit() -> tuple[float, bool]:
    data = nd.Responses.from_array(scores, max_score=scores.max(0), blank="not-administered")
    beside = "rasch" if model == "pcm" else "2pl"
    result = nd.fit(data, beside, "ignore", scored_model=model, priors=False, se=False)
    return result.loglik, result.converged


serve(fit)
