"""Python's mirt. Usage: fit_mirt.py CHOICES.csv MODEL, with mirt's name for the model."""

import os
import sys

# BLAS threads slow it down on small exams, severalfold on a busy machine. Its own threads are left alone.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import mirt  # type: ignore[import-not-found]
from serve import read_choices, serve

path, model = sys.argv[1:]
choices = read_choices(path)
data = (choices if model == "NRM" else choices == 3).astype(int)


def fit() -> tuple[float, bool]:
    result = mirt.fit_mirt(
        data,
        model=model,
        n_quadpts=61,  # As in R. The default of 21 is too coarse to give the likelihood of a long test.
        accelerate="squarem",
        compute_standard_errors=False,
    )
    return result.log_likelihood, result.converged


serve(fit)
