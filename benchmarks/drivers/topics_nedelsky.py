"""This library, with the items dealt in turn into topics. Usage: topics_nedelsky.py SCORES.csv TOPICS"""

import sys
from dataclasses import replace

from serve import read_choices, serve

import nedelsky as nd

scores, n_topics = read_choices(sys.argv[1]), int(sys.argv[2])


def fit(n_persons: int | None = None) -> tuple[float, bool]:
    data = nd.Responses.from_array(scores[:n_persons])
    items = tuple(replace(item, topic=f"T{place % n_topics}") for place, item in enumerate(data.items))
    result = nd.fit(replace(data, items=items), "2pl", "ignore", priors=False, se=False)
    return 0.0, result.converged


fit(500)
serve(fit)
