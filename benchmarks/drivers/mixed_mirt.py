"""Python's mirt. Usage: mixed_mirt.py SCORES.csv pcm|gpcm|graded"""

import os
import sys

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # See fit_mirt.py, which also explains the settings.

import mirt  # type: ignore[import-not-found]
from serve import read_choices, serve

path, model = sys.argv[1:]
scores = read_choices(path).astype(int)
# A right/wrong item is the two-category case of each family, and one family is quicker than a mixture.
family = {"pcm": "PCM", "gpcm": "GPCM", "graded": "GRM"}[model]


def fit() -> tuple[float, bool]:
    result = mirt.fit_mirt(
        scores, model=family, n_quadpts=61, accelerate="squarem", compute_standard_errors=False
    )
    return result.log_likelihood, result.converged


serve(fit)
