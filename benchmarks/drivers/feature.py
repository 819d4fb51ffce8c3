"""One feature of one Python program, under the 2PL. Usage: feature.py CHOICES.csv FEATURE PROGRAM"""

import os
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

path, feature, program = sys.argv[1:]
if program == "mirt":
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # See fit_mirt.py.

import numpy as np  # noqa: E402
from serve import read_choices, serve  # noqa: E402

Features = dict[str, Callable[[], object]]
METHODS = ("eap", "map", "ml", "wle")
data = (read_choices(path) == 3).astype(int)
groups = np.arange(len(data)) % 2


def of_nedelsky(nd: Any) -> Features:
    sheets = nd.Responses.from_array(data)
    fit_2pl = partial(nd.fit, model="2pl", priors=False)
    fit = fit_2pl(sheets)
    return {
        "errors": lambda: fit_2pl(nd.Responses.from_array(data)),
        "groups": lambda: fit_2pl(nd.Responses.from_array(data, group=groups), se=False),
        **{method: partial(fit.scores, method=method) for method in METHODS},
        "plausible": lambda: nd.plausible_values(fit, 5),
        "item_fit": lambda: nd.item_fit(fit),
        "person_fit": lambda: nd.person_fit(fit),
        "dependence": lambda: nd.item_dependence(fit),
        "cross_validation": lambda: nd.compare(sheets, "2pl", priors=False),
        "report": lambda: nd.report(fit),
    }


def of_mirt(mirt: Any) -> Features:
    fit_2pl = partial(mirt.fit_mirt, data, model="2PL", n_quadpts=61, accelerate="squarem")
    fit = fit_2pl()
    return {
        "errors": fit_2pl,
        "groups": lambda: mirt.fit_multigroup(data, groups, invariance="scalar", n_quadpts=61),
        **{method: partial(mirt.fscores, fit, data, method.upper()) for method in METHODS},
        "plausible": lambda: mirt.generate_plausible_values(fit, data, 5, n_quadpts=61),
        "item_fit": lambda: mirt.itemfit(fit, data, ["S_X2"]),
        "person_fit": lambda: mirt.personfit(fit, data, statistics=["Zh"]),
        "dependence": lambda: import_module("mirt.diagnostics").compute_q3(fit, data),
        "cross_validation": lambda: mirt.cross_validate("2PL", data, mirt.KFold(3), n_quadpts=61),
        "report": lambda: mirt.generate_report(fit, data),
    }


def of_theta(theta: Any) -> Features:
    fit = theta.fit(data, "2PL")

    def scores(method: str) -> object:
        return [np.asarray(each) for each in fit.score(data, method)]  # JAX would otherwise not wait.

    return {
        "errors": lambda: theta.fit(data, "2PL").standard_errors(data),
        **{method: partial(scores, method.upper()) for method in ("eap", "map")},
    }


def timed() -> tuple[float, bool]:
    run()
    return 0.0, True


run = {"nedelsky": of_nedelsky, "mirt": of_mirt, "theta": of_theta}[program](import_module(program))[feature]
serve(timed)
