"""Analyse multiple-choice tests from raw answer sheets.

>>> import nedelsky as nd
>>> fit = nd.fit(nd.simulate(500, 20, seed=1).responses)
>>> fit.scores().columns[:6]
['id', 'n_correct', 'points', 'max_points', 'theta', 'theta_se']
"""

import lazy_loader

# The names are those of __init__.pyi. Each is imported when first used, so that the command line starts
# without the numerical libraries.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
