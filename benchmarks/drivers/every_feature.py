"""Times each feature of this library once. Usage: every_feature.py FOLDER LIMIT ONLY [OPTION=VALUE ...]

Prints a feature's name and its seconds on each line, or "stopped" if it passed LIMIT seconds. ONLY is a
regular expression that chooses the features by name.
"""

import re
import signal
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import nedelsky as nd
from nedelsky.analysis.populations.rules import groups_by_rule
from nedelsky.fitting.result import with_internals
from nedelsky.missing import RULES
from nedelsky.models import MODELS

Feature = tuple[str, Callable[[], object]]
N_REPLICATES = 20


def features(read: Callable[[], nd.Responses], *, every_pair: bool) -> Iterator[Feature]:
    data = read()
    yield "read", read
    models = [model for model in MODELS if model not in ("signal", "subset")]
    for model in models:
        for rule in RULES if every_pair or model == "nedelsky-full" else ["ignore"]:
            yield f"fit {model} {rule}", partial(nd.fit, data, model, rule, se=False)
    fit = nd.fit(data, se=False)
    yield "default fit with errors", partial(nd.fit, data)
    for method in ("eap", "map", "ml", "wle"):
        yield f"scores {method}", partial(fit.scores, method=method)
    yield "5 plausible values", partial(nd.plausible_values, fit, 5)
    person = pl.int_range(pl.len())
    clustered = replace(
        data, persons=data.persons.with_columns(cluster=(person % N_REPLICATES).cast(pl.String))
    )
    yield "fit with cluster errors", partial(nd.fit, clustered)
    yield f"fit with {N_REPLICATES} replicates", partial(nd.fit, clustered, replication="clusters")
    for check in (nd.option_ratios, nd.slope_tests, nd.item_fit, nd.person_fit, nd.item_dependence):
        yield check.__name__, partial(check, fit)
    yield "all tests of fit", partial(nd.check, fit)
    grouped = replace(data, persons=data.persons.with_columns(group=(person % 2).cast(pl.String)))
    yield "all rules", lambda: groups_by_rule(nd.fit(grouped))
    for table in (nd.information, nd.reliability, nd.number_correct):
        yield table.__name__, partial(table, fit)
    yield "dif", partial(nd.dif, grouped)
    yield (
        "blank diagnostics",
        lambda: (nd.blank_diagnostics(fit), nd.knowledge_bounds(data), nd.patterned_sheets(data)),
    )
    yield "who knew what", lambda: nd.knowledge(fit).items
    yield (
        "eliminations of 10,000",
        lambda: fit.eliminations(data.take(np.arange(min(data.n_persons, 10_000)))),
    )
    yield "compare", partial(nd.compare, data)
    # A copy of the fit, so that the report finds nothing cached.
    yield "report", lambda: nd.report(with_internals(fit))


def stop(*_: object) -> None:
    raise TimeoutError


def main(folder: str, limit: str, only: str, *settings: str) -> None:
    signal.signal(signal.SIGALRM, stop)
    options: dict[str, Any] = dict(setting.split("=") for setting in settings)
    small = nd.simulate(200, 6, seed=1, blanks="unsure").responses
    for name, warm_up in features(lambda: small, every_pair=False):
        if re.search(only, name):
            warm_up()
    read = partial(nd.read, Path(folder, "responses.csv"), Path(folder, "key.csv"), **options)
    for name, feature in features(read, every_pair=read().n_persons < 50_000):
        if not re.search(only, name):
            continue
        signal.alarm(int(limit))
        start = time.perf_counter()
        try:
            feature()
            outcome = f"{time.perf_counter() - start:.3f}"
        except TimeoutError, MemoryError:
            outcome = "stopped"
        except nd.InputError:
            outcome = "refused"
        signal.alarm(0)
        print(name, outcome, sep="\t", flush=True)


main(*sys.argv[1:])
