"""Writes each person's score on each item, with -1 for an item not given and 0 for a blank.

Usage: make_scores.py SCORES.csv FOLDER|simulated MODEL.
The simulated exam has 40 items of one mark and 10 of three.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

import nedelsky as nd

CODES: dict[str, dict[str, Any]] = {
    "timss11_aus_twn": {"omitted": 9, "not_reached": 6},
    "pisa15_tur": {"omitted": 99},
}

path, source, model = sys.argv[1:]
if source == "simulated":
    beside = "rasch" if model == "pcm" else "2pl"
    data = nd.simulate(20_000, 50, seed=1, model=beside, scored=10, scored_model=model).responses
else:
    folder = Path(source)
    codes = CODES.get(folder.name, {})
    data = nd.read(folder / "responses.csv", folder / "key.csv", blank="not-administered", **codes)
scores = data.credit[np.arange(data.n_items), data.cells] * [item.max_score for item in data.items]
scores[data.cells == nd.Cell.NOT_ADMINISTERED] = -1
np.savetxt(path, scores[~data.declared_absent].round(), fmt="%d", delimiter=",")
