"""The Python side of the conversation with `timing.py`. `serve.R` is its twin."""

import sys
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray


def read_choices(path: str) -> NDArray[np.int8]:
    """Persons by four-option items, coded 0-3 with 3 the key."""
    return np.loadtxt(path, delimiter=",", dtype=np.int8)


def serve(fit: Callable[[], tuple[float, bool]]) -> None:
    """Answer each line of input with one fit's seconds, log-likelihood and convergence (1 or 0)."""
    print("ready", flush=True)
    for _ in sys.stdin:
        start = time.perf_counter()
        loglik, converged = fit()
        print(time.perf_counter() - start, loglik, int(converged), flush=True)
