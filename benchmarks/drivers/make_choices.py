"""Writes the data that every program fits. Usage: make_choices.py CHOICES.csv PERSONS ITEMS"""

import sys

import numpy as np

import nedelsky as nd

path, n_persons, n_items = sys.argv[1:]
data = nd.simulate(int(n_persons), int(n_items), seed=1, model="nedelsky-slope", n_options=4).responses
keys = np.array([item.keys[0] for item in data.items])
# Nominal-model programs start from the guess that the last option is the best, so rotate the key there.
np.savetxt(path, (data.cells - keys - 1) % 4, fmt="%d", delimiter=",")
